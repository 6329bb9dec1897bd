"""SigLIP's image embedding."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

from zsl.errors import ZslError
from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.transformer import Attention, Block, Patches, Weights, fixed, linear
from zsl.storage import stored

# What a config.json may leave out.
_DEFAULTS = {
    "image_size": 224,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}


@stored("siglip", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class SigLIP(Backbone):
    """The image embedding of a SigLIP model, not scaled to unit length: 768 numbers for the base one.

    Args:
        model: a SigLIP model of a fixed image size, by its name on the Hugging Face hub or as a folder. The
            other arguments are every backbone's: `checksum`, `batch_size`, `device`, `revision`,
            `approximate`.

    Example:
        >>> SigLIP().extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 768)

    References:
        Zhai et al., Sigmoid Loss for Language Image Pre-Training, https://arxiv.org/abs/2303.15343
    """

    model: str = "google/siglip-base-patch16-224"

    family = "siglip"

    def preprocessing(self) -> Preprocessing:
        side = self._config(self._files())["image_size"]
        return Preprocessing(side, side, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5), keep_shape=False)

    def _config(self, files: list[Path]) -> dict[str, Any]:
        try:
            return _DEFAULTS | json.loads(files[0].read_bytes())["vision_config"]
        except (KeyError, TypeError, ValueError) as error:
            raise ZslError(f"{self.model!r} is damaged, or is no SigLIP model: see {files[0]}.") from error

    def _network(self, files: list[Path]) -> nn.Module:
        config = self._config(files)
        return _Network(Weights(load_file(files[1]), config["layer_norm_eps"]).under("vision_model"), config)


class _Network(nn.Module):
    """A transformer, and then a learned probe that attends to its tokens."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.patches = Patches(weights.under("embeddings.patch_embedding"))
        self.positions = fixed(weights["embeddings.position_embedding.weight"])
        layers = (weights.under(f"encoder.layers.{at}") for at in range(config["num_hidden_layers"]))
        self.blocks = nn.Sequential(
            *(_block(layer, config) for layer in layers), weights.norm("post_layernorm")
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


def _block(layer: Weights, config: Mapping[str, Any]) -> Block:
    query, key, value, out = (layer.linear(f"self_attn.{name}_proj") for name in ("q", "k", "v", "out"))
    attention = Attention(query, key, value, out, config["num_attention_heads"])
    return Block(
        (layer.norm("layer_norm1"), layer.norm("layer_norm2")), attention, layer.mlp(config["hidden_act"])
    )
