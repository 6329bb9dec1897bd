"""Trials: a model is refitted without some of its seen classes, which then play the new ones."""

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
    codes, names = kept.labels[order], kept.classes[kept.labels[order]]
    spare = place_in_class(codes) % HELD_OUT_EVERY == 1
    trials: list[Trial] = []
    for group in class_groups(len(kept.descriptions), 1, seed):
        if sum(len(trial.held_out) for trial in trials) >= TRIAL_CLASSES:
            break
        unseen = np.isin(codes, codes[group])  # the first rows are one of each class
        if not (spare & ~unseen).any():
            continue
        train = ~spare & ~unseen
        with suppress(ZslError), quietly():  # the classes left may be too few, or described alike
            model = refit(features_of(order[train]), names[train], kept.descriptions)
            held_out = {name: kept.descriptions[name] for name in names[group].tolist()}
            trials.append(Trial(model, held_out, order[train], order[~train], names[~train].tolist()))
    return trials


@contextmanager
def quietly() -> Iterator[None]:
    """The fit on all of the data has given our warnings already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)
        yield


def class_groups(classes: int, least: int, seed: int) -> list[np.ndarray]:
    """The numbers below `classes`, dealt at random into five groups, or fewer where each needs `least`."""
    return deal_into_folds(classes, min(FOLDS, classes // least), seed)
