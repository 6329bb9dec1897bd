"""The model of one output: a weighted mean of Gaussian processes, with a calibrated band."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import stats
from scipy.optimize import nnls
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.errors import SettingError
from zsl.regression.columns import Layout
from zsl.regression.folds import distinct, fair_order, folds_of, nominal_tasks
from zsl.regression.task_process import TaskProcess
from zsl.regression.transforms import Transform
from zsl.storage import stored

# The processes are conditioned on so many runs at most, and their hyperparameters are fitted on so many.
MOST_RUNS, TUNING_RUNS = 4000, 512
# Even weights, and the processes' own variance, count as so many held-out tasks.
PRIOR_TASKS = 6
# A transform may bend only if the error without it is this many times as large.
BEND_GAIN = 1.05
LEVEL_RUNS = 2  # the size of all tasks' values counts as so many runs of each
ROWS_AT_ONCE = 1024
LEVELS = np.linspace(0, 1, 201)


@stored("band_calibration", "quantiles", "count")
@dataclass(frozen=True)
class Calibration:
    """The quantiles of held-out errors, in the deviations that were predicted, from `count` tasks or runs."""

    quantiles: np.ndarray
    count: int

    def deviations(self, level: float) -> float:
        """How many deviations to each side hold the share `level` of the measurements."""
        if not 0 < level < 1:
            raise SettingError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
        measured, normal = np.interp(level, LEVELS, self.quantiles), stats.norm.ppf((1 + level) / 2)
        blend = (self.count * measured + PRIOR_TASKS * normal) / (self.count + PRIOR_TASKS)
        # As for any variance that is estimated from few, the tails are Student's.
        return float(blend * stats.t.ppf((1 + level) / 2, max(self.count, 3)) / normal)


@dataclass(frozen=True)
class Marginal:
    """The transformed output at each of some settings."""

    mean: Tensor
    deviation: Tensor  # of the process, without the noise
    familiarity: Tensor  # 1 in a measured task, and 0 in a new one


@stored(
    "output_processes", "x", "y", "bounds", "transform", "processes", "weights", "new_tasks", "known_tasks"
)
class OutputModel:
    """Predictions and bands are in the output's own unit. Means and covariances are on its `transform`."""

    def __init__(self, x: Tensor, y: Tensor, layout: Layout, bounds: tuple[float, float], seed: int) -> None:
        used = torch.from_numpy(fair_order(x, y, layout, seed)[:MOST_RUNS]).to(y.device)
        self.x, self.y, self.bounds = x[used], y[used], bounds
        self.processes = {
            "separable_process": TaskProcess(layout, separable=True),
            "gaussian_process": TaskProcess(layout, separable=False),
        }
        few, (first, second) = (self.x[:TUNING_RUNS], self.y[:TUNING_RUNS]), self.processes.values()
        self.transform = choose_output_transform(first, *few, first.fit_hyperparameters(*few))
        second.fit_hyperparameters(*few, self.transform.knee)
        self._weigh_and_calibrate(nominal_tasks(self.x, layout), seed)

    @cached_property
    def parts(self) -> list[TaskProcess]:
        """The processes, conditioned on the runs. Their factors are too large to be saved."""
        z = self.transform.apply(self.y)[:, None]
        return [copy(each).fit(self.x, z) for each in self.processes.values()]

    def levelled(self) -> "OutputModel":
        """A model for ranking one task's runs, with each task's values divided by the root of their size.

        A yield is more nearly a task's level times a shared surface than their sum. Levelled, a poor task's
        runs still show where the best settings lie.
        """
        if self.y.min() < 0 or self.y.max() == 0:
            return self
        tasks, squares = distinct(self.x[:, : self.parts[0].layout.conditions])[1], self.y.square()
        levels = (tasks.bincount(squares / squares.mean()) + LEVEL_RUNS) / (tasks.bincount() + LEVEL_RUNS)
        other = copy(self)
        other.y, other.bounds = self.y / levels[tasks] ** 0.25, (-np.inf, np.inf)
        other.parts = [part.with_targets(self.transform.apply(other.y)[:, None]) for part in self.parts]
        return other

    def release(self) -> None:
        """Free the memory of `parts` until they are next needed."""
        vars(self).pop("parts", None)

    @property
    def noise(self) -> Tensor:
        """The variance of a measurement about the process."""
        return self.weights @ torch.cat([each.hyperparameters["noise"] for each in self.processes.values()])

    @property
    def span(self) -> float:
        """The measured range, or 1 for a constant output."""
        return float(self.y.max() - self.y.min()) or 1.0

    def in_units(self, z: Tensor) -> Tensor:
        return self.transform.undo(z).clamp(*self.bounds)

    def predict(self, x: Tensor) -> Tensor:
        return self.predict_parts(x) @ self.weights

    def predict_parts(self, x: Tensor) -> Tensor:
        """(settings, parts)."""
        blocks = [torch.cat([part.predict(some) for part in self.parts], 1) for some in _blocks(x)]
        return self.in_units(torch.cat([x.new_empty(0, len(self.processes)), *blocks]))

    def marginal(self, x: Tensor) -> Marginal:
        blocks = [x.new_empty(3, 0)]
        for some in _blocks(x):
            projections = [(part, part.project(some)) for part in self.parts]
            means = torch.cat([part.posterior_mean(at) for part, at in projections], 1)
            variances = torch.stack([part.latent_variance(at) for part, at in projections], 1)
            blocks.append(torch.stack([*self._mixed(means, variances), self.parts[0].familiarity(some)]))
        return Marginal(*torch.cat(blocks, 1))

    def covariance(self, x: Tensor) -> Tensor:
        """Of the processes' mixture, without the noise."""
        total, means = x.new_zeros(len(x), len(x)), []
        for weight, part in zip(self.weights, self.parts, strict=True):
            at = part.project(x)
            total += weight * part.posterior_covariance(at, at)
            means.append(part.posterior_mean(at))
        disagreement = torch.cat(means, 1) - torch.cat(means, 1) @ self.weights[:, None]
        return total + (disagreement * self.weights) @ disagreement.T

    def band(self, at: Marginal, level: float) -> tuple[Tensor, Tensor]:
        reach = self._half_width(at, level)
        return self.in_units(at.mean - reach), self.in_units(at.mean + reach)

    def log_chance(self, at: Marginal, low: float, high: float, level: float) -> Tensor:
        """Of a measurement above `low` times that of one below `high`, if normal with the band of `level`."""
        ends = [low if low > self.bounds[0] else -np.inf, high if high < self.bounds[1] else np.inf]
        start, end = self.transform.apply(at.mean.new_tensor(ends))
        deviation = self._half_width(at, level) / stats.norm.ppf((1 + level) / 2)
        return torch.special.log_ndtr(torch.stack([at.mean - start, end - at.mean]) / deviation).sum(0)

    def leave_one_out(self) -> tuple[Tensor, Marginal]:
        """Each part's prediction of each of `y` from the other runs, and their mixture."""
        [(means, variances)] = self._held_out([np.arange(len(self.y))[:, None]])
        mean, deviation = self._mixed(means, variances - self.noise)
        return self.in_units(means), Marginal(mean, deviation, torch.ones_like(mean))

    def _half_width(self, at: Marginal, level: float) -> Tensor:
        new, known = self.new_tasks.deviations(level), self.known_tasks.deviations(level)
        return (new + at.familiarity * (known - new)) * (at.deviation.square() + self.noise).sqrt()

    def _mixed(self, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        """The mixture's mean, which is the transformed prediction, and its deviation."""
        spread = variances + (means - means @ self.weights[:, None]).square()
        mean = self.transform.apply(self.transform.undo(means) @ self.weights)
        return mean, (spread @ self.weights).clamp(min=0).sqrt()

    def _held_out(self, groups: list[np.ndarray]) -> list[tuple[Tensor, Tensor]]:
        """For each group of `KernelRegression.residuals`: the parts' means and variances, with the noise."""
        sets = [torch.from_numpy(group).to(self.y.device) for group in groups]
        z, found = self.transform.apply(self.y), [part.residuals(sets) for part in self.parts]
        return [
            (
                z[own.flatten(), None] - torch.cat([missed for missed, _ in parts], 1),
                torch.stack([variance for _, variance in parts], 1),
            )
            for own, *parts in zip(sets, *found, strict=True)
        ]

    def _weigh_and_calibrate(self, tasks: np.ndarray, seed: int) -> None:
        """From folds of whole tasks and from single runs, which are left out in closed form."""
        runs, folds = np.arange(len(tasks)), folds_of(tasks, seed)
        known, *by_fold = self._held_out([runs[:, None], *(fold[None] for fold in folds)])
        new, count = known, tasks.max() + 1
        if folds:
            order = torch.from_numpy(np.concatenate(folds).argsort())
            new = (
                torch.cat([each[0] for each in by_fold])[order],
                torch.cat([each[1] for each in by_fold])[order],
            )
        self.weights = stacking_weights(
            self.in_units(new[0]) - self.y[:, None], count if folds else len(runs)
        )

        def calibration(means: Tensor, variances: Tensor, count: int) -> Calibration:
            mean, deviation = self._mixed(means, variances)
            errors = as_numpy((self.transform.apply(self.y) - mean).abs() / deviation)
            return Calibration(np.quantile(np.nan_to_num(errors), LEVELS), int(count))

        self.new_tasks = calibration(*new, count if folds else 0)
        self.known_tasks = calibration(*known, len(runs))


def choose_output_transform(process: TaskProcess, x: Tensor, y: Tensor, knee: float) -> Transform:
    """The least bent transform that predicts left-out runs about as well as any up to the likeliest, `knee`.

    The likelihood alone bends to fit the small values closely, at the cost of the large ones that are sought.
    """
    knees = np.geomspace(max(100 * float(y.abs().max()), knee), knee, 8)
    transforms = [Transform.standardising(y, float(each)) for each in knees]
    z = torch.stack([each.apply(y) for each in transforms], 1)
    predicted = z - copy(process).fit(x, z).leave_one_out()[0]
    errors = torch.stack(
        [(each.undo(own) - y).norm() for each, own in zip(transforms, predicted.T, strict=True)]
    )
    return transforms[int((errors <= BEND_GAIN * errors.min()).int().argmax())]


def stacking_weights(errors: Tensor, count: int) -> Tensor:
    """Weights from 0 that sum to 1 and minimise the squared `errors` (runs, parts) of `count` tasks.

    The pull towards even ones is in units of the best part's error, so it cannot hold back a far better part.
    """
    residuals, parts = np.nan_to_num(as_numpy(errors)), errors.shape[1]
    prior = (PRIOR_TASKS / count) ** 0.5 * (np.eye(parts) - 1 / parts)
    system = np.vstack([residuals / (np.linalg.norm(residuals, axis=0).min() or 1), prior, np.ones(parts)])
    # The other rows are homogeneous in the weights, so asking for a sum of 1 and rescaling is exact.
    weights = nnls(system, np.r_[np.zeros(len(system) - 1), 1])[0]
    return errors.new_tensor(weights / weights.sum())


def _blocks(x: Tensor) -> tuple[Tensor, ...]:
    return x.split(ROWS_AT_ONCE) if len(x) else ()
