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
    r"range|cv|%?rsd|overall|mittelwert|moyenne|media|média|promedio|gemiddelde|平均值?"
)
_LABEL = re.compile(rf"(.{{0,30}} )?({_TOTAL}|{_STATISTIC})\b.{{0,20}}", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|avg|mittelwert|moyenne|promedio|gemiddelde)\W*", re.IGNORECASE)
_STATISTICS = ["sum", "mean", "median", "min", "max", "std", "count"]


def without_summaries(table: Table, outputs: list[str]) -> Table:
    """The table without its summary rows, which a warning names.

    A word such as `average` may be a category or a remark, so it marks a summary only where every row with
    it has a second sign. With no such word, a summary is at the end, and its numbers show what it is.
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
    if outputs:
        found |= signs.closing_rows(found)
    found |= signs.closing_block(found)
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
        closes = is_alone and all(_LABEL.fullmatch(str(other[column])) for other in self.table.rows[at:])
        if leads and (
            among_numbers
            or lacks_a_setting
            or (closes and (is_total or _MEAN.fullmatch(label) or at - 1 in summaries))
        ):
            return True
        since = max((each for each in summaries if each < at), default=-1)
        groups = others.loc[: at - 1], others.loc[since + 1 : at - 1], others.loc[at + 1 :]
        return any(self._matches(at, group, _STATISTICS) for group in groups)

    def closing_rows(self, summaries: set[int]) -> set[int]:
        """The last rows, if they hold the others' sums or means, or a statistic and a cell out of place."""
        rest = self.numbers.drop(index=list(summaries))
        is_odd = self.empty.join(rest.drop(columns=self.outputs, errors="ignore").isna(), rsuffix=" number")
        is_odd = is_odd.loc[rest.index].astype(bool)
        for count in range(min(len(_STATISTICS), len(rest) - 4), 0, -1):
            runs, last = rest[:-count], rest.index[-count:]
            odd = is_odd.loc[last, ~is_odd[:-count].any()].any(axis=1)
            has_output = rest.reindex(index=last, columns=self.outputs).fillna(0).any(axis=1)
            if all(
                has_output[at]
                and (self._matches(at, runs, _STATISTICS if odd[at] else ["sum"]) or self._is_mean(at, runs))
                for at in last
            ):
                return set(last)
        return set()

    def closing_block(self, summaries: set[int]) -> set[int]:
        """The last rows, from a summary on, that have a label such as `25%` in a column of numbers."""
        rows, block = self.table.rows, set[int]()
        for column in {next(at for at, cell in enumerate(rows[row]) if cell != "") for row in summaries}:
            cells, start = [row[column] for row in rows], len(rows)
            while column in self.numbers and start and _is_own_label(cells[start - 1], cells):
                start -= 1
            block.update(range(min((at for at in summaries if at >= start), default=len(rows)), len(rows)))
        return block

    def _is_mean(self, at: int, runs: pd.DataFrame) -> bool:
        """Whether the row is their mean to more digits than a run at the centre of a design would be."""
        own = self.numbers.loc[at].dropna()
        rounding, outputs = _rounding(own), own.index.intersection(self.outputs)
        is_equal = ((runs[own.index].mean() - own).abs() <= rounding + 1e-9 * own.abs()).all()
        is_chance = (rounding[outputs] > 0.002 * runs[outputs].std()).all()
        return bool(is_equal and not is_chance)

    def _matches(self, at: int, group: pd.DataFrame, statistics: list[str]) -> bool:
        """Whether the row's numbers are one statistic of the group, as far as their digits go."""
        own = self.numbers.loc[at].dropna()
        if len(group) < 2 or own.empty:
            return False
        rounding = _rounding(own)
        misses = (group[own.index].agg(statistics) - own).abs()
        return bool((misses <= np.minimum(rounding, 0.1 * own.abs()) + 0.005 * own.abs()).all(axis=1).any())


def _rounding(values: pd.Series) -> pd.Series:
    return values.map(lambda value: 0.51 * 10.0 ** -len(f"{value:.10g}".partition(".")[2]))


def _is_own_label(cell: Cell, column: list[Cell]) -> bool:
    """Whether it is text that no other row has, and no number like theirs."""
    if not isinstance(cell, str) or not cell or column.count(cell) > 1:
        return False
    number, unit = split_unit(cell)
    return not readings(number) or unit != split_unit(str(column[0]))[1]


def _rough_number(cell: Cell) -> float:
    return next(iter(readings(split_unit(cell)[0]).values()), np.nan) if isinstance(cell, str) else cell
