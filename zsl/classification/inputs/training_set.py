"""What every method's fit starts from, and what the method keeps of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zsl.arrays import as_numpy, resolve_device
from zsl.classification.classifier import KernelClassifier, class_array
from zsl.classification.inputs.copies import first_and_last, sketch
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.preparation import Preparation, warn_of_drowned_features
from zsl.classification.inputs.sampling import choose_centres, content_order
from zsl.classification.text.descriptions import Parsed, seen_descriptions
from zsl.errors import DataError
from zsl.kernels.base import Kernel
from zsl.storage import stored


@stored("kept_images", "descriptions", "centres", "labels", "rows", "counts", "preparation", "lengths")
@dataclass(frozen=True, eq=False)
class KeptImages:
    """The centres: all of the training images or, of many, a sample. Classes are held out of these."""

    descriptions: dict[Any, Parsed]  # of the classes, in the order of their numbers
    centres: Tensor  # (M, d), at unit length
    labels: np.ndarray  # (M,) class numbers
    rows: np.ndarray  # (M,) places among the features given to `fit`
    counts: np.ndarray  # each class's images, kept or not
    preparation: Preparation = Preparation()
    lengths: Tensor | None = None  # (M, 1): with an origin, those that the centres had

    @property
    def classes(self) -> np.ndarray:
        return class_array(list(self.descriptions))

    @property
    def positions(self) -> Tensor:
        """The centres, as `Preparation.positions` gives them."""
        return self.centres if self.lengths is None else self.centres * self.lengths

    def order(self, seed: int) -> np.ndarray:
        """`content_order`. Taking off an origin leaves rounding errors, which ranks do not show."""
        return content_order(self.centres, self.labels, seed, by_rank=self.preparation.origin is not None)

    def classifier(self, coefficients: Tensor, kernel: Kernel) -> KernelClassifier:
        """Of the seen classes, expanded on these centres."""
        return KernelClassifier(self.classes, coefficients, self.centres, kernel, self.preparation)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The checked arguments of `fit`."""

    images: FeatureRows
    codes: np.ndarray  # each image's class number
    classes: np.ndarray  # sorted
    descriptions: dict[Any, Parsed]  # in that order
    rows: np.ndarray  # of the centres

    @staticmethod
    def of(
        features: Any,
        labels: Any,
        descriptions: Mapping[Any, Any] | None,
        device: str = "auto",
        n_centres: int | str | None = None,
        seed: int = 0,
        reads_names: bool = False,
    ) -> "TrainingSet":
        """With `reads_names` a class needs no description. `n_centres=None` is a silent "auto"."""
        images = FeatureRows(features, resolve_device(device))
        classes, codes = encode_labels(labels, len(images))
        if len(classes) < 2:
            raise DataError(f"Training needs images of two classes or more, and these are of {len(classes)}.")
        seen = seen_descriptions(descriptions, classes, reads_names)
        return TrainingSet(images, codes, classes, seen, choose_centres(codes, n_centres, seed))

    @property
    def targets(self) -> Tensor:
        """`codes`, on the images' device."""
        return torch.from_numpy(self.codes).to(self.images.device)

    def kept(self, centred: bool = False, split: int | None = None) -> KeptImages:
        """It reads every image, so call it once the settings are checked.

        `centred` takes the images' mean off from here on, so that shifting the features changes nothing.
        `split` scales the columns before and from it apart.
        """
        self.images.preparation = replace(self.images.preparation, split=split)
        if centred:
            self.images.centre()
        else:
            self.images.check_finite()
        centres, preparation = self.images[self.rows], self.images.preparation
        for block in preparation.blocks(self.images.width):
            warn_of_drowned_features(centres, preparation.columns, block)
        labels, counts = self.codes[self.rows], np.bincount(self.codes)
        lengths = self.images.positions(self.rows).norm(dim=1, keepdim=True) if centred else None
        return KeptImages(self.descriptions, centres, labels, self.rows, counts, preparation, lengths)


def distinct_images(images: FeatureRows, labels: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """The row at which each image first comes, and the last label that it is given."""
    if not len(images):
        return np.arange(0), []
    sketches = np.concatenate([sketch(images.as_given(rows, exact=True)) for rows in images.blocks()])
    first, last = first_and_last(sketches, images.width)
    return first, [labels[row] for row in last.tolist()]


def encode_labels(labels: Any, n_images: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, sorted, and each image's place among them."""
    values = np.array(labels, dtype=object) if isinstance(labels, list | tuple) else as_numpy(labels)
    if values.shape not in ((n_images,), (n_images, 1)):
        raise DataError(
            f"There are {n_images} rows of features, and labels of shape {values.shape}. Give one a row."
        )
    codes, classes = pd.factorize(values.ravel(), sort=True)
    if (codes < 0).any():
        raise DataError(
            f"The label of row {codes.argmin()} (from 0) is missing. Label that image, or leave it out."
        )
    return class_array(classes.tolist()), codes.astype(np.int64)
