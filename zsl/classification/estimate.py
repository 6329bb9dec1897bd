"""What to expect on the next new classes, with intervals, from the classes that trials held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from zsl.classification.method import Method

LEAST_CLASSES = 15  # with fewer, new classes that resemble none of them or one of them decide the figure
LEVEL = 0.9
DRAWS = 4_000
NO_ESTIMATE = (
    f"There is no estimate of the accuracy: it takes {LEAST_CLASSES} classes or more, of several images each."
)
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
    """Mean class accuracies. Each interval should hold nine times in ten."""

    u: Interval  # of `new_classes` new classes, choosing among all
    s: Interval  # of the seen classes, likewise
    among_new: Interval | None  # of the new classes, choosing among themselves
    new_classes: int
    held_out_classes: int

    def as_dict(self) -> dict[str, Any]:
        """For `metrics.json`."""
        return {
            key: each._asdict() if isinstance(each, Interval) else each for key, each in vars(self).items()
        }

    def __str__(self) -> str:
        lines = [
            f"Estimate for {self.new_classes} new classes, from {self.held_out_classes} seen ones held out "
            f"in turn, with {LEVEL:.0%} intervals:",
            f"  U, new classes among all: {self.u}",
            f"  S, seen classes among all: {self.s}",
            *([f"  new classes among themselves: {self.among_new}"] if self.among_new else []),
            "It assumes that the new classes and their images are like the seen ones, are named and "
            "described as well, have no examples, and resemble a seen class no more often than seen ones do.",
        ]
        return "\n".join(lines)


def estimate(model: Method, added: int = 0) -> Estimate | None:
    """For `added` new classes or, with none or very many, a fifth of all. None with too few held out."""
    seen = len(model.kept_.descriptions)
    trials = model.held_out_scores() if seen >= LEAST_CLASSES else []
    held_out = sum(len(trial.held_out) for trial, _ in trials)
    if held_out < LEAST_CLASSES:
        return None
    new, calibration = added if 0 < added <= seen else round(seen / 4), model.calibration()
    among_all, among_new, of_seen, tested = [], [], [], set()
    for trial, scores in trials:
        kept, is_new = scores.seen.shape[1], scores.targets >= scores.seen.shape[1]
        best = calibration.logits(scores).argmax(1)
        among_all += _class_accuracies(best[is_new], scores.targets[is_new])
        among_new += _class_accuracies(kept + scores.new[is_new].argmax(1), scores.targets[is_new])
        of_seen += _class_accuracies(best[~is_new], scores.targets[~is_new])
        tested |= set(trial.tested[~is_new.numpy()].tolist())
    more_rivals, new_rivals = (seen + new - 1) / (seen - 1), held_out / len(trials) - 1
    return Estimate(
        u=_of_next_classes(among_all, new, more_rivals),
        s=_of_next_images(float(np.mean(of_seen)), len(tested), more_rivals),
        among_new=_of_next_classes(among_new, new, (new - 1) / new_rivals) if new > 1 else None,
        new_classes=new,
        held_out_classes=held_out,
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


def _of_next_images(accuracy: float, images: int, more_rivals: float) -> Interval:
    """The accuracy on as many images again."""
    random = np.random.default_rng(0)
    rates = random.beta(accuracy * images + 0.5, (1 - accuracy) * images + 0.5, DRAWS)
    return _interval(random.binomial(images, rates) / images, accuracy, more_rivals)


def _interval(draws: np.ndarray, measured: float, more_rivals: float) -> Interval:
    """The shortest that holds `LEVEL` of the draws."""
    power, inside = more_rivals**CROWDING, round(LEVEL * len(draws))
    ranked = np.sort(draws) ** power
    start = int((ranked[inside:] - ranked[:-inside]).argmin())
    low, high = float(ranked[start]), float(ranked[start + inside])
    return Interval(min(max(measured**power, low), high), low, high)
