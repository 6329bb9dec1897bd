"""The accuracies to expect, with intervals, from labelled images and classes that are held out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from zsl.classification.method import Method

LEAST_CLASSES = 15  # with fewer, new classes that resemble none of them or one of them decide the figure
LEVEL = 0.9
DRAWS = 4_000
NO_ESTIMATE = "There is no estimate of the accuracy: it takes labelled images of two classes or more."
# An accuracy a among r rivals is about a ** (R / r) ** this among R. Errors grow more slowly than the rivals.
CROWDING = 0.6


class Interval(NamedTuple):
    expected: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.expected:.0%} ({self.low:.0%} to {self.high:.0%})"


@dataclass(frozen=True)
class Estimate:
    """Mean class accuracies. Each interval should hold nine times in ten.

    `u` and `among_new` are None with labelled images of under 15 classes.
    """

    s: Interval  # of the classes with labelled images, choosing among all
    u: Interval | None = None  # of `new_classes` classes with no image, likewise
    among_new: Interval | None = None  # of those, choosing among themselves
    new_classes: int = 0
    held_out_classes: int = 0

    def as_dict(self) -> dict[str, Any]:
        """For `metrics.json`."""
        return {
            key: each._asdict() if isinstance(each, Interval) else each for key, each in vars(self).items()
        }

    def __str__(self) -> str:
        lines = [
            f"Estimate, with {LEVEL:.0%} intervals:",
            f"  S, classes with labelled images: {self.s}",
        ]
        if self.u is None:
            return "\n".join([*lines, "It assumes that later images are like the labelled ones."])
        lines += [
            f"  U, {self.new_classes} new classes with no image, among all: {self.u}",
            *([f"  new classes among themselves: {self.among_new}"] if self.among_new else []),
            "It assumes that later images are like the labelled ones, and that the new classes are like the "
            f"{self.held_out_classes} held out in turn: named and described as well, and look-alikes no "
            "more often.",
        ]
        return "\n".join(lines)


def estimate(accuracy: tuple[float, float, float], model: Method | None, added: int) -> Estimate:
    """The estimate of a model whose labelled classes have this `accuracy` among themselves.

    It is for `added` classes with no image or, with none or very many, for a fifth of all.
    """
    s = Interval(*accuracy)
    if model is None or (seen := len(model.seen_classifier_.classes_)) < LEAST_CLASSES:
        return Estimate(s)
    trials = model.held_out_scores()
    if (held_out := sum(len(trial.held_out) for trial, _ in trials)) < LEAST_CLASSES:
        return Estimate(s)
    new, calibration = added if 0 < added <= seen else round(seen / 4), model.calibration()
    among_all, among_new, still_right = [], [], []
    for _, scores in trials:
        kept, is_new = scores.seen.shape[1], scores.targets >= scores.seen.shape[1]
        best = calibration.logits(scores).argmax(1)
        among_all += _class_accuracies(best[is_new], scores.targets[is_new])
        among_new += _class_accuracies(kept + scores.new[is_new].argmax(1), scores.targets[is_new])
        still_right += (best == scores.targets)[scores.seen.argmax(1) == scores.targets].tolist()
    if added and still_right:  # the new classes take some of the others' images
        retained = float(np.mean(still_right)) ** (added / round(seen / 4)) ** CROWDING
        # How many depends on which classes they are: from half as many to twice.
        s = Interval(retained * s.expected, retained**2 * s.low, retained**0.5 * s.high)
    more_rivals, new_rivals = (seen + new - 1) / (seen - 1), held_out / len(trials) - 1
    return Estimate(
        s,
        _of_next_classes(among_all, new, more_rivals),
        _of_next_classes(among_new, new, (new - 1) / new_rivals) if new > 1 else None,
        new,
        held_out,
    )


def _class_accuracies(predicted: Tensor, targets: Tensor) -> list[float]:
    accuracies = targets.bincount((predicted == targets).double()) / targets.bincount()
    return accuracies[accuracies.isfinite()].tolist()


def _of_next_classes(accuracies: Sequence[float], count: int, more_rivals: float) -> Interval:
    """The mean of `count` further classes, by the Bayesian bootstrap.

    One class's worth of weight is spread over all accuracies: the hard class may not have come up yet.
    """
    random, anything = np.random.default_rng(0), np.linspace(0, 1, 11)
    values = np.concatenate([np.sort(accuracies), anything])
    shares = random.dirichlet([1.0] * len(accuracies) + [1 / len(anything)] * len(anything), DRAWS)
    return _interval(
        random.multinomial(count, shares) @ values / count, float(np.mean(accuracies)), more_rivals
    )


def _interval(draws: np.ndarray, measured: float, more_rivals: float) -> Interval:
    """The shortest that holds `LEVEL` of the draws."""
    power, inside = more_rivals**CROWDING, round(LEVEL * len(draws))
    ranked = np.sort(draws) ** power
    start = int((ranked[inside:] - ranked[:-inside]).argmin())
    low, high = float(ranked[start]), float(ranked[start + inside])
    return Interval(min(max(measured**power, low), high), low, high)
