"""Validation on held-out classes: some seen classes play the new ones, and nothing of theirs is fitted."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from zsl.classification.inputs.training_set import KeptImages
from zsl.classification.text.descriptions import Parsed
from zsl.data.splits import FOLDS, HELD_OUT_EVERY, deal_into_folds, place_in_class
from zsl.errors import ZslError, ZslWarning

TRIAL_CLASSES = 30  # a fifth of the classes is held out at a time, until so many have been


class ClassSplit(NamedTuple):
    """Class numbers, ascending."""

    kept: np.ndarray
    held_out: np.ndarray

    def images(self, labels: np.ndarray, turn: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Masks of the images to train on, of a fifth of the kept classes', and of the held-out classes'."""
        unseen = np.isin(labels, self.held_out)
        spare = (
            ~unseen & (place_in_class(labels) % HELD_OUT_EVERY == turn) & (np.bincount(labels)[labels] > 1)
        )
        return ~unseen & ~spare, spare, unseen


def class_splits(classes: int | np.ndarray, seed: int | None = None, least: int = 1) -> list[ClassSplit]:
    """Each class is held out once: in five splits, or in fewer where each needs `least` classes.

    `classes` is their count, or their numbers in the order of dealing. A `seed` shuffles them first.
    """
    count = len(classes) if isinstance(classes, np.ndarray) else classes
    groups = deal_into_folds(classes, min(FOLDS, count // least), seed)
    return [ClassSplit(np.setdiff1d(np.arange(count), group), group) for group in groups]


class HeldOutScores(NamedTuple):
    """The scores of a model trained without some seen classes, on images that it was not trained on."""

    seen: Tensor  # (images, the classes kept)
    new: Tensor  # (images, the classes held out)
    targets: Tensor  # columns of the two side by side


@dataclass(frozen=True, eq=False)
class Trial:
    """A model fitted without some of the classes, and without a fifth of the other images."""

    model: Any
    held_out: dict[Any, Parsed]  # those classes' descriptions
    trained: np.ndarray  # places among the centres
    tested: np.ndarray  # all the others
    names: list[Any]  # the tested images' classes

    def scores(self, method: Any, images: Any) -> HeldOutScores | None:
        """Of the tested `images`, by the trial's seen classifier and by `method`'s new ones."""
        try:
            with quietly():
                new = method.predict_classifiers(self.held_out, strict=False)
                seen = self.model.seen_classifier_
        except ZslError:  # SVM-DT's C or l may be feasible only on all of the images
            return None
        column = {name: at for at, name in enumerate([*seen.classes_.tolist(), *self.held_out])}
        sides = (torch.from_numpy(side.decision_function(images)) for side in (seen, new))
        return HeldOutScores(*sides, torch.tensor([column[name] for name in self.names]))  # type: ignore[call-arg]


def run_trials(
    kept: KeptImages,
    refit: Callable[[Any, np.ndarray, dict[Any, Parsed]], Any],
    features_of: Callable[[np.ndarray], Any],
    seed: int,
) -> list[Trial]:
    """`refit` makes a model of features and labels, and `features_of` gives it those of some centres."""
    order = kept.order(seed)
    codes, names, count = kept.labels[order], kept.classes[kept.labels[order]], len(kept.descriptions)
    numbers = codes[:count].argsort()[codes]  # the first rows are one of each class
    trials: list[Trial] = []
    for split in class_splits(count, seed):
        if sum(len(trial.held_out) for trial in trials) >= TRIAL_CLASSES:
            break
        train, spare, _ = split.images(numbers, turn=1)
        if not spare.any():
            continue
        with suppress(ZslError), quietly():  # the classes left may be too few, or described alike
            model = refit(features_of(order[train]), names[train], kept.descriptions)
            held_out = {name: kept.descriptions[name] for name in names[split.held_out].tolist()}
            trials.append(Trial(model, held_out, order[train], order[~train], names[~train].tolist()))
    return trials


@contextmanager
def quietly() -> Iterator[None]:
    """The fit on all of the data has given our warnings already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)
        yield
