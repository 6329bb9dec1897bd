"""A Gaussian process over conditions and inputs, in which each task also has a curve of its own."""

from dataclasses import replace
from functools import cached_property
from math import log

import torch
from torch import Tensor

from zsl.regression.covariance import (
    Priors,
    Settings,
    factorise,
    length_prior,
    matern,
    misfit,
    most_probable,
)
from zsl.regression.rows import Rows, distinct, shuffled, thinned
from zsl.storage import stored

MOST_ROWS = 2000
# Enough to tell which scale suits the output.
TRIAL_ROWS = 200


@stored(
    "task_curve_process",
    "scale",
    "separable",
    "shift",
    "mean",
    "spread",
    "ends",
    "settings",
    "rows",
    "weights",
)
class TaskCurveProcess:
    """The output, on its `scale`, is a smooth function + a plane + a curve and an offset a task + noise.

    The smooth function is one Matérn 5/2 over all columns, with the conditions as given. If `separable`, it
    is a curve in the inputs whose shape and level change with the conditions, on their bent axes. That suits
    a process whose effects multiply, and the other one whose effects add up.
    """

    def __init__(self, scale: str, separable: bool) -> None:
        self.scale, self.separable = scale, separable

    def fit(self, rows: Rows, y: Tensor, tuning_rows: int, seed: int) -> "TaskCurveProcess":
        self.tune(rows, y, tuning_rows, seed)
        kept = shuffled(len(y), seed, y.device)[:MOST_ROWS]
        self.rows = self._on_own_axes(rows[kept])
        self.weights = torch.cholesky_solve(self._standard(y[kept])[:, None], self._factor)[:, 0]
        return self

    def tune(self, rows: Rows, y: Tensor, most: int, seed: int) -> float:
        """Find the settings on `most` rows. Returns −log of their probability, comparable between scales."""
        if y.max() == y.min():  # as in a fold without the one task where it is not 0
            self.scale = "linear"
        self.shift = 0.01 * y.max() * (y.min() < 1e-4 * y.max())  # or values near 0 would be all that counts
        bent = self._bend(y)
        self.mean, self.spread = (
            bent.mean(),
            bent.std(correction=0).clamp(min=1e-12 * bent.abs().max() + 1e-300),
        )
        used = thinned(rows.tasks(), most, seed)
        self.ends = tuple(rows.given_conditions.aminmax(dim=0))
        few = self._on_own_axes(rows[used])
        pairs, z = _Pairs(few, few), self._standard(y[used])
        self.settings, loss = most_probable(lambda each: misfit(self._gram(each, pairs), z), _priors(rows), y)
        above_zero = y[used] + self.shift
        stretch = {"linear": torch.ones_like(z), "root": 2 * above_zero.sqrt(), "log": above_zero}[self.scale]
        return loss + float((self.spread * stretch).log().sum())

    def predict(self, rows: Rows) -> Tensor:
        near = self._covariance(self.settings, _Pairs(self._on_own_axes(rows), self.rows))
        return self._in_units(near @ self.weights)

    def deviation(self, rows: Rows) -> Tensor:
        """Its own doubt of `predict`, without the noise."""
        rows = self._on_own_axes(rows)
        near = self._covariance(self.settings, _Pairs(rows, self.rows))
        explained = torch.linalg.solve_triangular(self._factor, near.T, upper=False).square().sum(0)
        prior = self._covariance(self.settings, _Pairs(rows, rows)).diagonal()
        middle, step = near @ self.weights, (prior - explained).clamp(min=0).sqrt()
        return (self._in_units(middle + step) - self._in_units(middle - step)) / 2

    @cached_property
    def _factor(self) -> Tensor:
        return factorise(self._gram(self.settings, _Pairs(self.rows, self.rows)))

    def _on_own_axes(self, rows: Rows) -> Rows:
        low, high = self.ends
        shares = (rows.given_conditions - low) / torch.where(high > low, high - low, 1)
        return rows if self.separable else replace(rows, conditions=shares.round(decimals=10))

    def _gram(self, settings: Settings, pairs: "_Pairs") -> Tensor:
        covariance = self._covariance(settings, pairs)
        covariance.diagonal().add_(settings["noise"])
        return covariance

    def _covariance(self, settings: Settings, pairs: "_Pairs") -> Tensor:
        shared, shape, tilt, curve, offset, level = settings["sizes"]
        plane = _linear(*pairs.conditions, settings["condition_slopes"])
        if self.separable:
            alike = matern(*pairs.conditions, settings["condition_lengths"])
            smooth = pairs.by_inputs(matern(*pairs.inputs, settings["input_lengths"]))
            smooth = smooth * pairs.by_tasks(shared + shape * alike + tilt * plane)
            plane = plane + level * alike
        else:
            lengths = torch.cat([settings["condition_lengths"], settings["input_lengths"]])
            smooth = shared * matern(*pairs.pooled, lengths)
        own = pairs.by_inputs(curve * matern(*pairs.inputs, settings["curve_lengths"]) + offset)
        slopes = pairs.by_inputs(_linear(*pairs.inputs, settings["input_slopes"]))
        return smooth + own * pairs.same_task + pairs.by_tasks(1 + plane) + slopes

    def _bend(self, y: Tensor) -> Tensor:
        return y.sqrt() if self.scale == "root" else (y + self.shift).log() if self.scale == "log" else y

    def _standard(self, y: Tensor) -> Tensor:
        return (self._bend(y) - self.mean) / self.spread

    def _in_units(self, z: Tensor) -> Tensor:
        bent = self.mean + self.spread * z
        if self.scale == "log":
            return bent.clamp(max=200).exp() - self.shift
        return bent.clamp(min=0).square() if self.scale == "root" else bent


def bent_scale(rows: Rows, y: Tensor, seed: int) -> str:
    """`root` or `log`, whichever makes the rows more probable; `linear` where the output allows neither."""
    if y.min() < 0 or y.max() <= 1.5 * y.min():
        return "linear"
    return min(("root", "log"), key=lambda name: TaskCurveProcess(name, True).tune(rows, y, TRIAL_ROWS, seed))


class _Pairs:
    """Two sets of rows. Settings repeat, so kernels are worked out between distinct ones only."""

    def __init__(self, a: Rows, b: Rows) -> None:
        self.conditions, self._tasks = zip(distinct(a.conditions), distinct(b.conditions), strict=True)
        self.inputs, self._points = zip(distinct(a.inputs), distinct(b.inputs), strict=True)
        self.pooled = a.pooled(), b.pooled()
        self.same_task = self.by_tasks((torch.cdist(*self.conditions, p=1) == 0).to(a.inputs))

    def by_tasks(self, values: Tensor) -> Tensor:
        return values.index_select(1, self._tasks[1]).index_select(0, self._tasks[0])

    def by_inputs(self, values: Tensor) -> Tensor:
        return values.index_select(1, self._points[1]).index_select(0, self._points[0])


def _linear(a: Tensor, b: Tensor, variances: Tensor) -> Tensor:
    return ((a - 0.5) * variances) @ (b - 0.5).T


def _priors(rows: Rows) -> Priors:
    """They are wide, and keep a handful of tasks from choosing extreme settings."""
    conditions, inputs = rows.conditions.shape[1], rows.inputs.shape[1]
    return {
        "condition_lengths": length_prior(conditions, 0.8),
        "input_lengths": length_prior(inputs, 0.6),
        "curve_lengths": length_prior(inputs, 0.6),
        "condition_slopes": ([log(0.3 / conditions)] * conditions, 1.5),
        "input_slopes": ([log(0.5 / inputs)] * inputs, 1.5),
        "sizes": ([-0.5, -2, -1.5, -3.5, -3.5, -2.5], 2.0),
        "noise": ([-4.0], 3.0),
    }
