"""DINOv2 features."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.features.images.transformer import Attention, Block, Patches, Weights, fixed
from zsl.storage import stored

# What a config.json may leave out.
_DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu",
    "qkv_bias": True,
    "use_swiglu_ffn": False,
}


@stored("dinov2", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class DINOv2(Backbone):
    """The class token of a DINOv2 model, after the last layer norm: 384 numbers for the small one.

    Args:
        model: any size of the family, by its name on the Hugging Face hub or as a folder. The other
            arguments are every backbone's: `checksum`, `batch_size`, `device`, `revision`, `approximate`.

    Example:
        >>> DINOv2().extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 384)

    References:
        Oquab et al., DINOv2: Learning Robust Visual Features without Supervision,
        https://arxiv.org/abs/2304.07193
    """

    model: str = "facebook/dinov2-small"

    family = "dinov2"

    def _network(self, files: list[Path]) -> nn.Module:
        config = _DEFAULTS | json.loads(files[0].read_bytes())
        # A checkpoint with a classifier on top has the prefix.
        tensors = {name.removeprefix("dinov2."): tensor for name, tensor in load_file(files[1]).items()}
        return _Network(Weights(tensors, config["layer_norm_eps"]), config, self.preprocessing().crop)


class _Network(nn.Module):
    def __init__(self, weights: Weights, config: Mapping[str, Any], side: int) -> None:
        super().__init__()
        self.patches = Patches(weights.under("embeddings.patch_embeddings.projection"))
        positions = weights["embeddings.position_embeddings"]
        self.class_token = fixed(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = fixed(_on_grid(positions[:, 1:], side // self.patches.weight.shape[-1]))
        layers = (weights.under(f"encoder.layer.{at}") for at in range(config["num_hidden_layers"]))
        *blocks, self.last_block = (_block(layer, config) for layer in layers)
        self.blocks, self.norm = nn.Sequential(*blocks), weights.norm("layernorm")

    def forward(self, pixels: Tensor) -> Tensor:
        class_tokens = self.class_token.expand(pixels.shape[0], -1, -1)
        tokens = self.blocks(torch.cat([class_tokens, self.patches(pixels) + self.positions], dim=1))
        return self.norm(self.last_block(tokens, first=1))[:, 0]


def _on_grid(positions: Tensor, side: int) -> Tensor:
    """The embeddings of a square grid of patches, interpolated to `side` × `side`."""
    grid = positions.unflatten(1, (math.isqrt(positions.shape[1]), -1)).permute(0, 3, 1, 2)
    return functional.interpolate(grid, (side, side), mode="bicubic").flatten(2).transpose(1, 2)


def _block(layer: Weights, config: Mapping[str, Any]) -> Block:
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
