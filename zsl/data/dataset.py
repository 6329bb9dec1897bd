"""A set of labelled images with a description of each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

Description = str | Sequence[str] | Sequence[float] | np.ndarray
Descriptions = Mapping[Any, Description]


@dataclass(frozen=True)
class Split:
    """Which classes are unseen, and which rows play which part."""

    name: str
    unseen_classes: list[str]
    train: np.ndarray
    test_seen: np.ndarray
    test_unseen: np.ndarray


@dataclass(frozen=True)
class ImageData:
    """Row i of `labels` belongs to `images[i]` or `features[i]`."""

    name: str
    classes: list[str]  # those with images, in the data set's own order, which defines the folds
    labels: np.ndarray
    descriptions: dict[str, Description]
    images: Sequence[Path | Image] | None = None
    features: np.ndarray | None = None  # when the data come as features
    attribute_names: list[str] = field(default_factory=list)  # of vector descriptions, where they have any
    splits: dict[str, Split] = field(default_factory=dict)  # published ones, by name
    about: dict[str, str] = field(default_factory=dict)  # the edition and the like, shown beside each figure
    feature_names: list[str] | None = None  # where the features come as a table with a header
    notes: list[str] = field(default_factory=list)  # for the user: what the readers took for what
    unlabelled_images: list[Path] = field(default_factory=list)  # they are not among `images`
    unlabelled_features: np.ndarray | None = None  # they are not among `features`
    part: str | None = None  # "train", "val" or "test", where one part of the source was read
    parts: np.ndarray | None = None  # "train", "val" or "test" for each row, where those are published
    prompt: str | None = None  # what the images are, with {} for a class's name
    text_embeddings: dict[str, np.ndarray] = field(default_factory=dict)  # stored with the features, by class
