"""Reading a table for a fitted regressor: in its columns, its spelling of categories and its units."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.formats.tables import Table, read_table
from zsl.data.sets.runs.cells import in_unit, likely_slips, read_categories, read_numbers
from zsl.data.sets.runs.reading import read_outputs
from zsl.data.sets.runs.summaries import without_summaries
from zsl.errors import AmbiguousInputError, UnknownNameError, listed


def read_settings(
    path: str | os.PathLike[str], model: Any, optional: Sequence[Any] = (), decimal: str = ""
) -> Table:
    """The table that has the columns which vary in a regressor's runs, but for `optional` ones."""
    needed = [str(name) for name in varying_columns(model) if name not in optional]
    outputs = output_names(model)
    table = replace(read_table(path, needed, [*outputs, *map(str, optional)]), decimal=decimal)
    return without_summaries(table, [name for name in outputs if table.has(name)])


def settings_of(table: Table, model: Any, optional: Sequence[Any] = ()) -> pd.DataFrame:
    """The regressor's columns of the table, by the file's row numbers."""
    frame, varying = pd.DataFrame(index=table.row_numbers), varying_columns(model)
    others = {*output_names(model), *map(str, model.feature_names_in_)}
    for column in model.feature_names_in_:
        name = str(column)
        # Of two columns that differ only in case, such as t and T, one does not stand for the other.
        if not table.has(name) or table.name_of(name) in others - {name}:
            if column in varying and column not in optional:
                raise UnknownNameError(f"{table.path} has no column {name!r}.")
        elif column in model.categories_:
            frame[column] = read_categories(table, name, known_names(model, column))
        else:
            frame[column] = in_models_unit(*read_numbers(table, name), model, column, str(table.path))
    return frame


def read_measured(table: Table, model: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The settings and all the regressor's outputs, of the rows in which one was measured."""
    names = dict(zip(output_names(model), model.output_names_, strict=True))
    if not (present := [name for name in names if table.has(name)]):
        raise UnknownNameError(f"{table.path} has no column {listed(names, 20)}. Add what was measured.")
    y, units = read_outputs(table, present)
    for name in y.dropna(axis=1, how="all"):
        y[name] = in_models_unit(y[name].to_numpy(), units[name], model, names[name], str(table.path))
    measured = np.flatnonzero(y.notna().any(axis=1))
    return settings_of(table.subset(measured), model), y.iloc[measured].reindex(columns=list(names))


def in_models_unit(numbers: Any, unit: str, model: Any, column: Any, source: str) -> Any:
    """Numbers of one of the regressor's columns or outputs, in the unit that its runs have."""
    largest = model.runs_[column].abs().max()
    return in_unit(numbers, unit, model.units_.get(column, ""), largest, f"{source}: {str(column)!r}")


def known_names(model: Any, column: Any) -> list[Any]:
    """A column's categories that were measured, and those that are only described."""
    described = model.descriptions_
    others = described.index if described is not None and described.index.name == column else ()
    return list(dict.fromkeys([*model.categories_[column], *others]))


def refuse_near_names(model: Any, settings: Any, way_out: str, described: Sequence[Any] = ()) -> None:
    """Ask about each category that may be a slip for a known one. `way_out` is how to say that it is new."""
    questions = []
    for column in (name for name in model.categories_ if name in settings):
        known = known_names(model, column)
        unknown = [
            str(name)
            for name in dict.fromkeys(settings[column])
            if name not in known and name not in described
        ]
        questions += [
            f"Is the {column} {new!r} the same as {old!r}?" for new, old in likely_slips(unknown, known)
        ]
    if questions:
        raise AmbiguousInputError(
            f"{' '.join(questions[:5])} If so, spell it alike. If it is new, add {way_out}."
        )


def varying_columns(model: Any) -> list[Any]:
    """The conditions and inputs that have more than one value in the regressor's runs."""
    counts = model.runs_[list(model.feature_names_in_)].nunique()
    return list(counts.index[counts > 1])


def output_names(model: Any) -> list[str]:
    """The regressor's outputs as column names. One that was fitted on a bare array has only numbers."""
    return [name if isinstance(name, str) else f"output {name}" for name in model.output_names_]
