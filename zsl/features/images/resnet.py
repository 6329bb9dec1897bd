"""A ResNet's pooled features, and its logits."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from zsl.errors import ZslError
from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.features.images.base import Images
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.transformer import linear
from zsl.storage import stored


@stored("resnet", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class ResNet(Backbone):
    """The input of a timm classifier's last layer: 2,048 numbers for ResNet-50.

    Args:
        model: a timm ResNet, by its name on the Hugging Face hub or as a folder. The other arguments are
            every backbone's: `checksum`, `batch_size`, `device`, `revision`, `approximate`.

    Example:
        >>> ResNet().extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 2048)

    References:
        He et al., Deep Residual Learning for Image Recognition, https://arxiv.org/abs/1512.03385
    """

    model: str = "timm/resnet50.a1_in1k"

    family = "timm"

    def _config(self, files: list[Path]) -> dict[str, Any]:
        try:
            config = json.loads(files[0].read_text(encoding="utf-8"))
            return config["pretrained_cfg"] | config
        except (KeyError, TypeError, ValueError) as error:
            raise ZslError(f"{self.model!r} is damaged, or is no timm model: see {files[0]}.") from error

    def preprocessing(self) -> Preprocessing:
        config = self._config(self._files())
        crop = config["input_size"][-1]
        return Preprocessing(int(crop / config["crop_pct"]), crop, config["mean"], config["std"])

    def _network(self, files: list[Path]) -> nn.Module:
        import timm

        config = self._config(files)
        network = timm.create_model(config["architecture"], num_classes=config["num_classes"])
        network.load_state_dict(load_file(files[1]))
        return _Pooled(network)


class _Pooled(nn.Module):
    def __init__(self, classifier: Any) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classifier.forward_head(self.classifier.forward_features(pixels), pre_logits=True)


@stored("logits", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class Logits(ResNet):
    """A pretrained classifier's scores for its own classes, in place of the paper's classemes.

    They are one linear layer away from `ResNet`'s features, so the two share a pass and a cache.

    Args:
        model: as for `ResNet`, and so are the other arguments.

    Example:
        >>> Logits().extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 1000)
    """

    def extract(self, images: Images) -> np.ndarray:
        features, last = super().extract(images), self._last_layer()
        return last(torch.from_numpy(features)).numpy()

    def network(self) -> nn.Module:
        return nn.Sequential(super().network(), self._last_layer())

    def _last_layer(self) -> nn.Linear:
        files = self._files()
        layer = self._config(files)["classifier"]
        with safe_open(files[1], "pt") as weights:
            weight, bias = (weights.get_tensor(f"{layer}.{name}").float() for name in ("weight", "bias"))
        return linear(weight.flatten(1), bias)
