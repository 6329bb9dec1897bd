"""Reading a table of runs, and descriptions of the names in it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.formats.tables import Table, read_table
from zsl.data.names import name_key
from zsl.data.sets.runs.cells import (
    DATE,
    NOT_MEASURED,
    holds_dates,
    holds_numbers,
    read_categories,
    read_numbers,
)
from zsl.data.sets.runs.inputs import choose_inputs, why_no_input
from zsl.data.sets.runs.summaries import without_summaries
from zsl.errors import (
    AmbiguousInputError,
    DataError,
    DataWarning,
    SettingError,
    listed,
)

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Runs:
    """The measured rows of a table."""

    name: str
    conditions: list[str]
    frame: pd.DataFrame  # the conditions, then the inputs, by the file's row numbers; `attrs` has the units
    y: pd.DataFrame  # NaN where an output was not measured
    notes: list[str] = field(default_factory=list)  # how the table was read, for the user
    log: pd.DataFrame | None = None  # `run` and `round`, if the table is one that `zsl list-runs` wrote


def read_runs(
    table: str | os.PathLike[str],
    conditions: Names,
    inputs: Names,
    outputs: Names,
    categories: Names = (),
    decimal: str = "",
    only_numbers: bool = False,
) -> Runs:
    """Read a CSV or Excel table of runs.

    Args:
        table: the file.
        conditions: the columns that describe a task. With none, the table is one task.
        inputs: the columns that are varied within a task. None takes the others that look like settings.
        outputs: the measured columns.
        categories: columns of numbers that are only labels. Columns of text are categories in any case.
        decimal: the decimal mark, "." or ",", for a table that leaves it open.
        only_numbers: refuse text, for a model that has no categories.
    """
    roles = [_names(each) for each in (conditions, inputs, outputs, categories)]
    if not roles[2]:
        raise SettingError("Name at least one column as an output.")
    rows = replace(read_table(str(table), [name for role in roles for name in role]), decimal=decimal)
    conditions, named_inputs, outputs, coded = ([rows.name_of(name) for name in role] for role in roles)
    named = [*conditions, *named_inputs, *outputs]
    if twice := [name for name in dict.fromkeys(named) if named.count(name) > 1]:
        raise SettingError(
            f"The column {listed(twice)} is named twice: each is one condition, input or output."
        )
    rows = without_summaries(rows, outputs)
    y, units = read_outputs(rows, outputs)
    measured = np.flatnonzero(y.notna().any(axis=1))
    notes = [f"Rows with no measurement, which are skipped: {len(rows) - len(measured):,}."]
    rows, notes = rows.subset(measured), notes if len(measured) < len(rows) else []
    if inputs is None:
        asked = [name for name in coded if name not in named]
        chosen, choice = choose_inputs(rows, named + asked, outputs)
        named_inputs, notes = chosen + asked, notes + choice
    if not (names := [*conditions, *named_inputs]):
        raise DataError(f"{rows.path} has no column of settings. Name them with --inputs.")
    if stray := [name for name in coded if name not in names]:
        raise SettingError(f"The category {listed(stray)} must be among the conditions or the inputs.")
    frame = pd.DataFrame(index=rows.row_numbers)
    for name in names:
        cells = rows.cells(name)
        if only_numbers:
            frame[name], units[name] = read_numbers(rows, name)
        elif name not in coded and (holds_numbers(cells) or holds_dates(cells)):
            frame[name], units[name] = _numbers_or_hint(rows, name)
        else:
            frame[name] = pd.Categorical(read_categories(rows, name))
            notes.append(f"{name} holds categories: {listed(frame[name].cat.categories, 10)}.")
    frame.attrs["units"] = {name: unit for name, unit in units.items() if unit}
    for name, unit in frame.attrs["units"].items():
        notes.append(
            f"{name} holds {'dates, which count as days' if unit == DATE else f'numbers in {unit}'}."
        )
    return Runs(str(rows.path), conditions, frame, y.iloc[measured], notes, _log_columns(rows))


def _log_columns(table: Table) -> pd.DataFrame | None:
    names = ["run", "round"]
    cells = [table.cells(name) for name in names] if table.columns[:2] == names else []
    if not cells or not all(cell.isdecimal() and len(cell) < 10 for column in cells for cell in column):
        return None
    log = pd.DataFrame(dict(zip(names, cells, strict=True))).astype(int)
    return log if log["run"].is_unique and log["round"].min() == 0 else None


def read_descriptions(
    path: str | os.PathLike[str], names: Mapping[str, Sequence[Any]], decimal: str = ""
) -> pd.DataFrame:
    """Numbers or texts for the names of one condition, by name. `names` has those of each that could be."""
    if not names:
        raise SettingError(
            "--descriptions describes the names of a condition, such as its materials. Name that column in "
            "--conditions, and in --categories too if the names are numbers."
        )
    table = replace(read_table(path, [], list(names)), decimal=decimal)
    found = {name: table.name_of(name) for name in names if table.has(name)}
    if not found:  # under another heading, such as `name`
        cells = {key: set(map(name_key, table.cells(key))) for key in reversed(table.columns) if key}
        found = {
            name: key for name, own in names.items() for key in cells if cells[key] & set(map(name_key, own))
        }
    if len(found) != 1:
        raise AmbiguousInputError(f"{path} must have exactly one of these columns of names: {listed(names)}.")
    [(condition, key)] = found.items()
    index = pd.Index(read_categories(table, key, names[condition]), name=condition)
    if index.has_duplicates:
        raise DataError(f"{path} has more than one row for {listed(index[index.duplicated()])}. Keep one.")
    described = pd.DataFrame(index=index)
    for name in table.columns:
        if name not in ("", key) and holds_numbers(table.cells(name)):
            if not why_no_input(table, name):
                described[name] = _numbers_with_gaps(table, name)[0]
        elif name not in ("", key) and any(table.cells(name)):
            described[name] = table.texts(name)
    if described.columns.empty:
        raise DataError(f"{path} has only the names. Add columns of numbers, or one of text.")
    return described


def _names(names: Names) -> list[str]:
    """A command line hands over `[Force (N), speed]` as one text."""
    if isinstance(names, str) and names.startswith("[") and names.endswith("]"):
        names = [name.strip(" '\"") for name in names[1:-1].split(",") if name.strip()]
    return [] if names is None else list(map(str, [names] if np.isscalar(names) else names))


def read_outputs(table: Table, outputs: Sequence[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The output columns, with NaN where a cell says that nothing was measured, and their units."""
    y, units = pd.DataFrame(index=table.row_numbers), {}
    for name in outputs:
        y[name], units[name] = _numbers_with_gaps(table, name)
        y[name] = _without_missing_codes(y[name], table)
        at, band = table.columns.index(table.name_of(name)), [f"{name} low", f"{name} high"]
        if table.columns[at + 1 : at + 3] == band and any("extrapolated" in each for each in table.columns):
            raise DataError(
                f"In {table.path}, {name!r} holds a model's predictions, as the band beside it shows. "
                f"Write what you measured in their place, and delete the columns {listed(band)}."
            )
    if y.isna().all(axis=None):
        raise DataError(f"{table.path} has no measurement of {listed(outputs)}. Fill in that column.")
    return y, units


def _numbers_with_gaps(table: Table, name: str) -> tuple[np.ndarray, str]:
    values, unit = np.full(len(table), np.nan), ""
    if filled := [at for at, text in enumerate(table.cells(name)) if text.casefold() not in NOT_MEASURED]:
        values[filled], unit = read_numbers(table.subset(filled), name)
    return values, unit


def _without_missing_codes(values: pd.Series, table: Table) -> pd.Series:
    """Data loggers write -999 or -9999 for no reading. It is one where no other value comes near it."""
    is_code = values.isin([-999, -9999, -99999])
    if not is_code.any() or values[~is_code].min() < -99:
        return values
    message = (
        f"{table.path}, row {is_code.idxmax()}: {values[is_code].iloc[0]:g} in {values.name!r} is taken "
        "for a missing measurement."
    )
    warnings.warn(message, DataWarning, stacklevel=2)
    return values.mask(is_code)


def _numbers_or_hint(table: Table, name: str) -> tuple[np.ndarray, str]:
    try:
        return read_numbers(table, name)
    except DataError as error:
        if isinstance(error, AmbiguousInputError) or "" in table.cells(name):
            raise
        raise DataError(f"{error} If the column holds labels, give --categories {name!r}.") from error
