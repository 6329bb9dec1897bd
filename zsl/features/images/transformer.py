"""The layers of a vision transformer, as DINOv2 and SigLIP share them.

`transformers` has the same networks, and the tests compare the two. Importing it takes longer than torch.
The steps are in its order, so that they round alike in bfloat16 and saved models keep their answers.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

_ACTIVATIONS = {"gelu": nn.GELU(), "gelu_pytorch_tanh": nn.GELU("tanh"), "relu": nn.ReLU(), "silu": nn.SiLU()}


class Weights:
    """The tensors of a checkpoint under a prefix, as layers that share their memory."""

    def __init__(self, tensors: Mapping[str, Tensor], epsilon: float, prefix: str = "") -> None:
        self.tensors, self.epsilon, self.prefix = tensors, epsilon, prefix

    def __getitem__(self, name: str) -> Tensor:
        if self.prefix + name not in self.tensors:
            raise ValueError(f"it has no weights for {self.prefix + name}.")
        return self.tensors[self.prefix + name].float()

    def under(self, name: str) -> "Weights":
        return Weights(self.tensors, self.epsilon, f"{self.prefix}{name}.")

    def linear(self, name: str, has_bias: bool = True) -> nn.Linear:
        return linear(self[f"{name}.weight"], self[f"{name}.bias"] if has_bias else None)

    def mlp(self, activation: str) -> nn.Sequential:
        if activation not in _ACTIVATIONS:
            raise ValueError(f"its activation {activation!r} is unknown.")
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
