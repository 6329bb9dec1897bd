"""Reading a table for a fitted regressor."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from zsl.data.formats.tables import Table, read_table
from zsl.data.names import name_key
from zsl.data.sets.runs.cells import as_typed
from zsl.data.sets.runs.reading import read_outputs


@dataclass(frozen=True)
class Settings:
    """A table of settings to ask a model about."""

    table: Table
    frame: pd.DataFrame  # the model's columns
    header: list[str]
    cells: list[list[object]]  # all the user's, to write out again beside the answers


def read_settings(
    path: str | os.PathLike[str],
    needed: Sequence[str],
    columns: Mapping[Any, Sequence[Any] | None],
    others: Sequence[str],
) -> Settings:
    """`columns` has the categories of a model's columns, or None for numbers. It may have `others` too."""
    rows = read_table(path, needed, others)
    frame, cells = pd.DataFrame(index=rows.row_numbers), [list(map(as_typed, row)) for row in rows.rows]
    for name, categories in columns.items():
        if not rows.has(text := str(name)):
            continue
        if categories:
            named = {cell: category_named(cell, categories) for cell in set(rows.texts(text))}
            frame[name] = [named[cell] for cell in rows.texts(text)]
            continue
        frame[name], at = rows.numbers([text])[:, 0], rows.columns.index(rows.name_of(text))
        for row, value in zip(cells, frame[name], strict=True):
            row[at] = as_typed(value)  # with a decimal point, like the answers
    return Settings(rows, frame, rows.columns, cells)


def category_named(text: str, categories: Sequence[Any]) -> Any:
    """The category that `text` spells, in any case and spacing. The model refuses an unknown one."""
    exact = [each for each in categories if str(each) == text]
    return next(iter(exact or [each for each in categories if name_key(each) == name_key(text)]), text)


def read_measured(rows: Table, outputs: Sequence[str]) -> pd.DataFrame:
    return read_outputs(rows, outputs)[0]
