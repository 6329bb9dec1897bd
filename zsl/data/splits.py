"""Dividing classes, or tasks, into seen and unseen ones."""

from collections.abc import Sequence

import numpy as np

from zsl.data.dataset import ImageData, Split
from zsl.errors import DataError, SettingError, listed

FOLDS = 5
HELD_OUT_EVERY = 5


def deal_into_folds(items: int | np.ndarray, folds: int, seed: int | None = None) -> list[np.ndarray]:
    """The numbers below `items`, or those in it, dealt in turn like cards. A `seed` shuffles them first."""
    order = items if isinstance(items, np.ndarray) else np.arange(items)
    if seed is not None:
        order = np.random.default_rng(seed).permutation(order)
    return [np.sort(order[fold::folds]) for fold in range(folds)]


def split_classes(name: str, labels: np.ndarray, unseen_classes: Sequence[str]) -> Split:
    """Test on all images of the unseen classes, and on every fifth image of each seen one."""
    unseen = np.isin(labels, unseen_classes)
    held_out = ~unseen & (place_in_class(labels) % HELD_OUT_EVERY == HELD_OUT_EVERY - 1)
    train, test_seen, test_unseen = map(np.flatnonzero, (~unseen & ~held_out, held_out, unseen))
    return Split(name, list(unseen_classes), train, test_seen, test_unseen)


def place_in_class(labels: np.ndarray) -> np.ndarray:
    """How many earlier rows have each row's label."""
    order = np.argsort(labels, kind="stable")
    place = np.empty(len(labels), dtype=np.int64)
    place[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return place


def choose_splits(
    data: ImageData, split: str = "folds", fold: int | None = None, seed: int = 0
) -> list[Split]:
    """The splits of a protocol, or just number `fold` of them.

    `folds`: class i, in the data set's order, is unseen in fold i mod 5. `random`: the same, after
    shuffling the classes by `seed`. Any other name is one of the data set's published splits.
    """
    if split in data.splits:
        splits = [data.splits[split]]
    elif split in ("folds", "random"):
        dealt = deal_into_folds(len(data.classes), FOLDS, seed if split == "random" else None)
        groups = [[data.classes[at] for at in group] for group in dealt]
        if len(groups[-1]) < 2:
            raise DataError(f"Five folds need ten classes or more, and {data.name} has {len(data.classes)}.")
        splits = [split_classes(f"fold{k}", data.labels, group) for k, group in enumerate(groups)]
    else:
        known = listed(["folds", "random", *data.splits])
        raise SettingError(f"{data.name} has no split {split!r}. Choose one of {known}.")
    if fold is None:
        return splits
    if fold not in range(len(splits)):
        raise SettingError(f"fold={fold} does not exist: the folds of {split!r} are 0 to {len(splits) - 1}.")
    return [splits[int(fold)]]
