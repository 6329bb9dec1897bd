"""From an image to the pixels that a network takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor


class Preprocessing(NamedTuple):
    """Scale the shorter side to `resize`, cut out the central `crop` pixels, and standardise the colours.

    Without `keep_shape`, both sides are scaled to `resize`. The pixels are those of torchvision's bicubic
    `Resize` and `CenterCrop`, which take a second to import.
    """

    resize: int = 256
    crop: int = 224
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    keep_shape: bool = True

    def cropped(self, image: Image.Image) -> np.ndarray:
        """(crop, crop, 3), in uint8."""
        size = self.resize, self.resize
        if self.keep_shape:
            # Scaling up the whole of a long, thin strip could take gigabytes, for pixels that are cut off.
            shorter = min(image.size)
            if max(image.size) > 8 * shorter:
                image = _centre(image, min(image.width, 8 * shorter), min(image.height, 8 * shorter))
            size = self.resize * image.width // shorter, self.resize * image.height // shorter
        return np.asarray(_centre(image.resize(size, Image.Resampling.BICUBIC), self.crop, self.crop))

    def standardised(self, crops: Tensor) -> Tensor:
        """(n, 3, crop, crop), with the channels last in memory, where convolutions want them."""
        pixels = crops / 255
        return ((pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.std)).permute(0, 3, 1, 2)


def _centre(image: Image.Image, width: int, height: int) -> Image.Image:
    left, top = round((image.width - width) / 2), round((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))
