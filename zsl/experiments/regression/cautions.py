"""Warnings for a hyper-process model on a table, whose task models may know little or swing wildly."""

import warnings
from collections.abc import Sequence

import numpy as np

from zsl.data.sets.tasks import Task, TaskTable
from zsl.errors import ZslWarning, listed
from zsl.regression.hpm.row_models import RowModel, short_tasks, task_bounds

ADVICE = "`zsl fit` is made for such tables."
# A value is absurd this share of the measured range beyond it, or this share below 0 if nothing was.
BEYOND, BELOW_ZERO = 0.25, 0.02
# A task covers little with this share of the usual task's range.
LITTLE = 0.5


def warn_of_short_tasks(data: TaskTable, shared_bounds: bool) -> None:
    """With their own bounds tasks may differ in range, so only those far shorter than the rest count."""
    widths = np.ptp(task_bounds(data.tasks), axis=2)
    little = (widths < LITTLE * np.median(widths, axis=0)).any(1)
    short = short_tasks(data.tasks) if shared_bounds else [data.tasks[at] for at in np.flatnonzero(little)]
    if short:
        _warn(
            f"The rows of {_names(data, short)} cover only part of the inputs' range, so the rest is a "
            f"guess, which can spoil the predictions near it. Add rows, or leave it out. {ADVICE}"
        )


def warn_of_swings(data: TaskTable, models: Sequence[RowModel]) -> None:
    """Rows left out cannot show what a task's model does in a gap between its rows."""
    shares = np.linspace(0, 1, 6)[1:-1, None, None]
    between = [np.vstack(list(task.x[:-1] + shares * np.diff(task.x, axis=0))) for task in data.tasks]
    low, high = _plausible(data)
    values = [model(x) for model, x in zip(models, between, strict=True)]
    if wild := [task for task, y in zip(data.tasks, values, strict=True) if ((y < low) | (y > high)).any()]:
        _warn(
            f"The models of {_names(data, wild)} swing far from every measurement between their rows. "
            f"Do not trust predictions across gaps in the inputs. {ADVICE}"
        )


def warn_of_absurd(data: TaskTable, condition: np.ndarray, x: np.ndarray, predicted: np.ndarray) -> None:
    (low, high), measured = _plausible(data), np.vstack([task.y for task in data.tasks])
    predicted = predicted.reshape(len(x), -1)
    excess = np.maximum(low - predicted, predicted - high)
    for output in np.flatnonzero((excess > 0).any(0)):
        row = excess[:, output].argmax()
        inputs = ", ".join(
            f"{name}={value:g}" for name, value in zip(data.columns.inputs, x[row], strict=True)
        )
        _warn(
            f"{data.columns.outputs[output]!r} is predicted as {predicted[row, output]:.3g} at "
            f"{data.columns.describe(condition)}, {inputs}, far outside the measurements, which run from "
            f"{measured[:, output].min():.3g} to {measured[:, output].max():.3g}. Do not trust it. {ADVICE}"
        )


def _plausible(data: TaskTable) -> tuple[np.ndarray, np.ndarray]:
    y = np.vstack([task.y for task in data.tasks])
    low, span = y.min(0), np.ptp(y, axis=0) + 1e-9 * np.abs(y).max(0)
    floor = np.where(low >= 0, -BELOW_ZERO * span, -np.inf)
    return np.maximum(low - BEYOND * span, floor), y.max(0) + BEYOND * span


def _names(data: TaskTable, tasks: Sequence[Task]) -> str:
    return listed(data.columns.describe(task.condition) for task in tasks)


def _warn(message: str) -> None:
    warnings.warn(message, ZslWarning, stacklevel=3)
