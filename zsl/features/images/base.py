"""What an image feature extractor is, and how a data set gets its features."""

import os
from collections.abc import Callable, Sequence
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


class ImageFeatures(Protocol):
    """Anything that turns n images into an (n, d) array. It learns nothing from them."""

    def extract(self, images: Sequence[ImageSource], /) -> np.ndarray: ...


@stored("precomputed_features", "file")
@dataclass(frozen=True)
class Precomputed:
    """Features made earlier. The data set's loader reads them from `<data set>/features/<file>.npz`."""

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


def prepared(images: Sequence[ImageSource], prepare: Callable[[Image.Image], np.ndarray]) -> np.ndarray:
    """`prepare` of each image in RGB, stacked. Pillow frees the interpreter lock, so threads help."""

    def one(image: ImageSource) -> np.ndarray:
        return prepare(as_seen(image) if isinstance(image, Image.Image) else open_image(image))

    if len(images) == 0:
        raise ZslError("There are no images to extract features from. Give at least one.")
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return np.stack(list(pool.map(one, images)))
