"""Backbones with a default checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from zsl.errors import DownloadError, UnreadableFileError, UnsupportedError
from zsl.features.images.backbone import BACKBONE_FIELDS, DEFAULT_DINOV2, DEFAULT_SIGLIP, Backbone
from zsl.features.images.extraction import Plan
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.towers import linear
from zsl.features.libraries import loading
from zsl.features.locations import located
from zsl.storage import stored

TORCHVISION = "torchvision/alexnet"


@stored("dinov2", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class DINOv2(Backbone):
    """The class token of a DINOv2 model: 384 numbers for the small one. The arguments are `Backbone`'s.

    References:
        Oquab et al., DINOv2: Learning Robust Visual Features without Supervision,
        https://arxiv.org/abs/2304.07193
    """

    model: str = DEFAULT_DINOV2

    family = "dinov2"


@stored("siglip", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class SigLIP(Backbone):
    """The image embedding of a SigLIP model: 768 numbers for the base one. The arguments are `Backbone`'s.

    References:
        Zhai et al., Sigmoid Loss for Language Image Pre-Training, https://arxiv.org/abs/2303.15343
    """

    model: str = DEFAULT_SIGLIP

    family = "siglip"


@stored("clip", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class CLIP(Backbone):
    """The projected image embedding of a CLIP model. The arguments are `Backbone`'s."""

    family = "clip"


@stored("resnet", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class ResNet(Backbone):
    """A timm network's pooled features: 2,048 numbers for ResNet-50. The arguments are `Backbone`'s.

    References:
        He et al., Deep Residual Learning for Image Recognition, https://arxiv.org/abs/1512.03385
    """

    model: str = "timm/resnet50.a1_in1k"

    family = "timm"


@stored("logits", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class Logits(ResNet):
    """A timm classifier's scores for its own classes, in place of the paper's classemes.

    They are one linear layer away from `ResNet`'s features, so the two share their entries in the cache.
    """

    def plan(self) -> Plan:
        pooled = ResNet(
            self.model, self.checksum, self.batch_size, self.device, self.revision, self.approximate
        )
        pooled = self._kept("pooled", lambda: pooled._with(steps=self.steps, as_published=self.as_published))
        stages, last = pooled.plan().stages, self._last_layer()
        return Plan(stages, lambda rows, _: last(torch.from_numpy(rows[0])).numpy())

    def network(self) -> nn.Module:
        return nn.Sequential(super().network(), self._last_layer())

    def _last_layer(self) -> nn.Linear:
        files = self.files()
        if files.library != "timm":
            raise UnsupportedError(f"Logits need a classifier of timm's, and {self.model!r} is not one.")
        with loading(self.model):
            layer = files.config["pretrained_cfg"]["classifier"]
            weight, bias = (files.tensor(f"{layer}.{name}").float() for name in ("weight", "bias"))
        return linear(weight.flatten(1), bias)


@stored("alexnet_fc6", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class AlexNetFC6(Backbone):
    """The 4,096 rectified outputs of AlexNet's sixth layer, the paper's CNN features.

    Args:
        model: torchvision's ImageNet weights, which are downloaded once, or the path of a state dict. The
            other arguments are `Backbone`'s.

    References:
        Krizhevsky, One weird trick for parallelizing convolutional neural networks,
        https://arxiv.org/abs/1404.5997
    """

    model: str = TORCHVISION

    def pinned(self) -> Any:
        model = self.model if self.model == TORCHVISION else str(located(self.model).resolve())
        return self._with(model=model, checksum=self.verified())

    def preprocessing(self) -> Preprocessing:
        return Preprocessing()

    def _checked_files(self) -> list[Path]:
        path = _torchvision_weights() if self.model == TORCHVISION else located(self.model)
        if not path.is_file():
            raise UnreadableFileError(
                f"There are no AlexNet weights at {path}. Give the path of a state dict."
            )
        return [path]

    def _network(self) -> nn.Module:
        from torchvision.models import alexnet

        with torch.device("meta"):
            network = alexnet()
        network.load_state_dict(torch.load(self._checked_files()[0], "cpu", weights_only=True), assign=True)
        network.classifier = network.classifier[:3]
        return network


def _torchvision_weights() -> Path:
    from torchvision.models import AlexNet_Weights

    url = AlexNet_Weights.IMAGENET1K_V1.url
    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # The file's name ends in the start of its SHA-256.
            torch.hub.download_url_to_file(url, str(path), hash_prefix=path.stem.rpartition("-")[2])
        except (OSError, RuntimeError) as error:
            raise DownloadError(f"Could not download {url} ({error}). Put a copy at {path}.") from error
    return path
