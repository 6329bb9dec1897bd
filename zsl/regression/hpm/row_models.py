"""A source model from a task's rows: for each output, the kind that best predicts rows it has not seen."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import comb
from typing import NamedTuple

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import PolynomialFeatures

from zsl.data.sets.tasks import Model, Source, Task
from zsl.regression.hpm.heads import GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.heads.base import KernelHead

MOST_KERNEL_ROWS, MOST_TERMS = 400, 200
FEWEST_FOREST_ROWS = 30
# A later, more flexible kind must cut the error to this share.
GAIN = 0.95
REACH = 1.5


class Candidate(NamedTuple):
    kind: str
    model: Model
    error: float  # mean squared, on rows that it has not seen


class RowModel:
    """Called on (n, inputs), it gives (n, outputs). Each output has its `kinds` and `rmse` entry."""

    def __init__(self, x: np.ndarray, y: np.ndarray, seed: int = 0) -> None:
        # A repeat of a row that is left out would give its answer away, so repeats are averaged.
        x, point_of, repeats = np.unique(x, axis=0, return_inverse=True, return_counts=True)
        rows, y = y, np.column_stack([np.bincount(point_of.ravel(), column) / repeats for column in y.T])
        self._logged = log_spaced(x)
        even = self._even(x)
        self._low, self._span = even.min(0), np.ptp(even, axis=0)
        self._mean, self._spread = y.mean(0), y.std(0).clip(min=1e-300)
        columns = ((y - self._mean) / self._spread).T
        best = [reduce(_better, _candidates(self._scaled(x), column, seed)) for column in columns]
        self.kinds, self._models = [each.kind for each in best], [each.model for each in best]
        errors = [min(each.error, 1.0) for each in best]  # too few rows to leave one out give infinity
        self.rmse = np.sqrt(self._spread**2 * errors + np.mean((rows - y[point_of.ravel()]) ** 2, axis=0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = self._scaled(x)
        return self._mean + self._spread * np.column_stack([model(scaled) for model in self._models])

    def _even(self, x: np.ndarray) -> np.ndarray:
        even = x.astype(np.float64)
        even[:, self._logged] = np.log(x[:, self._logged].clip(min=1e-300))
        return even

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        # Far beyond its rows a model holds its value, where a polynomial would run away.
        return (2 * (self._even(x) - self._low) / self._span - 1).clip(-REACH, REACH)


def log_spaced(x: np.ndarray) -> list[int]:
    """The columns whose values span decades, and lie more evenly on a logarithmic axis."""
    found = []
    for at, column in enumerate(x.T):
        values = np.unique(column)
        if 0 < 30 * values[0] <= values[-1] and np.median(values) < 0.2 * values[-1]:
            found.append(at)
    return found


def as_sources(tasks: Sequence[Task], models: Sequence[RowModel], bounds: str) -> list[Source]:
    """With `shared` bounds every task spans all the rows' range, and with `per_task` only its own (HPM2).

    `auto` shares them unless over a quarter of the tasks fall short of that range.
    """
    own = task_bounds(tasks)
    whole = np.column_stack([own[..., 0].min(0), own[..., 1].max(0)])
    shared = bounds == "shared" or (bounds == "auto" and len(short_tasks(tasks)) <= len(tasks) / 4)
    return [
        Source(task.condition, task.x, task.y, model, whole if shared else ends, model.rmse)
        for task, model, ends in zip(tasks, models, own, strict=True)
    ]


def short_tasks(tasks: Sequence[Task]) -> list[Task]:
    """Those that stop further from an end of the common range than the spacing of their rows explains."""
    ends, logged = task_bounds(tasks), log_spaced(np.vstack([task.x for task in tasks]))
    ends[:, logged] = np.log(ends[:, logged])
    gaps = np.maximum(ends[..., 0] - ends[..., 0].min(0), ends[..., 1].max(0) - ends[..., 1])
    allowed = np.clip([[8 / len(task.x)] for task in tasks], 0.15, 0.4) * np.ptp(ends, axis=2)
    return [task for task, short in zip(tasks, (gaps > allowed).any(1), strict=True) if short]


def task_bounds(tasks: Sequence[Task]) -> np.ndarray:
    return np.array([np.column_stack([task.x.min(0), task.x.max(0)]) for task in tasks])


def _better(simple: Candidate, flexible: Candidate) -> Candidate:
    return flexible if flexible.error < GAIN * simple.error - 1e-20 else simple


def _candidates(x: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Candidate]:
    """Simplest first."""
    for degree in range(1, 6):
        if degree == 1 or comb(x.shape[1] + degree, degree) < min(len(x), MOST_TERMS):
            yield Candidate(str(Polynomial(degree)), *_polynomial(x, y, degree))
    for head in (RadialBasis(), GaussianProcess("gaussian"), GaussianProcess("matern")):
        yield Candidate(str(head), *_kernel_model(head, x, y, seed))
    if len(x) >= FEWEST_FOREST_ROWS:
        forest = ExtraTreesRegressor(40, bootstrap=True, oob_score=True, random_state=seed).fit(x, y)
        yield Candidate("extra trees", forest.predict, float(np.mean((forest.oob_prediction_ - y) ** 2)))


def _polynomial(x: np.ndarray, y: np.ndarray, degree: int) -> tuple[Model, float]:
    terms = PolynomialFeatures(degree).fit(x)
    design = terms.transform(x)
    solver = np.linalg.pinv(design, 1e-10)
    weights, leverage = solver @ y, (design * solver.T).sum(1)
    # Rows that do not determine every term leave the polynomial free to swing between them.
    determined = leverage.max() < 1 - 1e-8 and leverage.sum() > len(weights) - 0.5
    error = np.mean(((design @ weights - y) / (1 - leverage)) ** 2) if determined else np.inf
    return lambda inputs: terms.transform(inputs) @ weights, float(error)


def _kernel_model(head: KernelHead, x: np.ndarray, y: np.ndarray, seed: int) -> tuple[Model, float]:
    """Fitted to a sample of the rows where there are many."""
    used = np.random.default_rng(seed).permutation(len(x))[:MOST_KERNEL_ROWS]
    head.fit(torch.from_numpy(x[used]), torch.from_numpy(y[used, None]))

    def model(inputs: np.ndarray) -> np.ndarray:
        return torch.cat([head.predict(rows) for rows in torch.from_numpy(inputs).split(8192)])[:, 0].numpy()

    missed = y - model(x)
    missed[used] = head.leave_one_out()[0][:, 0].numpy()
    return model, float(np.mean(missed**2))
