"""Pixels as features."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from zsl.errors import SettingError
from zsl.features.images.extraction import Extractor, Plan
from zsl.features.images.reading import Stage
from zsl.features.images.traceable import Traceable, View
from zsl.storage import stored


@stored("pixels", "size", "colour")
@dataclass(frozen=True)
class Pixels(Extractor):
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
            raise SettingError(f"The size of pixel features must be from 1 to 1024, not {self.size}.")

    def plan(self) -> Plan:
        return Plan([Stage(None, self._scaled, lambda pixels: pixels.flatten(1) / 255)])

    def traceable(self) -> Traceable:
        channels = torch.eye(3) if self.colour else torch.tensor([[0.299], [0.587], [0.114]])  # Pillow's grey
        view = View(self.size, filter="linear")
        return Traceable([view], lambda views: (views[0] @ channels).flatten(1) / 255)

    def _scaled(self, image: Image.Image) -> list[np.ndarray]:
        channels = image if self.colour else image.convert("L")
        return [np.asarray(channels.resize((self.size, self.size), Image.Resampling.BILINEAR))]
