"""A ResNet's pooled features, and its logits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from zsl.errors import ZslError
from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone, Preprocessing
from zsl.features.images.base import ImageSource
from zsl.storage import stored


@stored("resnet", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class ResNet(Backbone):
    """The input of a timm classifier's last layer: 2,048 numbers for ResNet-50."""

    model: str = "timm/resnet50.a1_in1k"

    family = "timm"

    def _config(self, files: list[Path]) -> dict[str, Any]:
        try:
            config = json.loads(files[0].read_text(encoding="utf-8"))
            return config["pretrained_cfg"] | config
        except (KeyError, TypeError, ValueError) as error:
            raise ZslError(f"{self.model!r} is damaged, or is no timm model: see {files[0]}.") from error

    def _preprocessing(self, files: list[Path]) -> Preprocessing:
        config = self._config(files)
        crop = config["input_size"][-1]
        return Preprocessing(int(crop / config["crop_pct"]), crop, config["mean"], config["std"])

    def _network(self, files: list[Path]) -> nn.Module:
        import timm

        config = self._config(files)
        network = timm.create_model(config["architecture"], num_classes=config["num_classes"])
        network.load_state_dict(load_file(files[1]))
        return network

    def _forward(self, network: Any, pixels: Tensor) -> Tensor:
        return network.forward_head(network.forward_features(pixels), pre_logits=True)


@stored("logits", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class Logits(ResNet):
    """A pretrained classifier's scores for its own classes, in place of the paper's classemes.

    They are one linear layer away from `ResNet`'s features, so the two share a pass and a cache.
    """

    def extract(self, images: Sequence[ImageSource]) -> np.ndarray:
        features, files = super().extract(images), self._files()
        layer = self._config(files)["classifier"]
        with safe_open(files[1], "pt") as weights:
            weight, bias = (weights.get_tensor(f"{layer}.{name}").float() for name in ("weight", "bias"))
        return features @ weight.flatten(1).numpy().T + bias.numpy()
