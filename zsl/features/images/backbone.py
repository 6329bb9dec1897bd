"""What the pretrained networks share: batches, precision, the cache, and their place in a saved model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from torch import nn

from zsl.arrays import resolve_device
from zsl.errors import ZslError
from zsl.features.images.base import Images, as_sequence, decoded
from zsl.features.images.cache import FeatureCache, check_batch_size
from zsl.features.images.eight_bits import MEASURED, has_eight_bits, use_eight_bits
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.traceable import Traceable, View
from zsl.features.weights import MODEL_FILES, checksum_of, model_files, revision_of

BACKBONE_FIELDS = "model", "checksum", "batch_size", "revision", "approximate"
Network = TypeVar("Network", bound="Backbone")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class Backbone(ABC):
    """A pretrained network, by name.

    Args:
        model: a name on the Hugging Face hub, or a folder with `config.json` and `model.safetensors`.
        checksum: the SHA-256 of those files. With it, as in a saved model, other weights are refused.
        batch_size: by default 4 on a CPU and 128 on a GPU.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`.
        revision: the commit to download from the hub.
        approximate: allow two shortcuts that move the features slightly: decoding a large JPEG at a reduced
            size and, for the default SigLIP, 8-bit integers on a CPU that lacks bfloat16.
    """

    model: str
    checksum: str | None = None
    batch_size: int | None = None
    device: str = "auto"
    revision: str | None = None
    approximate: bool = True

    family: ClassVar[str]

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)

    def extract(self, images: Images) -> np.ndarray:
        """(n, d) in float32. The network is not even loaded when the cache has every image."""
        device, steps = resolve_device(self.device), self.preprocessing()
        checksum = self._checked(self._files())
        precision = self._precision(checksum, device)
        # Scaling down by two or more afterwards hides how the decoder scaled.
        least_side = 2 * steps.resize if self.approximate else None

        def compute(crops: np.ndarray) -> np.ndarray:
            network = self._ready(checksum, device, precision)
            half = precision == torch.bfloat16
            with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=half):
                return network(steps.standardised(torch.from_numpy(crops).to(device))).float().cpu().numpy()

        settings = {
            "checksum": checksum,
            "steps": steps,
            "precision": str(precision),
            "least_side": least_side,
        }
        # A CPU is fastest on batches whose activations stay in its caches.
        batch_size = self.batch_size or (4 if device.type == "cpu" else 128)
        return FeatureCache(self.family, settings).rows(
            as_sequence(images), lambda image: steps.cropped(decoded(image, least_side)), compute, batch_size
        )

    def network(self) -> nn.Module:
        """A new copy in float32 on the CPU, from standardised pixels to features."""
        return self._built()

    def preprocessing(self) -> Preprocessing:
        return Preprocessing()

    def traceable(self) -> Traceable:
        """What `zsl export` puts in its graph."""
        steps, network = self.preprocessing(), self.network()
        view = View(steps.resize, steps.crop if steps.keep_shape else None)
        return Traceable([view], lambda views: network(steps.standardised(views[0]).contiguous()))

    def for_saving(self: Network) -> Network:
        """A copy that accepts only the files that are there now, from any working folder."""
        local = Path(self.model).expanduser()
        pinned = replace(self, model=str(local.resolve())) if local.exists() else self
        if self.checksum:  # a loaded model is saved again without its network's files
            return pinned
        files = self._files()
        return replace(pinned, checksum=checksum_of(files), revision=revision_of(files) or self.revision)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave the loaded network behind."""
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    def _precision(self, checksum: str, device: torch.device) -> torch.dtype:
        if has_bfloat16(device):
            return torch.bfloat16
        return (
            torch.int8
            if self.approximate and checksum in MEASURED and has_eight_bits(device)
            else torch.float32
        )

    def _ready(self, checksum: str, device: torch.device, precision: torch.dtype) -> nn.Module:
        """The network on `device`, kept for the next call."""
        loaded = vars(self).setdefault("_loaded", {})
        if (checksum, device) not in loaded:
            network = self._built()
            if precision == torch.int8:
                use_eight_bits(network)
            elif precision == torch.bfloat16:
                for layer in network.modules():
                    if isinstance(layer, nn.Linear | nn.Conv2d):  # autocast would, for every batch
                        layer.bfloat16()
            loaded[checksum, device] = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return loaded[checksum, device]

    def _built(self) -> nn.Module:
        self._checked(files := self._files())
        try:
            return self._network(files).eval().requires_grad_(False)
        except (OSError, KeyError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise ZslError(f"{self.model!r} is damaged, or is no {self.family} model: {cause}") from error

    def _checked(self, files: list[Path]) -> str:
        found = checksum_of(files)
        if self.checksum not in (None, found):
            raise ZslError(
                f"The weights of {self.model!r} (SHA-256 {found[:12]}) are not those that the model was "
                f"trained with ({str(self.checksum)[:12]}). Restore those, or train again."
            )
        return found

    def _files(self) -> list[Path]:
        return model_files(self.model, MODEL_FILES, self.revision)

    @abstractmethod
    def _network(self, files: list[Path]) -> nn.Module: ...
