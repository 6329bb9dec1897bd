"""A regressor's errors on runs and tasks that it was fitted without, and the report of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy import stats
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.regression.columns import Columns
from zsl.regression.folds import FOLDS, fair_order, folds_of, nominal_tasks
from zsl.regression.output import MOST_RUNS, TUNING_RUNS, Marginal, OutputModel

COMBINED, MEAN = "combined", "mean"
FEWEST_RUNS = 2
# The model does better than the mean if its error is under this share of the mean's.
BETTER = 0.95

Fit = Callable[[np.ndarray], tuple[Columns, OutputModel]]  # on these rows alone


@dataclass(frozen=True)
class HeldOut:
    """Runs, as they were predicted without themselves or without their tasks."""

    rows: np.ndarray  # their places in the regressor's `runs_`
    tasks: np.ndarray  # near-equal ones count as one
    measured: np.ndarray
    predicted: dict[str, np.ndarray]  # by each part, `COMBINED`, and the `MEAN` of the other runs
    folds: np.ndarray
    marginals: list[tuple[OutputModel, Marginal]]  # of the rows, in order

    @property
    def rmse(self) -> dict[str, float]:
        return {
            name: float(np.mean((own - self.measured) ** 2) ** 0.5) for name, own in self.predicted.items()
        }

    def band(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = torch.cat([torch.stack(model.band(at, level)) for model, at in self.marginals], 1)
        return as_numpy(low), as_numpy(high)

    def rmse_interval(self) -> tuple[float, float]:
        """A 90% interval for the combined RMSE. The tasks, and not the runs, are the independent draws."""
        squares, count = (self.predicted[COMBINED] - self.measured) ** 2, len(np.unique(self.tasks))
        if (mean := squares.mean()) == 0:
            return 0.0, 0.0
        of_log = np.linalg.norm(np.bincount(self.tasks, squares - mean)) / squares.sum() * count / (count - 1)
        # A few tasks can agree by luck, so it is no narrower than for independent runs.
        factor = np.exp(stats.t.ppf(0.95, count - 1) * max(of_log, (2 / len(squares)) ** 0.5) / 2)
        return float(mean**0.5 / factor), float(mean**0.5 * factor)


class Validation:
    """One output's errors. Each fold fits everything again: the transforms, hyperparameters and weights.

    Attributes:
        new_tasks: from five folds of whole tasks. None if there is one task, or too few runs.
        known_tasks: from five folds of runs. Where there are more runs than fit the hyperparameters, they are
            left out one at a time instead, in closed form and with those held.
    """

    def __init__(
        self, settings: pd.DataFrame, y: np.ndarray, columns: Columns, model: OutputModel, fit: Fit, seed: int
    ) -> None:
        self._settings, self._y, self._model, self._fit, self._seed = settings, y, model, fit, seed
        rows = np.flatnonzero(~np.isnan(y))
        x = columns.encode(settings.iloc[rows], model.y.device)
        self._rows = rows[fair_order(x, torch.from_numpy(y[rows]), columns.layout, seed)[:MOST_RUNS]]
        self._tasks = nominal_tasks(model.x, columns.layout)

    @cached_property
    def new_tasks(self) -> HeldOut | None:
        return self._in_folds(folds_of(self._tasks, self._seed))

    @cached_property
    def known_tasks(self) -> HeldOut | None:
        sizes, everything = np.bincount(self._tasks)[self._tasks], np.arange(len(self._rows))
        if (sizes < 2).all():
            return None
        if len(sizes) <= TUNING_RUNS:
            folds = [fold[sizes[fold] > 1] for fold in folds_of(everything, self._seed)]
            return self._in_folds([fold for fold in folds if len(fold)])
        (parts, at), kept, y = self._model.leave_one_out(), everything[sizes > 1], self._y[self._rows]
        marginal = Marginal(at.mean[kept], at.deviation[kept], at.familiarity[kept])
        predicted = _predictions(self._model, parts[kept], (y.sum() - y[kept]) / (len(y) - 1))
        return self._held_out(kept, predicted, kept % FOLDS, [(self._model, marginal)])

    def summary(self, name: object, rivals: Mapping[str, float]) -> str:
        """The errors in words, each beside that of the mean."""
        weights = dict(zip(self._model.processes, self._model.weights.tolist(), strict=True))
        count, lines = int((~np.isnan(self._y)).sum()), []
        for what, held_out in (
            ("held-out tasks", self.new_tasks),
            ("held-out runs of known tasks", self.known_tasks),
        ):
            if held_out is None:
                continue
            rmse, (low, high) = held_out.rmse, held_out.band(0.9)
            interval = (
                " (90% interval {:.3g} to {:.3g})".format(*held_out.rmse_interval())
                if held_out is self.new_tasks
                else ""
            )
            inside = np.mean((low <= held_out.measured) & (held_out.measured <= high))
            lines.append(
                f"{name}: RMSE {rmse[COMBINED]:.3g} on {what}{interval}. "
                f"The mean as a baseline has {rmse[MEAN]:.3g}. The 90% band held {inside:.0%}."
            )
            if rmse[COMBINED] > BETTER * rmse[MEAN]:
                lines.append(f"  So on {what}, the model does no better than the mean.")
            if held_out is (self.new_tasks or self.known_tasks):
                parts = (f"{part} {rmse[part]:.3g}, weight {share:.0%}" for part, share in weights.items())
                lines.append(f"  Its parts: {'; '.join(parts)}.")
                if rivals:
                    lines.append(
                        f"  For comparison: {'; '.join(f'{key} {v:.3g}' for key, v in rivals.items())}."
                    )
        if count > MOST_RUNS:
            lines.append(f"  It rests on {MOST_RUNS:,} of the {count:,} runs, taken evenly from the tasks.")
        return "\n".join(lines) or f"{name}: {count} runs are too few to tell the error."

    def _in_folds(self, folds: list[np.ndarray]) -> HeldOut | None:
        folds = [fold for fold in folds if len(self._rows) - len(fold) >= FEWEST_RUNS]
        if len(folds) < 2:
            return None
        predicted, marginals = [], []
        for fold in folds:
            train = np.delete(self._rows, fold)
            columns, model = self._fit(train)
            x = columns.encode(self._settings.iloc[self._rows[fold]], model.y.device)
            predicted.append(_predictions(model, model.predict_parts(x), self._y[train].mean()))
            marginals.append((model, model.marginal(x)))
            model.release()
        numbers = np.arange(len(folds)).repeat(list(map(len, folds)))
        return self._held_out(np.concatenate(folds), pd.concat(predicted), numbers, marginals)

    def _held_out(
        self,
        at: np.ndarray,
        predicted: pd.DataFrame,
        folds: np.ndarray,
        marginals: list[tuple[OutputModel, Marginal]],
    ) -> HeldOut:
        by_name = {str(name): values.to_numpy() for name, values in predicted.items()}
        return HeldOut(self._rows[at], self._tasks[at], self._y[self._rows[at]], by_name, folds, marginals)


def _predictions(model: OutputModel, parts: Tensor, mean: np.ndarray | float) -> pd.DataFrame:
    frame = pd.DataFrame(as_numpy(parts), columns=list(model.processes))
    return frame.assign(**{COMBINED: as_numpy(parts @ model.weights), MEAN: mean})
