"""What an image feature extractor is, and how a data set gets its features."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from io import IOBase
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
from PIL import Image

from zsl.data.dataset import ImageData
from zsl.data.formats.images import as_seen, open_image
from zsl.errors import SettingError
from zsl.storage import stored

ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image | IO[bytes]
Images: TypeAlias = Sequence[ImageSource] | ImageSource


class ImageFeatures(Protocol):
    """Anything that turns n images into an (n, d) array. It learns nothing from them."""

    def extract(self, images: Sequence[ImageSource], /) -> np.ndarray: ...


@stored("precomputed_features", "file")
@dataclass(frozen=True)
class Precomputed:
    """Features made earlier. The data set's loader reads them from `<data set>/features/<file>.npz`.

    Args:
        file: the file's name, without its suffix.

    Example:
        >>> Precomputed("siglip-base").file
        'siglip-base'
    """

    file: str = "dinov2-small"

    def extract(self, images: Sequence[ImageSource]) -> np.ndarray:
        raise SettingError(
            "Precomputed features cannot be taken from images. Give features, or choose an extractor "
            "such as image_features=dinov2_small."
        )


def features_of(data: ImageData, extractor: ImageFeatures | None) -> np.ndarray:
    """One row for each of `data.labels`. Data that come as features need no extractor."""
    if data.features is not None:
        return data.features
    if extractor is None or data.images is None:
        raise SettingError(
            f"The {data.name} data need images and an extractor: choose one with image_features=."
        )
    return extractor.extract(data.images)


def decoded(image: str | os.PathLike[str] | Image.Image, least_side: int | None = None) -> Image.Image:
    """In RGB, upright and on white. A JPEG file may come reduced, but to no less than `least_side`."""
    return as_seen(image) if isinstance(image, Image.Image) else open_image(image, least_side)


def as_sequence(images: Any) -> Sequence[ImageSource]:
    """One image needs no list around it."""
    is_one = isinstance(images, str | os.PathLike | Image.Image | IOBase)
    return [images] if is_one else images
