"""Regression tasks: each has its conditions, and rows of inputs and outputs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from zsl.data.downloads import deep_drawing_file
from zsl.data.formats.tables import Table, read_table
from zsl.data.sets.runs.cells import as_typed, in_unit, read_numbers
from zsl.data.sets.runs.reading import Names, Runs, read_runs
from zsl.errors import DataError, SettingError, listed

FEWEST_POINTS = 3

Model = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Columns:
    conditions: list[str]
    inputs: list[str]
    outputs: list[str]

    def describe(self, condition: np.ndarray, digits: int = 12) -> str:
        """A task's name, such as `α=4, β=6`."""
        pairs = zip(self.conditions, condition, strict=True)
        return ", ".join(f"{name}={value:.{digits}g}" for name, value in pairs)


@dataclass(frozen=True)
class Task:
    condition: np.ndarray
    x: np.ndarray  # (rows, inputs)
    y: np.ndarray  # (rows, outputs)


@dataclass(frozen=True)
class Source(Task):
    model: Model
    bounds: np.ndarray  # (inputs, 2)
    rmse: np.ndarray | float = 0.0  # of the model on rows that it has not seen, where that is known


@dataclass(frozen=True)
class Family:
    """Tasks from a formula, so that the targets' true outputs are known."""

    name: str
    columns: Columns
    sources: list[Source]
    targets: list[Task]


@dataclass(frozen=True)
class Request:
    """New conditions, and the inputs to predict at if the user named any."""

    condition: np.ndarray
    x: np.ndarray | None
    rows: np.ndarray | None = None  # the places of `x` in the user's table


@dataclass(frozen=True)
class TaskTable:
    name: str
    columns: Columns
    tasks: list[Task]
    requests: list[Request]
    # The other columns of a table of requests that has the inputs, to keep beside the predictions.
    kept_columns: list[tuple[str, list[object]]] = field(default_factory=list)


def read_tasks(
    table: str | os.PathLike[str],
    conditions: Names,
    inputs: Names,
    outputs: Names,
    new: str | os.PathLike[str] | Sequence[Sequence[float]] | None = None,
) -> TaskTable:
    """Read a CSV or Excel table, in which the rows with equal conditions are one task.

    `new` is rows of conditions, or a table that has the condition columns and perhaps the input columns.
    """
    if not conditions or not inputs:
        raise SettingError("Name at least one column as a condition, and one as an input.")
    runs = read_runs(table, conditions, inputs, outputs, only_numbers=True)
    given, y = runs.frame.drop(columns=runs.conditions), runs.y.to_numpy()
    settings, x = runs.frame[runs.conditions].to_numpy(), given.to_numpy()
    for row, output in np.argwhere(np.isnan(y)):
        raise DataError(
            f"{runs.name}, row {runs.y.index[row]}: {runs.y.columns[output]!r} was not measured. "
            "This experiment needs every output in each row, which `zsl fit` does not."
        )
    varying = np.ptp(x, axis=0) > 0
    if not varying.any():
        raise DataError(f"{runs.name}: the input column {listed(given)} never changes. Name one that does.")
    columns = Columns(runs.conditions, list(compress(given, varying)), list(runs.y))
    x, tasks = x[:, varying], []
    for members in _groups(settings):
        task = (
            f"{runs.name}, row {given.index[members[0]]}: the task {columns.describe(settings[members[0]])}"
        )
        if (points := len(np.unique(x[members], axis=0))) < FEWEST_POINTS:
            raise DataError(
                f"{task} has {points} distinct input rows, and needs {FEWEST_POINTS}. "
                "The rows of one task must have exactly the same conditions."
            )
        for column in np.flatnonzero(np.ptp(x[members], axis=0) == 0):
            raise DataError(
                f"{task} has only one value of the input {columns.inputs[column]!r}. Is it a condition?"
            )
        members = members[np.lexsort(np.hstack([x[members], y[members]]).T[::-1])]  # in any file's order
        tasks.append(Task(settings[members[0]], x[members], y[members]))
    tasks.sort(key=lambda task: tuple(task.condition))
    if not isinstance(new, str | os.PathLike):
        return TaskTable(runs.name, columns, tasks, [] if new is None else _typed_requests(new, columns))
    return TaskTable(
        runs.name, columns, tasks, *_requests(read_table(new, columns.conditions), columns, runs)
    )


def load_deep_drawing(new: str | Sequence[Sequence[float]] | None = None) -> TaskTable:
    """Reis's finite-element runs of sheet-metal deep drawing: 27 tasks."""
    conditions = ["THICKNESS", "INITIAL_STRESS", "SATURATION"]
    outputs = ["MAX_STRESS", "AVE_STRESS", "VAR_STRESS", "AVE_DIST"]
    return read_tasks(deep_drawing_file(), conditions, ["FRICTION", "BHF"], outputs, new)


def _groups(settings: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each task, in order of appearance. A formula's rounding makes no new task."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, values in enumerate(settings):
        groups.setdefault(tuple(f"{value + 0:.12g}" for value in values), []).append(row)
    return [np.array(members) for members in groups.values()]


def _typed_requests(new: Sequence[Sequence[float]], columns: Columns) -> list[Request]:
    try:
        settings = np.array(new, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        settings = np.empty((0, 0))
    width, names = len(columns.conditions), listed(columns.conditions, 20)
    settings = settings.reshape(-1, 1) if width == 1 else settings
    if not settings.size or settings.shape[1:] != (width,) or not np.isfinite(settings).all():
        raise SettingError(f"new must be a table's path, or rows of numbers for {names}.")
    return [Request(condition, None) for condition in settings]


def _requests(
    rows: Table, columns: Columns, runs: Runs
) -> tuple[list[Request], list[tuple[str, list[object]]]]:
    def numbers(name: str) -> np.ndarray:
        wanted, largest = runs.frame.attrs["units"].get(name, ""), runs.frame[name].abs().max()
        return in_unit(*read_numbers(rows, name), wanted, largest, f"{rows.path}: {name!r}")

    settings = np.column_stack(list(map(numbers, columns.conditions)))
    # Where an input and a condition differ only in case, such as t and T, the one column is the condition.
    taken = {rows.name_of(name) for name in columns.conditions}
    given = [name for name in columns.inputs if rows.has(name) and rows.name_of(name) not in taken]
    if given and given != columns.inputs:
        raise DataError(
            f"{rows.path} has the input {listed(given)}: give all of {listed(columns.inputs, 20)}, or none."
        )
    if not given:
        return [Request(settings[members[0]], None) for members in _groups(settings)], []
    x, taken = np.column_stack(list(map(numbers, given))), taken | {"", *map(rows.name_of, given)}
    others = [
        (name, [as_typed(row[at]) for row in rows.rows])
        for at, name in enumerate(rows.columns)
        if name not in taken
    ]
    return [Request(settings[members[0]], x[members], members) for members in _groups(settings)], others
