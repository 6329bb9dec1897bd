"""The parts' weighted mean for one output, and how the weights are found on held-out tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.regression.boosting import Boosting
from zsl.regression.hyper_process import Curve, HyperProcess, task_curves
from zsl.regression.process import TaskCurveProcess, bent_scale
from zsl.regression.rows import Rows, thinned
from zsl.regression.hpm.conditions import FEWEST_TASKS
from zsl.storage import stored

# What the weights are before any task is held out, and how many tasks that belief is worth.
PRIOR_WEIGHTS = {"hpm": 0.4, "gaussian_process": 1.0, "separable_process": 1.0, "boosting": 0.6}
PRIOR_TASKS = 4
# A part with this many times the best one's error is left out: by luck it could earn a harmful sliver.
OUTCLASSED = 2.5
# The rows that tune a Gaussian process: at the end, in a fold, and at least, however few the tasks.
TUNING_ROWS, FOLD_TUNING_ROWS, FEWEST_TUNING_ROWS = 600, 400, 250
MOST_HELD_OUT_ROWS = 5000
ROWS_AT_ONCE = 256
# No part may go further beyond the measurements than this many times their range.
REACH = 3
# A gap is this share of an input's axis, and this many of its usual steps. Across one, the curve may pass
# the values at its two ends by this share of the output's range.
GAP_SHARE, GAP_STEPS, GAP_SLACK, MOST_GAPS = 0.12, 3, 0.03, 6


@dataclass
class Estimates:
    """What the stack says of some rows."""

    mean: Tensor
    deviation: Tensor  # as the Gaussian processes see it
    disagreement: Tensor  # between the parts


@dataclass
class HeldOut:
    """Rows as predicted by parts, and by weights, that never saw their tasks."""

    numbers: Tensor
    by_part: dict[str, Tensor]
    estimates: Estimates


@stored("stack", "parts", "weights", "low", "high", "gaps")
class Stack:
    def fit(self, rows: Rows, y: Tensor, folds: Tensor, seed: int) -> HeldOut:
        """`folds` has each row's fold, and keeps tasks whole."""
        self.low, self.high, self.gaps = y.min(), y.max(), _gaps(rows.inputs)
        tasks, scale, curves = rows.tasks(), bent_scale(rows, y, seed), task_curves(rows, y, seed)
        numbers = thinned(tasks, MOST_HELD_OUT_ROWS, seed, fewest_a_task=16).sort().values
        numbers = numbers[folds[numbers].argsort(stable=True)]
        outside = [set(tasks[folds != fold].tolist()) for fold in folds.unique()]
        if min(sum(curve.task in kept for curve in curves) for kept in outside) < FEWEST_TASKS:
            curves = []
        answers, deviations = [], []
        for fold, kept in zip(folds.unique(), outside, strict=True):
            train, test = folds != fold, rows[numbers[folds[numbers] == fold]]
            known = [curve for curve in curves if curve.task in kept]
            self.parts = _fit_parts(rows[train], y[train], known, scale, FOLD_TUNING_ROWS, seed)
            answers.append(self._answers(test, list(self.parts)))
            deviations.append(self._deviation(test))
        self.parts = _fit_parts(rows, y, curves, scale, TUNING_ROWS, seed)
        return self._weigh(torch.cat(answers), torch.cat(deviations), numbers, y, tasks, folds)

    def predict(self, rows: Rows) -> Tensor:
        return self._calm_in_gaps(rows, self._mean(rows))

    def predict_parts(self, rows: Rows) -> dict[str, Tensor]:
        return dict(zip(self.parts, self._answers(rows, list(self.parts)).T, strict=True))

    def estimates(self, rows: Rows) -> Estimates:
        answers = self._answers(rows, list(self.parts))
        weights = answers.new_tensor(list(self.weights.values()))
        mean = self._calm_in_gaps(rows, answers @ weights)
        return Estimates(mean, self._deviation(rows), _disagreement(answers, weights))

    def _calm_in_gaps(self, rows: Rows, mean: Tensor) -> Tensor:
        slack = GAP_SLACK * (self.high - self.low)
        for column, start, end in self.gaps:
            inside = (rows.inputs[:, column] > start) & (rows.inputs[:, column] < end)
            if inside.any():
                ends = torch.stack([self._mean(_moved(rows[inside], column, to)) for to in (start, end)])
                mean[inside] = mean[inside].clamp(ends.amin(0) - slack, ends.amax(0) + slack)
        return mean

    def _weigh(
        self, answers: Tensor, deviation: Tensor, numbers: Tensor, y: Tensor, tasks: Tensor, folds: Tensor
    ) -> HeldOut:
        """Set the weights. The held-out mean of each fold has weights from the other folds."""
        misses, tasks, folds = answers - y[numbers, None], tasks[numbers], folds[numbers]
        prior = np.array([PRIOR_WEIGHTS[name] for name in self.parts])
        self.weights = dict(zip(self.parts, best_weights(misses, tasks, prior).tolist(), strict=True))
        weights = torch.empty_like(answers)
        for fold in folds.unique():
            weights[folds == fold] = best_weights(misses[folds != fold], tasks[folds != fold], prior)
        estimates = Estimates((answers * weights).sum(1), deviation, _disagreement(answers, weights))
        return HeldOut(numbers, dict(zip(self.parts, answers.T, strict=True)), estimates)

    def _mean(self, rows: Rows) -> Tensor:
        names = [name for name, weight in self.weights.items() if weight > 0]
        return self._answers(rows, names) @ self.low.new_tensor([self.weights[name] for name in names])

    def _answers(self, rows: Rows, names: list[str]) -> Tensor:
        """(rows, parts). An output that was never negative stays so."""
        blocks, reach = rows.blocks(ROWS_AT_ONCE), REACH * (self.high - self.low)
        answers = [torch.cat([self.parts[name].predict(block) for block in blocks]) for name in names]
        lowest = torch.where(self.low < 0, self.low - reach, (self.low - reach).clamp(min=0))
        return torch.stack(answers, 1).clamp(lowest, self.high + reach)

    def _deviation(self, rows: Rows) -> Tensor:
        process = self.parts["separable_process"]
        deviation = torch.cat([process.deviation(block) for block in rows.blocks(ROWS_AT_ONCE)])
        return deviation.clamp(max=REACH * (self.high - self.low))


def best_weights(misses: Tensor, tasks: Tensor, prior: np.ndarray) -> Tensor:
    """Weights from 0 that sum to 1 and minimise the squared `misses` (rows, parts), drawn towards `prior`.

    The prior counts in units of the best part's error, so it cannot hold back a part that is far better.
    """
    errors, firmness = as_numpy(misses), (PRIOR_TASKS / len(tasks.unique())) ** 0.5
    sizes = np.linalg.norm(errors, axis=0)
    used = sizes <= OUTCLASSED * sizes.min()
    from_prior = np.eye(used.sum()) - prior[used, None] / prior[used].sum()
    system = np.vstack([errors[:, used] / (sizes.min() or 1), firmness * from_prior, np.ones(used.sum())])
    # The other rows are homogeneous in the weights, so asking for a sum of 1 and rescaling is exact.
    weights = np.zeros(len(prior))
    weights[used] = nnls(system, np.r_[np.zeros(len(system) - 1), 1], maxiter=1000)[0]
    return misses.new_tensor(weights / weights.sum())


def _fit_parts(
    rows: Rows, y: Tensor, curves: Sequence[Curve], scale: str, most_tuning_rows: int, seed: int
) -> dict[str, Any]:
    tuning_rows = min(most_tuning_rows, max(FEWEST_TUNING_ROWS, 10 * len(rows.tasks().unique())))
    return ({"hpm": HyperProcess().fit(curves, rows, y, seed)} if curves else {}) | {
        "gaussian_process": TaskCurveProcess("linear", separable=False).fit(rows, y, tuning_rows, seed),
        "separable_process": TaskCurveProcess(scale, separable=True).fit(rows, y, tuning_rows, seed),
        "boosting": Boosting().fit(rows, y, seed),
    }


def _disagreement(answers: Tensor, weights: Tensor) -> Tensor:
    return (weights * (answers - (answers * weights).sum(1, keepdim=True)).square()).sum(1).sqrt()


def _gaps(inputs: Tensor) -> list[tuple[int, float, float]]:
    """The widest stretches of an input in which nothing was measured, as (column, start, end)."""
    found = []
    for column, values in enumerate(inputs.T):
        levels = np.unique(as_numpy(values))
        if len(levels) > 3:
            steps = np.diff(levels)
            wide = np.flatnonzero(steps > max(GAP_SHARE, GAP_STEPS * np.median(steps)))
            found += [(column, float(levels[at]), float(levels[at + 1])) for at in wide]
    return sorted(found, key=lambda gap: gap[1] - gap[2])[:MOST_GAPS]


def _moved(rows: Rows, column: int, place: float) -> Rows:
    inputs = rows.inputs.clone()
    inputs[:, column] = place
    return replace(rows, inputs=inputs)
