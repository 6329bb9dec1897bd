"""What the pretrained networks share: batches, precision, the cache, and their place in a saved model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from zsl.arrays import resolve_device
from zsl.errors import ZslError
from zsl.features.images.base import ImageSource, prepared
from zsl.features.images.cache import FeatureCache, check_batch_size
from zsl.features.weights import checksum_of, model_files

BACKBONE_FIELDS = "model", "checksum", "batch_size"


class Preprocessing(NamedTuple):
    """Scale the shorter side to `resize`, cut out the central `crop` pixels, and standardise the colours."""

    resize: int = 256
    crop: int = 224
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)

    def cropped(self, image: Image.Image) -> np.ndarray:
        from torchvision.transforms import InterpolationMode
        from torchvision.transforms.functional import center_crop, resize

        # Scaling up the whole of a long, thin strip could take gigabytes, for pixels that are then cut off.
        longest = 8 * min(image.size)
        if max(image.size) > longest:
            image = center_crop(image, [min(image.height, longest), min(image.width, longest)])
        return np.asarray(center_crop(resize(image, [self.resize], InterpolationMode.BICUBIC), [self.crop]))

    def batch(self, images: Sequence[ImageSource], device: torch.device) -> Tensor:
        """(n, 3, crop, crop), with the channels last in memory, where convolutions want them."""
        pixels = torch.from_numpy(prepared(images, self.cropped)).to(device) / 255
        return ((pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.std)).permute(0, 3, 1, 2)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class Backbone(ABC):
    """A pretrained network, by name. With a `checksum`, as in a saved model, other weights are refused."""

    model: str
    checksum: str | None = None
    batch_size: int | None = None
    device: str = "auto"

    family: ClassVar[str]

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)

    def extract(self, images: Sequence[ImageSource]) -> np.ndarray:
        """(n, d) in float32. The network is not even loaded when the cache has every image."""
        device, files = resolve_device(self.device), self._files()
        checksum, steps, half = self._checked(files), self._preprocessing(files), has_bfloat16(device)
        forward = cache(lambda: self._loaded(files, device))

        def compute(batch: Sequence[ImageSource]) -> np.ndarray:
            network, pixels = forward(), steps.batch(batch, device)
            with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=half):
                return network(pixels).float().cpu().numpy()

        precision = "bfloat16" if half else "float32"
        settings = {"checksum": checksum, "resize": steps.resize, "crop": steps.crop, "precision": precision}
        # A CPU is fastest on batches whose activations stay in its caches.
        batch_size = self.batch_size or (2 if device.type == "cpu" else 128)
        return FeatureCache(self.family, settings).rows(images, compute, batch_size)

    def for_saving(self) -> "Backbone":
        """A copy that accepts only the files that are there now, from any working folder."""
        local = Path(self.model).expanduser()
        model = str(local.resolve()) if local.exists() else self.model
        return replace(self, model=model, checksum=self.checksum or checksum_of(self._files()))

    def _checked(self, files: list[Path]) -> str:
        found = checksum_of(files)
        if self.checksum not in (None, found):
            raise ZslError(
                f"The weights of {self.model!r} (SHA-256 {found[:12]}) are not those that the model was "
                f"trained with ({str(self.checksum)[:12]}). Restore those, or train again."
            )
        return found

    def _loaded(self, files: list[Path], device: torch.device) -> Callable[[Tensor], Tensor]:
        try:
            network = self._network(files).eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        except (OSError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise ZslError(f"{self.model!r} is damaged, or is no {self.family} model: {cause}") from error
        return lambda pixels: self._forward(network, pixels)

    def _files(self) -> list[Path]:
        return model_files(self.model)

    def _preprocessing(self, files: list[Path]) -> Preprocessing:
        return Preprocessing()

    def _forward(self, network: Any, pixels: Tensor) -> Tensor:
        return network(pixels)

    @abstractmethod
    def _network(self, files: list[Path]) -> nn.Module: ...
