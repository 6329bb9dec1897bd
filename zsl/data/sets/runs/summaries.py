"""Finding the rows that sum up other rows, such as `Total` and `Average`, and are no runs."""

import re
import warnings
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pandas as pd

from zsl.data.formats.numbers import readings, split_unit
from zsl.data.formats.tables import Table
from zsl.data.formats.workbooks import Cell
from zsl.errors import AmbiguousInputError, DataWarning, listed

_TOTAL = r"(sub-?)?totals?|sum|summe|gesamt\w*|somme|suma|totale|totaal|合计|合計|总计|σ"
_STATISTIC = (
    r"means?|averages?|avg|median|min(imum)?|max(imum)?|count|summary|"
    r"standardabweichung|sd|sem|st(an)?d(ard)?\.? ?(dev\w*)?|stdev|variance|"
    r"range|cv|%?rsd|overall|mittelwert|moyenne|media|média|promedio|gemiddelde|平均值?"
)
_WHOLE_CELL = r"n|se|s\.[de]\.(m\.)?|\d+ ?% ?ci|target|specs?|specification|[lu]sl"
_LABEL = re.compile(rf"(.{{0,30}} )?({_TOTAL}|{_STATISTIC})\b.{{0,20}}|{_WHOLE_CELL}", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|avg|mittelwert|moyenne|promedio|gemiddelde)\W*", re.IGNORECASE)
_STATISTICS = ["sum", "mean", "median", "min", "max", "std", "count"]
_TITLE = re.compile(r"\b(means?|averages?|summary|totals)\b", re.IGNORECASE)
GROUPS_TRIED = 20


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
        same_column = {at for (other, _), own in labelled.items() if other == column for at in own}
        # Beside Y, an N is a level, and a steady output would make its runs look like the others' mean.
        is_level = len(rows) > 1 and signs.has_levels(column, same_column)
        if all(signs.beside_label(at, column, str(label), found, is_level) for at in rows) or (
            len(rows) > 1 and signs.close_groups(rows, column, same_column, found, is_level)
        ):
            found.update(rows)
    if outputs:
        found |= signs.closing_rows(found)
    found |= signs.closing_block(found)
    if (title := signs.title_of_more_rows(found)) is not None:
        raise AmbiguousInputError(
            f"{table.place(title)} may be the title of a second table. Move that table to another file or, "
            "if the rows below are runs, delete this row."
        )
    if found:
        rows_named = listed((table.row_numbers[at] for at in sorted(found)), 10).replace("'", "")
        message = f"{table.path}: left out as a summary of other rows: row {rows_named}."
        warnings.warn(message, DataWarning, stacklevel=2)
    return table.subset(at for at in range(len(table)) if at not in found)


class _Signs:
    def __init__(self, table: Table, numbers: pd.DataFrame, outputs: list[int]) -> None:
        self.table, self.numbers, self.outputs = table, numbers, outputs
        self.empty = pd.DataFrame(table.rows, dtype=object).eq("").drop(columns=outputs)

    def beside_label(self, at: int, column: int, label: str, summaries: set[int], exact: bool) -> bool:
        """Whether the row with this label shows a second sign of being a summary."""
        row, others = self.table.rows[at], self.numbers.drop(index=list(summaries - {at}))
        leads = not any(cell != "" for cell in row[:column])
        is_total = bool(re.search(rf"\b({_TOTAL})\b", label, re.IGNORECASE))
        is_alone = sum(other[column] == label for other in self.table.rows) == 1
        among_numbers = column in self.numbers and column not in self.outputs and (is_total or is_alone)
        among_ids = re.fullmatch(_WHOLE_CELL, label, re.IGNORECASE) and _is_no_id(
            label, [other[column] for other in self.table.rows]
        )
        lacks_a_setting = (self.empty.loc[at] & (self.empty.mean() < 0.5)).any()
        closes = is_alone and all(_LABEL.fullmatch(str(other[column])) for other in self.table.rows[at:])
        if leads and (
            among_numbers
            or among_ids
            or lacks_a_setting
            or (closes and (is_total or _MEAN.fullmatch(label) or at - 1 in summaries))
        ):
            return True
        since = max((each for each in summaries if each < at), default=-1)
        groups = others.loc[: at - 1], others.loc[since + 1 : at - 1], others.loc[at + 1 :]
        return any(self._matches(at, group, _STATISTICS, exact) for group in groups)

    def has_levels(self, column: int, labelled: set[int]) -> bool:
        """Whether the column's other cells are words that repeat, or it has no others."""
        cells = [row[column] for at, row in enumerate(self.table.rows) if at not in labelled]
        words = [cell for cell in cells if cell != ""]
        return not cells or (column not in self.numbers and 0 < 2 * len(set(words)) <= len(words))

    def close_groups(
        self, rows: list[int], column: int, labelled: set[int], summaries: set[int], exact: bool
    ) -> bool:
        """Whether each of these rows sums up the group of runs above it, as after each triplicate."""
        rows = rows[:GROUPS_TRIED]
        if any(cell != "" for at in rows for cell in self.table.rows[at][:column]):  # a remark, and no label
            return False
        if all(at - 1 in summaries and self.table.rows[at - 1][column] != "" for at in rows):
            return True
        verdicts = []
        for at in rows:
            end = max(set(range(at)) - labelled, default=-1)
            group = self.numbers.loc[max((each for each in labelled if each < end), default=-1) + 1 : end]
            repeated = group.columns[(group == self.numbers.loc[at]).all()].difference(self.outputs)
            verdicts.append(self._matches(at, group.drop(columns=repeated), _STATISTICS, exact))
        # A run may have been corrected since its group's mean was typed.
        return sum(verdicts) > max(1, len(rows) / 2)

    def title_of_more_rows(self, summaries: set[int]) -> int | None:
        """A row between runs that holds nothing but words such as `Averages by temperature`."""
        runs = self.numbers.drop(index=list(summaries)).reindex(columns=self.outputs).dropna(how="all").index
        for at in sorted(summaries):
            cells = [str(cell) for cell in self.table.rows[at] if cell != ""]
            is_title = len(cells) == 1 and _TITLE.search(cells[0])
            if is_title and len(runs) and runs[0] < at < runs[-1]:
                return at
        return None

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
        """The last rows, from a summary on, that have a label such as `25%` among numbers or ids."""
        rows, block = self.table.rows, set[int]()
        for column in {next(at for at, cell in enumerate(rows[row]) if cell != "") for row in summaries}:
            cells, start = [row[column] for row in rows], len(rows)
            is_own = _is_own_label if column in self.numbers else _is_no_id
            while start and is_own(cells[start - 1], cells):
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

    def _matches(self, at: int, group: pd.DataFrame, statistics: list[str], exact: bool = False) -> bool:
        """Whether the row's numbers are one statistic of the group, as far as their digits go.

        `exact` allows no more than rounding, and no match that a further run like the group's would give.
        """
        own = self.numbers.loc[at, group.columns].dropna()
        if len(group) < 2 or own.empty:
            return False
        if exact and (group[own.index] == own).all(axis=1).any():
            return False
        allowed = np.minimum(_rounding(own), 0.1 * own.abs()) + (1e-9 if exact else 0.005) * own.abs()
        return bool(((group[own.index].agg(statistics) - own).abs() <= allowed).all(axis=1).any())


def _rounding(values: pd.Series) -> pd.Series:
    return values.map(lambda value: 0.51 * 10.0 ** -len(f"{value:.10g}".partition(".")[2]))


def _is_own_label(cell: Cell, column: list[Cell]) -> bool:
    """Whether it is text that no other row has, and no number like theirs."""
    if not isinstance(cell, str) or not cell or column.count(cell) > 1:
        return False
    number, unit = split_unit(cell)
    return not readings(number) or unit != split_unit(str(column[0]))[1]


def _is_no_id(cell: Cell, column: list[Cell]) -> bool:
    """Whether most of the column are ids of one form, such as `S1` and `S2`, and this is of another."""
    forms = Counter(re.sub(r"\d+", "0", str(each)) for each in column)
    [(usual, count)] = forms.most_common(1)
    return (
        "0" in usual and count > len(column) / 2 and cell != "" and forms[re.sub(r"\d+", "0", str(cell))] == 1
    )


def _rough_number(cell: Cell) -> float:
    return next(iter(readings(split_unit(cell)[0]).values()), np.nan) if isinstance(cell, str) else cell
