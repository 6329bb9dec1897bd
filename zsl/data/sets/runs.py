"""A table of runs as it is: categories, tasks of one row, and outputs that were not always measured."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.downloads import find
from zsl.data.formats.numbers import readings
from zsl.data.formats.tables import Table, read_table
from zsl.data.names import name_key, tidy
from zsl.data.sets.tasks import Names, column_names, kept_cell, named_columns
from zsl.errors import ZslError, ZslWarning, listed

NOT_MEASURED = "", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "?"
# The conditions, inputs and output of the public tables that the regressor is compared on.
REAL_TABLES = {
    "yacht": ("lcb prismatic length_disp beam_draught length_beam", "froude", "resistance"),
    "airfoil": ("angle chord velocity", "frequency", "spl"),
    "concrete": ("cement slag ash water plasticizer coarse fine", "age", "strength"),
    "energy": ("compactness surface wall roof height", "orientation glazing glazing_dist", "heating"),
    "theophylline": ("Wt Dose", "Time", "conc"),
}


@dataclass(frozen=True)
class Runs:
    name: str
    conditions: list[str]
    frame: pd.DataFrame  # the conditions, then the inputs; its index is the file's row numbers
    y: pd.DataFrame


@dataclass(frozen=True)
class Settings:
    """A table of settings to ask a model about."""

    table: Table
    frame: pd.DataFrame  # the model's columns
    header: list[str]
    cells: list[list[object]]  # all the user's, to write out again beside the answers


def read_runs(
    table: str | os.PathLike[str], conditions: Names, inputs: Names, outputs: Names, categories: Names = ()
) -> Runs:
    """A CSV or Excel table. Columns of text are categories, and so are those named as `categories`."""
    rows, roles = named_columns(table, conditions, inputs, outputs)
    names = roles[0] + roles[1]
    coded = [rows.name_of(name) for name in column_names(categories, "categories")] if categories else []
    if stray := [name for name in coded if name not in names]:
        raise ZslError(f"The category {listed(stray)} must be among the conditions or the inputs.")
    y = read_measured(rows, roles[2])
    measured = np.flatnonzero(y.notna().any(axis=1))
    rows = _subset(rows, measured)
    frame = pd.DataFrame(index=rows.row_numbers)
    for name in names:
        is_category = name in coded or not _holds_numbers(rows, name)
        frame[name] = pd.Categorical(_categories(rows, name)) if is_category else rows.numbers([name])[:, 0]
    return Runs(str(rows.path), roles[0], frame, y.iloc[measured])


def read_settings(
    path: str | os.PathLike[str],
    needed: Sequence[str],
    columns: Mapping[Any, Sequence[Any] | None],
    others: Sequence[str],
) -> Settings:
    """`columns` has the categories of a model's columns, or None for numbers. It may have `others` too."""
    rows = read_table(path, needed, others)
    frame, cells = pd.DataFrame(index=rows.row_numbers), [list(map(kept_cell, row)) for row in rows.rows]
    for name, categories in columns.items():
        if not rows.has(text := str(name)):
            continue
        if categories:
            named = {cell: category_named(cell, categories) for cell in set(rows.texts(text))}
            frame[name] = [named[cell] for cell in rows.texts(text)]
            continue
        frame[name], at = rows.numbers([text])[:, 0], rows.columns.index(rows.name_of(text))
        for row, value in zip(cells, frame[name], strict=True):
            row[at] = kept_cell(value)  # with a decimal point, like the answers
    return Settings(rows, frame, rows.columns, cells)


def category_named(text: str, categories: Sequence[Any]) -> Any:
    """The category that `text` spells, in any case and spacing. The model refuses an unknown one."""
    exact = [each for each in categories if str(each) == text]
    return next(iter(exact or [each for each in categories if name_key(each) == name_key(text)]), text)


def read_measured(rows: Table, outputs: Sequence[str]) -> pd.DataFrame:
    """The output columns, with NaN where a cell says that nothing was measured."""
    y = pd.DataFrame(np.nan, index=rows.row_numbers, columns=outputs)
    for at, name in enumerate(outputs):
        filled = np.flatnonzero([text.casefold() not in NOT_MEASURED for text in rows.texts(name)])
        y.iloc[filled, at] = _subset(rows, filled).numbers([name])[:, 0]
    if y.isna().all(axis=None):
        raise ZslError(f"{rows.path} has no measurement of {listed(outputs)}.")
    return y


def load_real_table(name: str) -> Runs:
    if name not in REAL_TABLES:
        raise ZslError(f"Unknown table {name!r}: use {listed(REAL_TABLES)}.")
    if not (path := find(f"regression/{name}.csv")):
        raise ZslError(
            f"There is no regression/{name}.csv in ZSL_DATA_DIR. See docs/guides/process-runs.md for where to get it."
        )
    conditions, inputs, output = REAL_TABLES[name]
    return replace(read_runs(path, conditions.split(), inputs.split(), output), name=name)


def _subset(rows: Table, places: np.ndarray) -> Table:
    return replace(
        rows, rows=[rows.rows[at] for at in places], row_numbers=[rows.row_numbers[at] for at in places]
    )


def _holds_numbers(rows: Table, name: str) -> bool:
    """Most of its cells do. Any other is then a slip, which reading the numbers will name."""
    counts = Counter(text for text in rows.texts(name) if text.casefold() not in NOT_MEASURED)
    numbers = sum(count for text, count in counts.items() if readings(text) and not text.isalpha())
    return 2 * numbers > counts.total()


def _categories(rows: Table, name: str) -> list[str]:
    """Spellings that differ in case or spacing become the commonest one."""
    texts = [tidy(text) for text in rows.texts(name)]
    if "" in texts:
        raise ZslError(f"{rows.place(texts.index(''))}, column {name!r}: the cell is empty. Fill it in.")
    counts = Counter(texts)
    usual = {name_key(text): text for text, _ in reversed(counts.most_common())}
    spelt = {text: usual[name_key(text)] for text in counts}
    if merged := [f"{text} = {known}" for text, known in spelt.items() if text != known]:
        message = f"{rows.path}: in {name!r}, these are taken as one category: {listed(merged)}."
        warnings.warn(message, ZslWarning, stacklevel=2)
    return [spelt[text] for text in texts]
