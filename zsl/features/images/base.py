"""What an image feature extractor is, and how a data set gets its features."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
import torch
from PIL import Image

from zsl.data.dataset import ImageData
from zsl.data.formats.images import as_seen, open_image
from zsl.errors import ZslError
from zsl.storage import stored

ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image
Images: TypeAlias = Sequence[ImageSource] | ImageSource
Prepare: TypeAlias = Callable[[ImageSource], np.ndarray]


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
        raise ZslError(
            "Precomputed features cannot be taken from images. Give features, or choose an extractor "
            "such as image_features=dinov2_small."
        )


def features_of(data: ImageData, extractor: ImageFeatures | None) -> np.ndarray:
    """One row for each of `data.labels`. Data that come as features need no extractor."""
    if data.features is not None:
        return data.features
    if extractor is None or data.images is None:
        raise ZslError(f"The {data.name} data need images and an extractor: choose one with image_features=.")
    return extractor.extract(data.images)


def decoded(image: ImageSource, least_side: int | None = None) -> Image.Image:
    """In RGB, upright and on white. A JPEG file may come reduced, but to no less than `least_side`."""
    return as_seen(image) if isinstance(image, Image.Image) else open_image(image, least_side)


def as_sequence(images: Images) -> Sequence[ImageSource]:
    """One image needs no list around it."""
    return [images] if isinstance(images, str | os.PathLike | Image.Image) else images


def require_some(images: Sequence[ImageSource]) -> None:
    if len(images) == 0:
        raise ZslError("There are no images to extract features from. Give at least one.")


def prepared_batches(
    images: Sequence[ImageSource], prepare: Prepare, size: int
) -> Generator[np.ndarray, None, None]:
    """`prepare` of each image, stacked `size` at a time.

    Threads work on the next batch while the caller has this one, since Pillow frees the interpreter lock.
    """
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        following = pool.map(prepare, images[:size])
        for start in range(size, len(images) + size, size):
            batch, following = following, pool.map(prepare, images[start : start + size])
            yield np.stack(list(batch))
    finally:
        pool.shutdown(cancel_futures=True)
