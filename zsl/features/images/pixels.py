"""Pixels as features."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from zsl.errors import ZslError
from zsl.features.images.base import Images, ImageSource, as_sequence, decoded, prepared_batches, require_some
from zsl.features.images.traceable import Traceable, View
from zsl.storage import stored


@stored("pixels", "size", "colour")
@dataclass(frozen=True)
class Pixels:
    """The image scaled to a small square, in [0, 1].

    Args:
        size: the square's side.
        colour: red, green and blue, in place of grey.

    Example:
        >>> Pixels(size=2).extract([Image.new("RGB", (8, 8), "white")]).tolist()
        [[1.0, 1.0, 1.0, 1.0]]
    """

    size: int = 32
    colour: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.size, int) or not 1 <= self.size <= 1024:
            raise ZslError(f"The size of pixel features must be from 1 to 1024, not {self.size}.")

    def extract(self, images: Images) -> np.ndarray:
        images = as_sequence(images)
        require_some(images)
        pixels = np.concatenate(list(prepared_batches(list(images), self._scaled, 256)))
        return pixels.reshape(len(images), -1).astype(np.float32) / 255

    def traceable(self) -> Traceable:
        channels = torch.eye(3) if self.colour else torch.tensor([[0.299], [0.587], [0.114]])  # Pillow's grey
        view = View(self.size, filter="linear")
        return Traceable([view], lambda views: (views[0] @ channels).flatten(1) / 255)

    def _scaled(self, image: ImageSource) -> np.ndarray:
        channels = decoded(image) if self.colour else decoded(image).convert("L")
        return np.asarray(channels.resize((self.size, self.size), Image.Resampling.BILINEAR))
