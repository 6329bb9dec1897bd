"""A regressor's predictions as a table, beside the user's own cells."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.formats.tables import Table
from zsl.data.formats.workbooks import Formatted, as_cell
from zsl.data.names import positions_of
from zsl.data.sets.runs import output_names
from zsl.data.sets.runs.cells import as_typed, as_written
from zsl.data.sets.runs.inputs import ANSWER_ENDINGS, EXTRAPOLATED, NEW_TASK
from zsl.errors import ZslWarning
from zsl.regression import ZeroShotRegressor


def prediction_frame(model: ZeroShotRegressor, frame: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """Each output's prediction with the `low` and `high` ends of its band, and flags that are 0 or 1.

    `extrapolated` marks settings unlike the measured ones. Outputs that were measured in different runs
    have a flag each too. `new task` is there if a row has a name that was never measured.
    """
    names, predicted = output_names(model), model.predict(frame)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)  # `predict` gave the same ones
        values = np.stack([predicted, *model.predict_band(frame, level)], -1).reshape(len(frame), -1)
        flags, is_new = model.extrapolated(frame).astype(int), model.is_new_task(frame).astype(int)
    columns = [name + end for name in names for end in ("", " low", " high")]
    answers = pd.DataFrame(values, frame.index, columns)
    answers[EXTRAPOLATED] = flags.max(axis=1)
    if model.runs_[list(model.output_names_)].isna().any(axis=None):
        answers[[f"{name} {EXTRAPOLATED}" for name in names]] = flags
    if is_new.any():
        answers[NEW_TASK] = is_new
    return answers


@dataclass(frozen=True)
class Sheet:
    """A table to print or write."""

    header: list[str]
    rows: list[list[Any]]

    @staticmethod
    def of_values(frame: pd.DataFrame, model: ZeroShotRegressor) -> "Sheet":
        """Settings or runs, with the units that the model's table had."""

        def cell(name: Any, value: Any) -> object:
            if name not in model.categories_:
                return as_written(value, model.units_.get(name, ""))
            return as_cell(value) if isinstance(value, bool) else as_typed(str(value))

        columns = [[cell(name, value) for value in frame[name].tolist()] for name in frame]
        return Sheet(list(map(str, frame.columns)), list(map(list, zip(*columns, strict=True))))

    @staticmethod
    def of_table(table: Table, frame: pd.DataFrame, model: ZeroShotRegressor) -> "Sheet":
        """The user's cells of the rows in `frame`, less the answers of an earlier command.

        The model's numbers get a decimal point, like the answers. Columns that only `frame` has follow.
        """
        by_number = dict(zip(table.row_numbers, table.rows, strict=True))
        rows = [list(map(as_typed, by_number[number])) for number in frame.index]
        values, header = Sheet.of_values(frame, model), list(table.columns)
        for at, name in enumerate(values.header):
            if not table.has(name):
                header.append(name)
                rows = [[*row, own[at]] for row, own in zip(rows, values.rows, strict=True)]
                continue
            place = table.columns.index(table.name_of(name))
            for row, own in zip(rows, values.rows, strict=True):
                is_kept = isinstance(row[place], Formatted) and "." not in str(row[place])
                if isinstance(own[at], int | float) and not is_kept and row[place] != str(own[at]):
                    row[place] = own[at]
        return Sheet(header, rows).without(_earlier_answers(header, output_names(model)))

    def with_predictions(
        self, model: ZeroShotRegressor, frame: pd.DataFrame, level: float, to_run: bool = False
    ) -> "Sheet":
        """With the predictions for `frame`. Settings `to_run` first get an empty column for each output."""
        answers = prediction_frame(model, frame, level)
        if not to_run:
            return self.beside(answers)
        names = output_names(model)
        given = {self.header[at] for name in names for at in positions_of(self.header, [name])}
        sheet = self.without(list(given - set(map(str, frame.columns))))
        return sheet.beside(pd.DataFrame("", frame.index, names)).beside(answers)

    def empty_columns(self) -> list[str]:
        return [name for at, name in enumerate(self.header) if all(row[at] == "" for row in self.rows)]

    def without(self, names: Sequence[str]) -> "Sheet":
        kept = [at for at, name in enumerate(self.header) if name not in names]
        return Sheet([self.header[at] for at in kept], [[row[at] for at in kept] for row in self.rows])

    def beside(self, frame: pd.DataFrame, ending: str = " predicted") -> "Sheet":
        """With these columns too. A name that is taken gains `ending`."""
        header = list(self.header)
        for name in frame.columns:
            while name.casefold() in map(str.casefold, header):
                name += ending
            header.append(name)
        more = frame.to_numpy(object).tolist()
        return Sheet(header, [[*row, *added] for row, added in zip(self.rows, more, strict=True)])

    def as_text(self) -> list[list[str]]:
        return [
            [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row] for row in self.rows
        ]


def runs_sheet(model: ZeroShotRegressor, rows: Sequence[int] | None = None) -> Sheet:
    """The model's runs, or these rows of `runs_`, each with its number and its round."""
    places = np.arange(len(model.runs_)) if rows is None else np.array(rows, dtype=int)
    runs = model.runs_.rename(columns=dict(zip(model.output_names_, output_names(model), strict=True)))
    numbers = pd.DataFrame({"run": model.run_numbers_[places], "round": np.asarray(model.rounds_)[places]})
    sheet = Sheet.of_values(runs.iloc[places], model).beside(numbers, " number")
    return Sheet(sheet.header[-2:] + sheet.header[:-2], [row[-2:] + row[:-2] for row in sheet.rows])


def _earlier_answers(header: list[str], outputs: list[str]) -> list[str]:
    """A `depth low` may be the user's own limit, so it counts only in a table that has our flag too."""
    if not any(name.endswith(EXTRAPOLATED) for name in header):
        return []
    names = [EXTRAPOLATED, NEW_TASK, *(output + end for output in outputs for end in ANSWER_ENDINGS)]
    return names + [name for name, after in pairwise(header) if after == f"{name} low"]
