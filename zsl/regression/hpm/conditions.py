"""The tasks' conditions and input bounds: checking them, and telling when a target lies outside."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import nnls

from zsl.arrays import as_numpy
from zsl.errors import ZslError, ZslWarning, listed
from zsl.storage import stored

FEWEST_TASKS = 3  # two to draw a line through, and one to check it
# How far outside the sources' convex hull a target may lie unremarked, in each condition's range.
HULL_MARGIN = 0.15


class ExtrapolationWarning(ZslWarning):
    """A prediction was asked for outside what the sources cover."""


def numbers(values: Any, what: str) -> np.ndarray:
    try:
        if isinstance(values, list | tuple):
            values = [as_numpy(each) for each in values]
        return as_numpy(values).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ZslError(f"{what} must be numbers, in rows of one length ({error}).") from error


@stored("task_conditions", "names", "table", "varying")
class Conditions:
    """One row a task. A column that never changes says nothing, so `values` leaves it out."""

    def __init__(self, conditions: Any, tasks: Sequence[str]) -> None:
        if len(tasks) < FEWEST_TASKS:
            found = ", ".join(tasks) or "none"
            raise ZslError(
                f"Too few tasks ({found}): at least {FEWEST_TASKS} with different conditions are needed."
            )
        self.names = [str(name) for name in conditions.columns] if hasattr(conditions, "columns") else None
        for name, column in conditions.items() if self.names else []:
            numbers(column, f"The condition {str(name)!r}")
        table = numbers(conditions, "conditions")
        if table.ndim not in (1, 2) or len(table) != len(tasks) or not table.size:
            raise ZslError(
                f"conditions has shape {table.shape}, and needs a row for each of {len(tasks)} tasks."
            )
        self.table = table.reshape(len(tasks), -1)
        for task, column in np.argwhere(~np.isfinite(self.table))[:1]:
            raise ZslError(
                f"Condition {self.label(column)} of {tasks[task]} is NaN or infinite: give a number."
            )
        self.varying = np.ptp(self.table, axis=0) > 1e-12 * np.abs(self.table).max(0)
        first: dict[tuple[str, ...], str] = {}
        for task, row in zip(tasks, self.table, strict=True):
            twin = first.setdefault(tuple(f"{value + 0:.12g}" for value in row), task)
            if twin is not task:
                raise ZslError(
                    f"Duplicate conditions: {twin} and {task} both have {tuple(row.tolist())}. "
                    "Merge the two, or add the condition that tells them apart."
                )

    @property
    def values(self) -> np.ndarray:
        return self.table[:, self.varying]

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def with_constants(self, entries: Sequence[str], filler: str) -> list[str]:
        """An entry for every column, from those of the varying ones."""
        remaining = iter(entries)
        return [next(remaining) if varies else filler for varies in self.varying]

    def target(self, condition: Any) -> np.ndarray:
        """A new task's varying conditions, from a row or, where the columns have names, a mapping."""
        if self.names and hasattr(condition, "keys"):
            given = {str(name): value for name, value in condition.items()}
            if wrong := [name for name in [*given, *self.names] if (name in given) != (name in self.names)]:
                raise ZslError(
                    f"The conditions are {listed(self.names, 20)}: {listed(wrong)} is unknown or missing."
                )
            condition = [given[name] for name in self.names]
        row, width = numbers(condition, "The target's conditions").squeeze(), self.table.shape[1]
        if row.size != width or row.ndim > 1:
            raise ZslError(f"A target needs one row of {width} conditions, not shape {row.shape or (1,)}.")
        row = row.reshape(width)
        for column in np.flatnonzero(~np.isfinite(row))[:1]:
            raise ZslError(f"The target's condition {self.label(column)} is NaN or infinite: give a number.")
        if fault := self.outside(row):
            message = (
                f"The target lies outside the sources' conditions: {fault}. Trust it less than its band says."
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=3)
        return row[self.varying]

    def outside(self, row: np.ndarray) -> str:
        low, high = self.table.min(0), self.table.max(0)
        rounding = 1e-6 * np.where(self.varying, high - low, np.abs(high))
        beyond = [
            f"condition {self.label(at)} is {row[at]:g}, and theirs run from {low[at]:g} to {high[at]:g}"
            for at in np.flatnonzero((row < low - rounding) | (row > high + rounding))
        ]
        if beyond:
            return "; ".join(beyond)
        # The heavy last row makes the weights sum to 1, so what remains is the distance to the hull.
        offsets = (self.values - row[self.varying]) / (high - low)[self.varying]
        system = np.vstack([offsets.T, np.full(len(offsets), 100.0)])
        distance = nnls(system, np.r_[np.zeros(offsets.shape[1]), 100.0], maxiter=100 * len(offsets))[1]
        combination = f"each of ({', '.join(f'{value:g}' for value in row)}) is in range"
        return f"{combination}, but no source combines them so" if distance > HULL_MARGIN else ""


def check_bounds(bounds: Any, tasks: Sequence[str]) -> np.ndarray:
    """(tasks, inputs, 2), from d (low, high) pairs or from one such list a task."""
    given = numbers(bounds, "bounds")
    if given.ndim not in (1, 2, 3) or given.shape[-1] != 2 or not given.size:
        raise ZslError(
            f"bounds has shape {given.shape}: give a (low, high) pair an input, or one such list a task."
        )
    if given.ndim == 3 and len(given) != len(tasks):
        raise ZslError(f"There are bounds for {len(given)} tasks, and models for {len(tasks)}.")
    each = np.broadcast_to(given, (len(tasks), *np.atleast_2d(given).shape[-2:])).copy()
    for task, column in np.argwhere(~(np.isfinite(each).all(2) & (each[..., 0] < each[..., 1])))[:1]:
        low, high = each[task, column]
        owner = f" of {tasks[task]}" if given.ndim == 3 else ""
        fault = "reversed" if low > high else "empty or not finite"
        raise ZslError(
            f"The bounds ({low:g}, {high:g}) of input {column}{owner} are {fault}: give low < high."
        )
    return each
