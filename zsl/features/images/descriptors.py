"""Kernel descriptors as image features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.errors import SettingError, listed
from zsl.features.images.codebooks import CELLS, Codebook, pictures_for
from zsl.features.images.extraction import Extractor, Plan
from zsl.features.images.match_kernels import KINDS, STRIDE, MatchKernel
from zsl.features.images.reading import Stage, check_batch_size
from zsl.storage import stored


@stored("kernel_descriptors", "kinds", "words", "size", "batch_size")
@dataclass(frozen=True)
class KernelDescriptors(Extractor):
    """Votes of 16×16 patches, every 8 pixels, for a codebook's words, pooled over 1×1 to 4×4 cells.

    Each kind gives a unit-length block of 30 × `words` columns: 120,000 in all by default. The image is
    first scaled and cropped to `size` × `size`. Nothing is learned from any data set.

    Args:
        kinds: any of `"gradient"`, `"colour"`, `"normalised_colour"` and `"lbp"`.
        words: the size of each kind's codebook.
        size: a multiple of 8.
        batch_size: by default 1 on a CPU and 32 on a GPU.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`.

    Example:
        >>> KernelDescriptors(kinds=["gradient", "lbp"], words=100).widths
        [3000, 3000]

    References:
        Bo, Ren and Fox, Kernel Descriptors for Visual Recognition, NeurIPS 2010.
    """

    kinds: Sequence[str] = tuple(KINDS)
    words: int = 1000
    size: int = 224
    batch_size: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise SettingError(
                f"The descriptors' kinds must be a list from {listed(KINDS)}, not {self.kinds}."
            )
        if not isinstance(self.words, int) or not 2 <= self.words <= 10_000:
            raise SettingError(f"A codebook has from 2 to 10,000 words, not {self.words}.")
        if not isinstance(self.size, int) or self.size not in range(40, 1025, STRIDE):
            raise SettingError(
                f"The descriptors' size must be a multiple of 8 from 40 to 1024, not {self.size}."
            )

    @property
    def widths(self) -> list[int]:
        return [CELLS * self.words] * len(self.kinds)

    def plan(self) -> Plan:
        """The cache holds the features in float16."""
        device = resolve_device(self.device)
        encoders = cache(lambda: self._encoders(device))

        def compute(crops: Tensor) -> Tensor:
            pixels = crops.float()
            return torch.cat(
                [codebook.pooled(describe(pixels)) for describe, codebook in encoders()], 1
            ).half()

        settings = repr(("descriptors", list(self.kinds), self.words, self.size))
        batch_size = self.batch_size or (1 if device.type == "cpu" else 32)
        return Plan([Stage(settings, self._cropped, compute, device, batch_size, dtype=np.float16)])

    def _encoders(self, device: torch.device) -> list[tuple[MatchKernel, Codebook]]:
        pictures = pictures_for(self.words)
        return [
            (MatchKernel.of(kind, device, torch.float32), Codebook.learn(kind, pictures, self.words, device))
            for kind in self.kinds
        ]

    def _cropped(self, image: Image.Image) -> list[np.ndarray]:
        return [np.asarray(ImageOps.fit(image, (self.size, self.size)))]
