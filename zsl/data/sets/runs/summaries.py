"""Finding the rows that sum up other rows, such as `Total` and `Average`, and are no runs."""

import re
import warnings
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from zsl.data.formats.numbers import readings, split_unit
from zsl.data.formats.tables import Table
from zsl.data.formats.workbooks import Cell
from zsl.errors import DataWarning, listed

_TOTAL = r"(sub-?)?totals?|sum|summe|gesamt\w*|somme|suma|totale|totaal|合计|合計|总计|σ"
_STATISTIC = (
    r"mean|average|avg|median|min(imum)?|max(imum)?|count|sd|sem|st(an)?d(ard)?\.? ?(dev\w*)?|stdev|variance|"
    r"overall|mittelwert|moyenne|media|média|promedio|gemiddelde|平均值?"
)
_LABEL = re.compile(rf"(.{{0,30}} )?({_TOTAL}|{_STATISTIC})\b.{{0,20}}", re.IGNORECASE)
_STATISTICS = ["sum", "mean", "median", "min", "max", "std", "count"]


def without_summaries(table: Table, outputs: list[str]) -> Table:
    """The table without its summary rows, which a warning names.

    A word such as `average` may be a category or a remark, so it marks a summary only where every row with
    it has a second sign. With no such word, only a last row of sums is one.
    """
    texts = {cell for row in table.rows for cell in row if isinstance(cell, str)}
    labels = set(filter(_LABEL.fullmatch, texts))
    if not labels and not outputs:
        return table
    labelled: dict[tuple[int, Cell], list[int]] = defaultdict(list)
    for at, row in enumerate(table.rows):
        for column, cell in enumerate(row):
            if cell in labels:
                labelled[column, cell].append(at)
    numbers = pd.DataFrame(table.rows, dtype=object).map(cache(_rough_number)).astype(float)
    numbers = numbers.loc[:, numbers.notna().mean() > 0.5]
    signs = _Signs(table, numbers, [table.columns.index(table.name_of(name)) for name in outputs])
    found: set[int] = set()
    for (column, label), rows in labelled.items():
        if all(signs.beside_label(at, column, str(label), found) for at in rows):
            found.update(rows)
    if not found and outputs and len(table) > 4 and signs.is_sum_of_the_rest():
        found.add(len(table) - 1)
    if found:
        rows_named = listed((table.row_numbers[at] for at in sorted(found)), 10).replace("'", "")
        message = f"{table.path}: left out as a summary of other rows: row {rows_named}."
        warnings.warn(message, DataWarning, stacklevel=2)
    return table.subset(at for at in range(len(table)) if at not in found)


class _Signs:
    def __init__(self, table: Table, numbers: pd.DataFrame, outputs: list[int]) -> None:
        self.table, self.numbers, self.outputs = table, numbers, outputs
        self.empty = pd.DataFrame(table.rows, dtype=object).eq("").drop(columns=outputs)

    def beside_label(self, at: int, column: int, label: str, summaries: set[int]) -> bool:
        """Whether the row with this label shows a second sign of being a summary."""
        row, others = self.table.rows[at], self.numbers.drop(index=list(summaries - {at}))
        leads = not any(cell != "" for cell in row[:column])
        is_total = bool(re.search(rf"\b({_TOTAL})\b", label, re.IGNORECASE))
        is_alone = sum(other[column] == label for other in self.table.rows) == 1
        among_numbers = column in self.numbers and column not in self.outputs and (is_total or is_alone)
        lacks_a_setting = (self.empty.loc[at] & (self.empty.mean() < 0.5)).any()
        if leads and (
            among_numbers or lacks_a_setting or (is_total and is_alone and at == len(self.table) - 1)
        ):
            return True
        since = max((each for each in summaries if each < at), default=-1)
        groups = others.loc[: at - 1], others.loc[since + 1 : at - 1], others.loc[at + 1 :]
        return any(self._matches(at, group, _STATISTICS) for group in groups)

    def is_sum_of_the_rest(self) -> bool:
        last = len(self.table) - 1
        measured = self.numbers.reindex(columns=self.outputs).loc[last].fillna(0)
        return bool(measured.any()) and self._matches(last, self.numbers.loc[: last - 1], ["sum"])

    def _matches(self, at: int, group: pd.DataFrame, statistics: list[str]) -> bool:
        own = self.numbers.loc[at].dropna()
        if len(group) < 2 or own.empty:
            return False
        return bool(np.isclose(group[own.index].agg(statistics), own, rtol=0.005).all(axis=1).any())


def _rough_number(cell: Cell) -> float:
    return next(iter(readings(split_unit(cell)[0]).values()), np.nan) if isinstance(cell, str) else cell
