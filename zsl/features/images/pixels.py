"""Pixels as features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zsl.errors import ZslError
from zsl.features.images.base import ImageSource, prepared
from zsl.storage import stored


@stored("pixels", "size", "colour")
@dataclass(frozen=True)
class Pixels:
    """The image scaled to `size` × `size`, in [0, 1]: grey, or red, green and blue with `colour`."""

    size: int = 32
    colour: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.size, int) or not 1 <= self.size <= 1024:
            raise ZslError(f"The size of pixel features must be from 1 to 1024, not {self.size}.")

    def extract(self, images: Sequence[ImageSource]) -> np.ndarray:
        return prepared(images, self._scaled).reshape(len(images), -1).astype(np.float32) / 255

    def _scaled(self, image: Image.Image) -> np.ndarray:
        channels = image if self.colour else image.convert("L")
        return np.asarray(channels.resize((self.size, self.size), Image.Resampling.BILINEAR))
