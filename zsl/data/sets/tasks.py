"""Regression tasks: each has its conditions, and rows of inputs and outputs."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import compress

import numpy as np

from zsl.data.downloads import deep_drawing_file
from zsl.data.formats.tables import Cell, Table, read_table
from zsl.errors import ZslError, listed

FEWEST_POINTS = 3

Model = Callable[[np.ndarray], np.ndarray]
Names = str | Sequence[str]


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
    """A CSV or Excel table, in which the rows with equal conditions are one task.

    `new` is rows of conditions, or a table that has the condition columns and perhaps the input columns.
    """
    rows, roles = named_columns(table, conditions, inputs, outputs)
    settings, x, y = (rows.numbers(role) for role in roles)
    varying = np.ptp(x, axis=0) > 0
    if not varying.any():
        raise ZslError(f"{rows.path}: the input column {listed(roles[1])} never changes. Name one that does.")
    columns = Columns(roles[0], list(compress(roles[1], varying)), roles[2])
    x, tasks = x[:, varying], []
    for members in _groups(settings):
        task = f"{rows.place(members[0])}: the task {columns.describe(settings[members[0]])}"
        if (points := len(np.unique(x[members], axis=0))) < FEWEST_POINTS:
            raise ZslError(
                f"{task} has {points} distinct input rows, and needs {FEWEST_POINTS}. "
                "The rows of one task must have exactly the same conditions."
            )
        for column in np.flatnonzero(np.ptp(x[members], axis=0) == 0):
            raise ZslError(
                f"{task} has only one value of the input {columns.inputs[column]!r}. Is it a condition?"
            )
        members = members[np.lexsort(np.hstack([x[members], y[members]]).T[::-1])]  # in any file's order
        tasks.append(Task(settings[members[0]], x[members], y[members]))
    tasks.sort(key=lambda task: tuple(task.condition))
    if not isinstance(new, str | os.PathLike):
        return TaskTable(str(rows.path), columns, tasks, [] if new is None else _typed_requests(new, columns))
    return TaskTable(str(rows.path), columns, tasks, *_requests(read_table(new, columns.conditions), columns))


def load_deep_drawing(new: str | Sequence[Sequence[float]] | None = None) -> TaskTable:
    """Reis's finite-element runs of sheet-metal deep drawing: 27 tasks."""
    conditions = ["THICKNESS", "INITIAL_STRESS", "SATURATION"]
    outputs = ["MAX_STRESS", "AVE_STRESS", "VAR_STRESS", "AVE_DIST"]
    return read_tasks(deep_drawing_file(), conditions, ["FRICTION", "BHF"], outputs, new)


def named_columns(
    table: str | os.PathLike[str], conditions: Names, inputs: Names, outputs: Names
) -> tuple[Table, list[list[str]]]:
    """The table, and its conditions, inputs and outputs as it spells them."""
    given = {"conditions": conditions, "inputs": inputs, "outputs": outputs}
    roles = [column_names(names, role) for role, names in given.items()]
    rows = read_table(str(table), [name for role in roles for name in role])
    roles = [[rows.name_of(name) for name in role] for role in roles]
    named = [name for role in roles for name in role]
    if twice := [name for name in dict.fromkeys(named) if named.count(name) > 1]:
        raise ZslError(f"The column {listed(twice)} is named twice: each is one condition, input or output.")
    return rows, roles


def kept_cell(cell: Cell) -> object:
    """A cell to write out as it came: `007` stays text, and a negative number is not taken for a formula."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    return Decimal(cell) if re.fullmatch(r"-[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,3})?", cell) else cell


def column_names(names: Names, role: str) -> list[str]:
    """A command line hands over `[Force (N), speed]` as one text."""
    if isinstance(names, str) and names.startswith("[") and names.endswith("]"):
        names = [name.strip(" '\"") for name in names[1:-1].split(",")]
    if not names:
        raise ZslError(f"Name at least one column as {role}.")
    return [str(name) for name in (names if isinstance(names, list | tuple) else [names])]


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
        raise ZslError(f"new must be a table's path, or rows of numbers for {names}.")
    return [Request(condition, None) for condition in settings]


def _requests(rows: Table, columns: Columns) -> tuple[list[Request], list[tuple[str, list[object]]]]:
    settings = rows.numbers(columns.conditions)
    # Where an input and a condition differ only in case, such as t and T, the one column is the condition.
    taken = {rows.name_of(name) for name in columns.conditions}
    given = [name for name in columns.inputs if rows.has(name) and rows.name_of(name) not in taken]
    if given and given != columns.inputs:
        raise ZslError(
            f"{rows.path} has the input {listed(given)}: give all of {listed(columns.inputs, 20)}, or none."
        )
    if not given:
        return [Request(settings[members[0]], None) for members in _groups(settings)], []
    x, taken = rows.numbers(given), taken | {"", *map(rows.name_of, given)}
    others = [
        (name, [kept_cell(row[at]) for row in rows.rows])
        for at, name in enumerate(rows.columns)
        if name not in taken
    ]
    return [Request(settings[members[0]], x[members], members) for members in _groups(settings)], others
