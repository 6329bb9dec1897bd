"""The Hyper-Process Model on a table: a curve through each task that was measured across the range."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.interpolate import CubicSpline, PchipInterpolator
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.errors import ZslWarning
from zsl.regression.rows import Rows, distinct, members, shuffled
from zsl.regression.hpm.estimator import HyperProcessModel
from zsl.regression.hpm.heads import GaussianProcess
from zsl.storage import stored

LANDMARKS = {1: 500, 2: 20**2, 3: 8**3, 4: 256, 5: 256, 6: 256}  # by the number of inputs
MOST_CONDITIONS, MOST_TASKS, MOST_POINTS = 12, 60, 200
# A task takes part if it has this many distinct points, across this share of every input's range.
FEWEST_POINTS, LEAST_COVER = 3, 0.6
# A head can run away between sparse tasks. It stops this share of the output's range beyond the measurements.
REACH = 0.25


class Curve(NamedTuple):
    task: int
    condition: np.ndarray
    model: Callable[[np.ndarray], np.ndarray]


def task_curves(rows: Rows, y: Tensor, seed: int) -> list[Curve]:
    """Each comes from its own task's rows alone, so every fold can use it."""
    if rows.inputs.shape[1] not in LANDMARKS or rows.conditions.shape[1] > MOST_CONDITIONS:
        return []
    curves: list[Curve] = []
    tasks, ranges = members(rows.tasks()), rows.inputs.amax(0)
    for task in shuffled(len(tasks), seed, y.device).tolist():
        own = tasks[task]
        if len(own) < FEWEST_POINTS or len(curves) == MOST_TASKS:
            continue
        x, point = distinct(rows.inputs[own])
        if len(x) >= FEWEST_POINTS and (x.amax(0) - x.amin(0) > LEAST_COVER * ranges).all():
            means = x.new_zeros(len(x)).index_add(0, point, y[own]) / point.bincount()
            curves.append(Curve(task, as_numpy(rows.given_conditions[own[0]]), _through(x, means, seed)))
    return sorted(curves, key=lambda curve: curve.task)


@stored("table_hyper_process", "model", "low", "high")
class HyperProcess:
    def fit(self, curves: Sequence[Curve], rows: Rows, y: Tensor, seed: int) -> "HyperProcess":
        inputs, conditions = rows.inputs.shape[1], np.array([curve.condition for curve in curves])
        self.model = HyperProcessModel(n_landmarks=LANDMARKS[inputs], device=str(y.device), random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ZslWarning)  # of its settings, which are not the user's
            self.model.fit([curve.model for curve in curves], conditions, [(0, 1)] * inputs)
        margin = REACH * (y.max() - y.min())
        self.low, self.high = y.min() - margin, y.max() + margin
        return self

    def predict(self, rows: Rows) -> Tensor:
        conditions, task = distinct(rows.given_conditions)
        varying = torch.from_numpy(self.model.conditions_.varying).to(task.device)
        shapes = self.model.hyper_models_[0].shapes(conditions[:, varying])[..., 0].T
        shapes = shapes.nan_to_num().clamp(self.low, self.high)
        every = self.model.landmarks_.read(self.model.landmarks_.coefficients(shapes), rows.inputs)
        return every.gather(1, task[:, None])[:, 0].clamp(self.low, self.high)


def _through(x: Tensor, y: Tensor, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """A curve through these points, which holds its value beyond them and does not swing between them."""
    first, last = as_numpy(x.amin(0)), as_numpy(x.amax(0))
    if x.shape[1] == 1 and (spline := _spline(as_numpy(x[:, 0]), as_numpy(y))):
        return lambda points: spline(points.clip(first, last)[:, 0])
    used = shuffled(len(x), seed, x.device)[:MOST_POINTS]
    process = GaussianProcess().fit(2 * x[used] - 1, y[used, None])
    return lambda points: as_numpy(process.predict(2 * x.new_tensor(points.clip(first, last)) - 1))


def _spline(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
    """A cubic spline if it keeps close to the monotone one, else that one. None for many noisy points."""
    logged = y.min() > 0
    z = np.log(y) if logged else y
    exact, monotone, middles = CubicSpline(x, z), PchipInterpolator(x, z), (x[1:] + x[:-1]) / 2
    calm = np.abs(exact(middles) - monotone(middles)).max() <= 0.05 * np.ptp(z)
    if not calm and len(x) > 30:
        return None
    chosen = exact if calm else monotone
    return (lambda points: np.exp(chosen(points))) if logged else chosen
