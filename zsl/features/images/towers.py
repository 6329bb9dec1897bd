"""DINOv2's and SigLIP's image towers in plain torch, since importing `transformers` takes longer than torch.

The steps are in its order, so that they round alike in bfloat16. The tests compare the two.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# What a config.json may leave out.
_DEFAULTS: dict[str, Any] = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}
_DINOV2_DEFAULTS: dict[str, Any] = {"hidden_act": "gelu", "qkv_bias": True, "use_swiglu_ffn": False}
_ACTIVATIONS = {"gelu": nn.GELU(), "gelu_pytorch_tanh": nn.GELU("tanh"), "relu": nn.ReLU(), "silu": nn.SiLU()}


def plain_tower(
    kind: str, config: Mapping[str, Any], tensors: Mapping[str, Tensor], side: int
) -> tuple[nn.Module, bool]:
    """The `"dinov2"` or `"siglip"` tower, and whether it uses all of the checkpoint's image weights.

    A `KeyError` says that it needs a weight or an activation that is not there.
    """
    if kind == "siglip":
        config = _DEFAULTS | {"hidden_act": "gelu_pytorch_tanh"} | config.get("vision_config", {})
        own = {name: each for name, each in tensors.items() if not name.startswith(("text_model.", "logit_"))}
    else:
        config = _DEFAULTS | _DINOV2_DEFAULTS | dict(config)
        own = {name.removeprefix("dinov2."): each for name, each in tensors.items()}  # it may have a head
    weights = Weights(own, config["layer_norm_eps"], set())
    tower = (
        _SigLIP(weights.under("vision_model"), config) if kind == "siglip" else _DINOv2(weights, config, side)
    )
    spare = own.keys() - weights.used - {"embeddings.mask_token", "classifier.weight", "classifier.bias"}
    return tower, not spare


class Weights:
    """The tensors of a checkpoint under a prefix, as layers that share their memory."""

    def __init__(
        self, tensors: Mapping[str, Tensor], epsilon: float, used: set[str], prefix: str = ""
    ) -> None:
        self.tensors, self.epsilon, self.used, self.prefix = tensors, epsilon, used, prefix

    def __getitem__(self, name: str) -> Tensor:
        self.used.add(self.prefix + name)
        return self.tensors[self.prefix + name].float()

    def under(self, name: str) -> "Weights":
        return Weights(self.tensors, self.epsilon, self.used, f"{self.prefix}{name}.")

    def linear(self, name: str, has_bias: bool = True) -> nn.Linear:
        return linear(self[f"{name}.weight"], self[f"{name}.bias"] if has_bias else None)

    def mlp(self, activation: str) -> nn.Sequential:
        return nn.Sequential(self.linear("mlp.fc1"), _ACTIVATIONS[activation], self.linear("mlp.fc2"))

    def norm(self, name: str) -> nn.LayerNorm:
        layer = nn.LayerNorm(len(self[f"{name}.weight"]), self.epsilon)
        layer.weight, layer.bias = fixed(self[f"{name}.weight"]), fixed(self[f"{name}.bias"])
        return layer


def fixed(tensor: Tensor) -> nn.Parameter:
    return nn.Parameter(tensor, requires_grad=False)


def linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    layer.weight, layer.bias = fixed(weight), fixed(weight.new_zeros(len(weight)) if bias is None else bias)
    return layer


class Patches(nn.Module):
    """(n, 3, height, width) pixels as (n, patches, d) tokens."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weight, self.bias = fixed(weights["weight"]), fixed(weights["bias"])

    def forward(self, pixels: Tensor) -> Tensor:
        patches = functional.conv2d(pixels, self.weight, self.bias, stride=self.weight.shape[-1])
        return patches.flatten(2).transpose(1, 2)


class Attention(nn.Module):
    def __init__(
        self, query: nn.Module, key: nn.Module, value: nn.Module, out: nn.Module, heads: int
    ) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out, self.heads = query, key, value, out, heads

    def forward(self, asking: Tensor, tokens: Tensor) -> Tensor:
        query, key, value = (
            each.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(asking), self.key(tokens), self.value(tokens))
        )
        return self.out(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class Block(nn.Module):
    """Attention and then an MLP, each added to the tokens after a layer norm, times its `gains` if any."""

    def __init__(
        self,
        norms: tuple[nn.Module, nn.Module],
        attention: Attention,
        mlp: nn.Module,
        gains: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.norm1, self.norm2, self.attention, self.mlp = *norms, attention, mlp
        self.gain1, self.gain2 = map(fixed, gains or (torch.ones(()), torch.ones(())))

    def forward(self, tokens: Tensor, first: int | None = None) -> Tensor:
        """With `first`, only so many tokens come out."""
        normed = self.norm1(tokens)
        tokens = tokens[:, :first].addcmul(self.attention(normed[:, :first], normed), self.gain1)
        return tokens.addcmul(self.mlp(self.norm2(tokens)), self.gain2)


class _DINOv2(nn.Module):
    def __init__(self, weights: Weights, config: Mapping[str, Any], side: int) -> None:
        super().__init__()
        self.patches = Patches(weights.under("embeddings.patch_embeddings.projection"))
        positions = weights["embeddings.position_embeddings"]
        self.class_token = fixed(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = fixed(_on_grid(positions[:, 1:], side // self.patches.weight.shape[-1]))
        layers = (weights.under(f"encoder.layer.{at}") for at in range(config["num_hidden_layers"]))
        *blocks, self.last_block = (_dinov2_block(layer, config) for layer in layers)
        self.blocks, self.norm = nn.Sequential(*blocks), weights.norm("layernorm")

    def forward(self, pixels: Tensor) -> Tensor:
        class_tokens = self.class_token.expand(pixels.shape[0], -1, -1)
        tokens = self.blocks(torch.cat([class_tokens, self.patches(pixels) + self.positions], dim=1))
        return self.norm(self.last_block(tokens, first=1))[:, 0]


def _on_grid(positions: Tensor, side: int) -> Tensor:
    """The embeddings of a square grid of patches, interpolated to `side` × `side`."""
    grid = positions.unflatten(1, (math.isqrt(positions.shape[1]), -1)).permute(0, 3, 1, 2)
    return functional.interpolate(grid, (side, side), mode="bicubic").flatten(2).transpose(1, 2)


def _dinov2_block(layer: Weights, config: Mapping[str, Any]) -> Block:
    query, key, value = (
        layer.linear(f"attention.attention.{name}", config["qkv_bias"]) for name in ("query", "key", "value")
    )
    attention = Attention(
        query, key, value, layer.linear("attention.output.dense"), config["num_attention_heads"]
    )
    if config["use_swiglu_ffn"]:
        mlp = nn.Sequential(layer.linear("mlp.weights_in"), _SwiGLU(), layer.linear("mlp.weights_out"))
    else:
        mlp = layer.mlp(config["hidden_act"])
    gains = layer["layer_scale1.lambda1"], layer["layer_scale2.lambda1"]
    return Block((layer.norm("norm1"), layer.norm("norm2")), attention, mlp, gains)


class _SwiGLU(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        gate, values = tokens.chunk(2, dim=-1)
        return functional.silu(gate) * values


class _SigLIP(nn.Module):
    """A transformer, and then a learned probe that attends to its tokens."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.patches = Patches(weights.under("embeddings.patch_embedding"))
        self.positions = fixed(weights["embeddings.position_embedding.weight"])
        layers = (weights.under(f"encoder.layers.{at}") for at in range(config["num_hidden_layers"]))
        self.blocks = nn.Sequential(
            *(_siglip_block(layer, config) for layer in layers), weights.norm("post_layernorm")
        )

        head = weights.under("head")
        stacked = head["attention.in_proj_weight"].chunk(3), head["attention.in_proj_bias"].chunk(3)
        query, key, value = map(linear, *stacked)
        self.probe = fixed(head["probe"])
        self.pool = Attention(
            query, key, value, head.linear("attention.out_proj"), config["num_attention_heads"]
        )
        self.mlp = nn.Sequential(head.norm("layernorm"), head.mlp(config["hidden_act"]))

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.blocks(self.patches(pixels) + self.positions)
        pooled = self.pool(self.probe.expand(pixels.shape[0], -1, -1), tokens)[:, 0].float()
        return pooled + self.mlp(pooled)


def _siglip_block(layer: Weights, config: Mapping[str, Any]) -> Block:
    query, key, value, out = (layer.linear(f"self_attn.{name}_proj") for name in ("q", "k", "v", "out"))
    attention = Attention(query, key, value, out, config["num_attention_heads"])
    return Block(
        (layer.norm("layer_norm1"), layer.norm("layer_norm2")), attention, layer.mlp(config["hidden_act"])
    )
