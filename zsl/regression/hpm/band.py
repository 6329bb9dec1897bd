"""How far a predicted shape may be off, judged by how far the sources were when each was left out."""

import torch
from torch import Tensor

from zsl.regression.gaussian_process import distances
from zsl.regression.hpm.heads import RadialBasis
from zsl.regression.hpm.heads.base import Head, KernelHead
from zsl.regression.hpm.selection import inner_levels
from zsl.regression.hpm.shapes import sample_landmarks
from zsl.storage import stored

QUANTILES = 201
# A miss moves with the conditions, so this share of a landmark's expected error comes from all landmarks.
POOLED = 0.25
# The head was tuned and picked on these same misses, which flatters it the more, the fewer the tasks.
OPTIMISM = 10.0


@stored("error_band", "gauge", "squares", "spacing", "quantiles")
class Band:
    """The half-width at conditions x is q · √(v(x) · Σ wᵢ(x) rᵢ² / vᵢ), at each landmark.

    rᵢ is what was missed of task i when it was left out. v is the kriging variance, which grows with the
    distance from the tasks, and w favours the tasks near x. q is the quantile that would have covered the
    asked share of the rᵢ, each judged from the other tasks alone.
    """

    def __init__(self, head: Head, x: Tensor, y: Tensor, missed: Tensor) -> None:
        usable = isinstance(head, KernelHead) and head.leave_one_out()[1].isfinite().all()
        self.gauge = head if usable else RadialBasis("linear", smoothing=0.3).fit(x, y)
        assert isinstance(self.gauge, KernelHead)
        squares = missed.square() / self.gauge.leave_one_out()[1][:, None, None]
        self.squares = (1 - POOLED) * squares + POOLED * squares.mean(1, keepdim=True)
        apart = distances(x, x).fill_diagonal_(torch.inf)
        self.spacing = apart.amin(1).median()
        expected = self._blend(apart, sample_landmarks(self.squares))
        scores = (sample_landmarks(squares) / expected).nan_to_num(0, 0).sqrt().flatten(0, 1)
        self.quantiles = scores.quantile(torch.linspace(0, 1, QUANTILES).to(x), dim=0)
        self.quantiles *= _grid_factor(self.gauge, x) * (1 + OPTIMISM / len(x))

    def width(self, x: Tensor, level: float) -> Tensor:
        """(landmarks, channels), for x of shape (1, conditions)."""
        assert isinstance(self.gauge, KernelHead)
        expected = self._blend(distances(x, self.gauge.centres_), self.squares)[0] * self.gauge.variance(x)
        return self.quantiles[round(level * (QUANTILES - 1))] * expected.sqrt()

    def _blend(self, apart: Tensor, squares: Tensor) -> Tensor:
        weights = (apart.square() + self.spacing.square()) ** -2
        return torch.tensordot(weights / weights.sum(1, keepdim=True), squares, 1)


def _grid_factor(gauge: KernelHead, x: Tensor) -> Tensor:
    """How much more is missed of a grid's whole levels than of single tasks, for the same variance."""
    singles, *levels = [
        (missed.square().sum(1) / variance).mean()
        for missed, variance in [gauge.leave_one_out(), *gauge.residuals(inner_levels(x))]
    ]
    return (torch.stack([singles, *levels]) / singles).nan_to_num(1, 1).max().sqrt()
