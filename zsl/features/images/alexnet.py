"""AlexNet's fc6, the paper's CNN features."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from zsl.errors import ZslError
from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.storage import stored

TORCHVISION = "torchvision/alexnet"


@stored("alexnet_fc6", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class AlexNetFC6(Backbone):
    """The 4,096 rectified outputs of AlexNet's sixth layer.

    Args:
        model: torchvision's ImageNet weights, which are downloaded once, or the path of a state dict. The
            other arguments are every backbone's: `checksum`, `batch_size`, `device`, `approximate`.

    Example:
        >>> AlexNetFC6().extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 4096)

    References:
        Krizhevsky, One weird trick for parallelizing convolutional neural networks,
        https://arxiv.org/abs/1404.5997
    """

    model: str = TORCHVISION

    family = "alexnet"

    def _files(self) -> list[Path]:
        path = self._downloaded() if self.model == TORCHVISION else Path(self.model).expanduser()
        if not path.is_file():
            raise ZslError(f"There are no AlexNet weights at {path}. Give the path of a state dict.")
        return [path]

    def _downloaded(self) -> Path:
        from torchvision.models import AlexNet_Weights

        url = AlexNet_Weights.IMAGENET1K_V1.url
        path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
        if not path.is_file():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                # The file's name ends in the start of its SHA-256.
                torch.hub.download_url_to_file(url, str(path), hash_prefix=path.stem.rpartition("-")[2])
            except (OSError, RuntimeError) as error:
                raise ZslError(f"Could not download {url} ({error}). Put a copy at {path}.") from error
        return path

    def _network(self, files: list[Path]) -> nn.Module:
        from torchvision.models import alexnet

        with torch.device("meta"):
            network = alexnet()
        try:
            network.load_state_dict(torch.load(files[0], map_location="cpu", weights_only=True), assign=True)
        except (EOFError, TypeError, pickle.UnpicklingError) as error:
            raise ValueError("it is not a state dict.") from error
        network.classifier = network.classifier[:3]
        return network.float()
