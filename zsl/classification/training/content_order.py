"""Random orders of images and classes that their names, numbers and given order cannot affect."""

import numpy as np
import torch
from torch import Tensor

from zsl.data.splits import FOLDS, deal_into_folds, place_in_class


def content_order(images: Tensor, labels: np.ndarray, seed: int, by_rank: bool = False) -> np.ndarray:
    """The rows in a random order that depends on the features alone, dealt class by class in rounds.

    It goes by a random projection of each image: by its later digits, or `by_rank`, which rounding spares.
    """
    random = np.random.default_rng(seed)
    projections = (
        (images.cpu().double() * torch.from_numpy(random.normal(size=images.shape[1]))).sum(1).numpy()
    )
    if by_rank:
        means = np.bincount(labels, projections) / np.bincount(labels)
        keys = np.empty(len(labels))
        keys[np.lexsort((projections, means[labels]))] = random.random(len(labels))
    else:
        keys = projections * 1000 % 1
    order = np.lexsort((np.bincount(labels, keys)[labels], keys))  # one image may be in two classes
    return order[np.argsort(place_in_class(labels[order]), kind="stable")]


def class_groups(classes: int, least: int, seed: int) -> list[np.ndarray]:
    """The numbers below `classes`, dealt at random into five groups, or fewer where each needs `least`."""
    return deal_into_folds(classes, min(FOLDS, classes // least), seed)
