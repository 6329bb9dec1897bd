"""Users' tables: the one reader, and a writer whose output is safe to open in a spreadsheet."""

# The csv module and openpyxl parse the files. Finding the header and the decimal mark is ours, because
# pandas.read_csv misses a title or a repeated header, and takes "0,5" for 5.

import csv
import io
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.formats.delimited import require_closed_quotes, split_lines, write_lines
from zsl.data.formats.numbers import (
    YES_NO,
    plain_numbers,
    proofs,
    readings,
    signs_of_grouping,
    split_unit,
    split_units,
)
from zsl.data.formats.records import ARROW_SUFFIXES, JSON_LINES, arrow_columns, json_lines, read_json
from zsl.data.formats.sizes import require_room
from zsl.data.formats.texts import read_text, require_small_file
from zsl.data.formats.workbooks import ERROR_CELLS, Cell, Formatted, Rows, as_cell, read_sheets, write_sheet
from zsl.data.names import column_key, positions_of, tidy
from zsl.errors import AmbiguousInputError, DataError, UnknownNameError, UnreadableFileError, listed
from zsl.files import atomic_write, naming_write_faults

Column = str | tuple[str, ...]  # a name, or several that mean the same, the preferred one first

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Table:
    """A header and the rows below it, whose cells are read as text or as numbers on request."""

    path: Path
    columns: list[str]  # as the file spells them; "" for one without a name
    rows: list[list[Cell]]
    row_numbers: list[int]  # as a spreadsheet counts them
    usual_decimal: str  # how to read `1,234` or `1.234` when no other cell tells; "" if nothing does
    decimal: str = ""  # the decimal mark, where the user has said which it is

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, column: Column) -> bool:
        return bool(_positions(self.columns, column))

    def name_of(self, column: Column) -> str:
        return self.columns[self._position(column)]

    def place(self, row: int) -> str:
        """The file and row of `rows[row]`, for a message."""
        return f"{self.path}, row {self.row_numbers[row]}"

    def subset(self, rows: Iterable[int]) -> "Table":
        kept = list(rows)
        return replace(
            self, rows=[self.rows[at] for at in kept], row_numbers=[self.row_numbers[at] for at in kept]
        )

    def cells(self, column: Column) -> list[str]:
        """The column as text, with any error such as `#N/A` left in."""
        at = self._position(column)
        return [_text(row[at]) for row in self.rows]

    def texts(self, column: Column) -> list[str]:
        self.require_values([column])
        return self.cells(column)

    def numbers(self, columns: Sequence[Column]) -> np.ndarray:
        """Finite float64 values, of shape (rows, columns). `10%` is 0.1."""
        self.require_values(columns)
        found = (self._quantities(self._position(column)) for column in columns)
        values = [np.array(numbers) / (100 if unit == "%" else 1) for numbers, unit in found]
        return np.array(values, dtype=np.float64).reshape(len(columns), len(self)).T

    def quantities(self, column: Column) -> tuple[list[float], str]:
        """The column's numbers as they are written, and the one unit that they have, or ""."""
        self.require_values([column])
        return self._quantities(self._position(column))

    def require_values(self, columns: Sequence[Column]) -> None:
        """Name each cell of these columns that holds a spreadsheet's error, or a formula never computed."""
        positions = [self._position(column) for column in columns]
        faults = [
            f"row {number}, column {self.columns[at]!r}: {row[at]}"
            for number, row in zip(self.row_numbers, self.rows, strict=True)
            for at in positions
            if row[at] in ERROR_CELLS
        ]
        if faults:
            rest = f"; and {len(faults) - 10} more" if len(faults) > 10 else ""
            raise DataError(
                f"{self.path}, {'; '.join(faults[:10])}{rest}. Write one value in each, "
                "or let the spreadsheet compute its formulas and save it again."
            )

    def _position(self, column: Column) -> int:
        positions = _positions(self.columns, column)
        if not positions:
            raise _no_column(self.path, [column], self.columns)
        if len(positions) > 1:
            raise DataError(
                f"{self.path} has two columns named {self.columns[positions[0]]!r}. Rename or remove one."
            )
        return positions[0]

    def _quantities(self, at: int) -> tuple[list[float], str]:
        cells = [row[at] for row in self.rows]
        if (plain := plain_numbers(cells)) is not None:
            return plain, ""
        truths = YES_NO | {"1": 1.0, "0": 0.0}
        if all(_text(cell).casefold() in truths for cell in cells):
            return [truths[_text(cell).casefold()] for cell in cells], ""
        split = _without_units(cells)
        unit = Counter(split[cell][1] for cell in cells if cell not in ("0", 0.0)).most_common(1)[0][0]
        texts = [number for number, _ in split.values() if isinstance(number, str)]
        marks = {mark: self._decimal_mark(mark, texts) for mark in ".,"}
        values = {}
        for row, cell in enumerate(cells):
            if cell not in values:
                number, own_unit = split[cell]
                where = f"{self.place(row)}, column {self.columns[at]!r}"
                values[cell] = _number(number, marks, where)
                if own_unit != unit and (own_unit or values[cell] != 0):
                    usual = f"are in {unit!r}" if unit else "have no unit"
                    raise DataError(
                        f"{where}: the cell is {_text(cell)!r}, but most {usual}. Write them alike."
                    )
        return [values[cell] for cell in cells], unit

    def _decimal_mark(self, mark: str, column: list[str]) -> str:
        """The decimal mark of a cell like `1,234`, as its column or else the table proves; "" if unclear."""
        if self.decimal or not any(text[-4:-3] == mark for text in column):
            return self.decimal
        if (proven := _proven_decimal(mark, proofs(column))) is not None:
            return proven
        proven = _proven_decimal(mark, self._proofs)
        if proven is None:
            return mark if mark == self.usual_decimal and not signs_of_grouping(column) else ""
        return "" if proven == mark and signs_of_grouping(column) == 2 else proven

    @cached_property
    def _proofs(self) -> set[tuple[str, str]]:
        texts = {cell for row in self.rows for cell in row if type(cell) is str}
        return proofs(split_unit(text)[0] for text in texts)


def read_table(
    path: str | os.PathLike[str], columns: Sequence[Column], optional: Sequence[Column] = ()
) -> Table:
    """The table whose header has `columns`, and perhaps `optional`, in any case and spacing.

    The header also tells the separator or the sheet. What stands above it is skipped, and so are empty rows.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises for a name such as `~draft`)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise UnreadableFileError(
            f"{path}: zsl does not read {path.suffix} files. Save it as .xlsx or as CSV."
        )
    require_small_file(path)
    if suffix in WORKBOOK_SUFFIXES:
        return _workbook_table(path, columns, optional)
    if suffix in (*ARROW_SUFFIXES, *JSON_LINES, ".json"):
        table = table_of(path, arrow_columns(path) if suffix in ARROW_SUFFIXES else _json_columns(path))
        if missing := [column for column in columns if not table.has(column)]:
            raise _no_column(path, missing, table.columns)
        return table
    require_room(path, path.stat().st_size, copies=10)
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # an article can pass the default
    # A table of one column fits any separator, so the one that can be a decimal mark comes last.
    lines = [*io.StringIO(text), "\n", "\n"]  # so that an unclosed quotation mark always spans lines
    starts = {mark: dict(islice(split_lines(lines, mark), _HEADER_WITHIN)) for mark in "\t;|,"}
    separator, header = _find_header(path, starts, columns, optional)
    require_closed_quotes(path, lines, separator)
    rows = dict(split_lines(lines, separator))
    if len(rows[header]) == 1:  # no separator, so no sign of where the file was made
        return _table(path, rows, header, usual_decimal=".")
    return _table(path, rows, header, usual_decimal={",": ".", ";": ","}.get(separator, ""))


def table_of(path: Path, columns: Mapping[str, Sequence[object]]) -> Table:
    """The table of a file that has records in place of a header and rows."""
    if not (rows := [list(map(as_cell, row)) for row in zip(*columns.values(), strict=True)]):
        raise UnreadableFileError(f"{path} has no records. Add the data to it.")
    return Table(path, list(map(tidy, columns)), rows, list(range(1, len(rows) + 1)), usual_decimal=".")


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write a whole file or none: a workbook if the name ends in .xlsx, and otherwise CSV."""
    write = write_sheet if Path(path).suffix.lower() == ".xlsx" else write_lines
    with naming_write_faults(Path(path)), atomic_write(path) as partial:
        write(partial, chain([header], rows))


write_csv = write_table


def _without_units(cells: list[Cell]) -> dict[Cell, tuple[Cell, str]]:
    texts = split_units(cell for cell in cells if isinstance(cell, str))
    return {cell: (cell, "") for cell in cells} | {
        cell: (float(number) if unit == "%" and isinstance(cell, Formatted) else number, unit)
        for cell, (number, unit) in texts.items()
    }


def _proven_decimal(mark: str, proven: set[tuple[str, str]]) -> str | None:
    """None if `proven` says nothing, and "" if it leaves the meaning of `mark` open."""
    if decimals := {decimal for known, decimal in proven if known == mark}:
        return decimals.pop() if len(decimals) == 1 else ""
    return "" if any(known == decimal for known, decimal in proven) else None


def _number(cell: Cell, decimal_marks: Mapping[str, str], where: str) -> float:
    found = readings(cell) if isinstance(cell, str) else {".": cell}
    if isinstance(cell, str) and len(set(found.values())) == 2:
        if decimal := decimal_marks.get(cell[-4]):
            return found[decimal]
        raise AmbiguousInputError(
            f"{where}: {cell!r} could be {cell[:-4]}{cell[-3:]} or {cell[:-4]}.{cell[-3:]}. Which is it? "
            "Save the numbers without thousands separators, or with a fourth decimal."
        )
    if not math.isfinite(value := next(iter(found.values()), math.nan)):
        fault = "the cell is empty" if cell == "" else f"{str(cell)[:40]!r} is not a finite number"
        raise DataError(f"{where}: {fault}. Write a plain number there, or remove the row.")
    return value


def _workbook_table(path: Path, columns: Sequence[Column], optional: Sequence[Column]) -> Table:
    sheets = read_sheets(path)
    sheet, header = _find_header(path, sheets, columns, optional)
    found = [column for column in (*columns, *optional) if _positions(sheets[sheet][header], column)]
    twins = [
        name
        for name, rows in sheets.items()
        if any(_count(row, found) == len(found) for row in islice(rows.values(), _HEADER_WITHIN))
    ]
    if len(twins) > 1:
        raise AmbiguousInputError(
            f"{path}: the sheets {listed(twins)} all have these columns. Keep one, or hide the rest."
        )
    return _table(path, sheets[sheet], header, usual_decimal=".")


def _json_columns(path: Path) -> dict[str, list[Any]]:
    lines = path.suffix.lower() in JSON_LINES
    records = [record for _, record in json_lines(path)] if lines else read_json(path)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise UnreadableFileError(
            f"{path} is no table. It must hold records, each with a key for every column."
        )
    keys = dict.fromkeys(key for record in records for key in record)
    require_room(path, 8 * len(keys) * len(records))
    return {key: [record.get(key) for record in records] for key in keys}


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _positions(header: Sequence[Cell], column: Column) -> list[int]:
    return positions_of(header, [column] if isinstance(column, str) else column)


def _count(row: list[Cell], columns: Sequence[Column]) -> int:
    """How many of `columns` the row names."""
    keys = {column_key(cell) for cell in row if len(_text(cell)) < 1000}
    spellings = ([column] if isinstance(column, str) else column for column in columns)
    return sum(not keys.isdisjoint(map(column_key, names)) for names in spellings)


def _find_header(
    path: Path, readings: dict[str, Rows], columns: Sequence[Column], optional: Sequence[Column]
) -> tuple[str, int]:
    """The reading and row with most of `columns`, and of those the widest: a title may name one."""
    candidates = [
        (key, at)
        for key, rows in readings.items()
        for at, row in islice(rows.items(), _HEADER_WITHIN)
        if any(row)
    ]
    if not candidates:
        raise UnreadableFileError(f"{path} is empty. It needs a header, and rows below it.")

    def merit(candidate: tuple[str, int]) -> tuple[int, ...]:
        row = readings[candidate[0]][candidate[1]]
        found = _count(row, [*columns, *optional])
        width = sum(cell != "" for cell in row)
        return found, *((width, 0) if found else (min(width, 2), -candidate[1]))

    key, at = max(candidates, key=merit)
    header = readings[key][at]
    if missing := [column for column in columns if not _positions(header, column)]:
        raise _no_column(path, missing, header)
    return key, at


def _no_column(path: Path, missing: Sequence[Column], header: Sequence[Cell]) -> UnknownNameError:
    wanted = listed(column if isinstance(column, str) else column[0] for column in missing)
    present = listed((str(cell)[:40] for cell in header if cell != ""), most=20)
    return UnknownNameError(
        f"{path} has no column {wanted}. Its header seems to be {present}: correct the name."
    )


def _table(path: Path, rows: Rows, header_at: int, usual_decimal: str) -> Table:
    header = rows[header_at]
    width = max(at for at, cell in enumerate(header) if cell != "") + 1
    require_room(path, 8 * len(header) * len(rows), copies=1)
    kept, numbers = [], []
    for number, row in ((number, row) for number, row in rows.items() if number > header_at):
        if len(row) > len(header) and any(cell != "" for cell in row[width:]):
            raise UnreadableFileError(
                f"{path}, row {number}: there are more cells than the header's {width}. "
                "Put quotes round each text or number that has the separator in it."
            )
        # Joined files repeat their header, and a table pasted from Markdown ends with a fence.
        if row != header and any(cell not in ("", "```") for cell in row):
            kept.append((row + [""] * len(header))[: len(header)])
            numbers.append(number)
    if not kept:
        raise UnreadableFileError(f"{path} has a header and no rows. Add the data below it.")
    names = [tidy(_text(cell)) for cell in header]
    return Table(path, names, kept, numbers, usual_decimal)
