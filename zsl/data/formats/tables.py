"""Users' CSV and Excel tables: the one reader, and a writer whose output is safe to open in a spreadsheet."""

# The csv module and openpyxl parse the files. Finding the header and the decimal mark is ours, because
# pandas.read_csv reads 11 of our 18 test forms, and takes "0,5" for 5.

import codecs
import csv
import io
import math
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from zsl.data.formats.numbers import proofs, readings
from zsl.data.names import name_key, tidy
from zsl.errors import ZslError, listed
from zsl.files import atomic_write

Cell = str | float  # a float is a number that Excel stored as one
Column = str | tuple[str, ...]  # a name, or several that mean the same, the preferred one first

MAX_FILE_BYTES = 1_000_000_000
_HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]  # as the file spells them; "" for one without a name
    rows: list[list[Cell]]
    row_numbers: list[int]  # as a spreadsheet counts them
    usual_decimal: str  # how to read `1,234` or `1.234` when no other cell tells

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, column: Column) -> bool:
        return bool(_positions(self.columns, column))

    def name_of(self, column: Column) -> str:
        return self.columns[self._position(column)]

    def place(self, row: int) -> str:
        """For a message about `rows[row]`."""
        return f"{self.path}, row {self.row_numbers[row]}"

    def texts(self, column: Column) -> list[str]:
        at = self._position(column)
        return [row[at] if isinstance(row[at], str) else f"{row[at]:.15g}" for row in self.rows]  # type: ignore[misc]

    def numbers(self, columns: Sequence[Column]) -> np.ndarray:
        """Finite float64 values, of shape (rows, columns)."""
        values = [self._column_numbers(self._position(column)) for column in columns]
        return np.array(values, dtype=np.float64).reshape(len(columns), len(self)).T

    def _position(self, column: Column) -> int:
        positions = _positions(self.columns, column)
        if not positions:
            raise _no_column(self.path, [column], self.columns)
        if len(positions) > 1:
            raise ZslError(
                f"{self.path} has two columns named {self.columns[positions[0]]!r}. Rename or remove one."
            )
        return positions[0]

    def _column_numbers(self, at: int) -> list[float]:
        cells = [row[at] for row in self.rows]
        proven = proofs(cell for cell in cells if isinstance(cell, str))
        return [self._number(row, at, proven) for row in range(len(self))]

    def _number(self, row: int, at: int, proven: set[tuple[str, str]]) -> float:
        cell = self.rows[row][at]
        found = readings(cell) if isinstance(cell, str) else {".": cell}
        value = next(iter(found.values()), math.nan)
        fault = "the cell is empty" if cell == "" else f"{str(cell)[:40]!r} is not a finite number"
        advice = "Write a plain number there, or remove the row"
        if isinstance(cell, str) and len(set(found.values())) == 2:
            value = found.get(self._decimal_mark(cell[-4], proven), math.nan)
            fault = f"{cell!r} could be {cell[:-4]}{cell[-3:]} or {cell[:-4]}.{cell[-3:]}"
            advice = "Save the numbers without thousands separators, or with a fourth decimal"
        if not math.isfinite(value):
            raise ZslError(f"{self.place(row)}, column {self.columns[at]!r}: {fault}. {advice}.")
        return value

    def _decimal_mark(self, mark: str, in_column: set[tuple[str, str]]) -> str:
        """For a cell like `1,234`: what its column proves, or else the table; "" if that is unclear."""
        for proven in (in_column, self._proofs):
            if decimals := {decimal for known, decimal in proven if known == mark}:
                return decimals.pop() if len(decimals) == 1 else ""
            if any(known == decimal for known, decimal in proven):
                return ""
        return mark if mark == self.usual_decimal else ""

    @cached_property
    def _proofs(self) -> set[tuple[str, str]]:
        return proofs(cell for row in self.rows for cell in row if isinstance(cell, str))


def read_table(
    path: str | os.PathLike[str], columns: Sequence[Column], optional: Sequence[Column] = ()
) -> Table:
    """The table whose header has `columns`, and perhaps `optional`, in any case and spacing.

    The header also tells the separator or the sheet. What stands above it is skipped, and so are empty rows.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ZslError(f"{path}: zsl does not read {path.suffix} files. Save it as .xlsx or as CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = _read_sheets(path)
        sheet, header = _find_header(path, sheets, columns, optional)
        found = [column for column in (*columns, *optional) if _positions(sheets[sheet][header], column)]
        twins = [
            name
            for name, rows in sheets.items()
            if any(_is_header(row, found) for row in rows[:_HEADER_WITHIN])
        ]
        if len(twins) > 1:
            raise ZslError(
                f"{path}: the sheets {listed(twins)} all have these columns. Keep one, or hide the rest."
            )
        return _table(path, sheets[sheet], header, usual_decimal=".")
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # an article can pass the default
    # A table of one column fits any separator, so the one that can be a decimal mark comes last.
    lines = [*io.StringIO(text), "\n", "\n"]  # so that an unclosed quotation mark always spans lines
    starts = {mark: list(islice(_split(lines, mark), _HEADER_WITHIN)) for mark in "\t;|,"}
    separator, header = _find_header(path, starts, columns, optional)
    _require_closed_quotes(path, lines, separator)
    rows = list(_split(lines, separator))
    return _table(path, rows, header, usual_decimal="," if separator == ";" else ".")


def read_text(path: Path) -> str:
    _require_file(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ZslError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error


def write_csv(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a whole file or none. Text that a spreadsheet would take for a formula gets a leading `'`."""
    with atomic_write(path) as partial:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows([_inert(cell) for cell in row] for row in chain([header], rows))
        # Excel needs the byte-order mark to read accents, and other programs are better off without it.
        with partial.open("rb") as lines:
            plain = all(line.isascii() for line in lines)
        if not plain:
            with atomic_write(partial) as marked, marked.open("wb") as copy, partial.open("rb") as lines:
                copy.writelines(chain([codecs.BOM_UTF8], lines))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _require_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise ZslError(f"There is no file at {path}: check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ZslError(f"{path} has more than {MAX_FILE_BYTES:,} bytes, the limit for a table or text file.")


def _split(lines: list[str], separator: str) -> Iterable[list[Cell]]:
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _require_closed_quotes(path: Path, lines: list[str], separator: str) -> None:
    """A stray quotation mark is harmless within a line. One that spans lines may have swallowed rows."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for number, _ in enumerate(reader, start=1):
        spanned, start = lines[start : reader.line_num], reader.line_num
        if len(spanned) > 1:
            unpadded = [re.sub(r'" +', '"', line) for line in spanned]
            try:
                list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise ZslError(
                    f"{path}, row {number}: a quotation mark is unclosed or misplaced. "
                    "Put the whole cell in quotes, and double each one inside it."
                ) from error


def _read_sheets(path: Path) -> dict[str, list[list[Cell]]]:
    import openpyxl

    _require_file(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and validation rules, which are not read
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except Exception as error:  # a damaged workbook fails in the zip, XML or spreadsheet layer
        raise ZslError(
            f"{path} is cut short, locked or not an Excel workbook. Save it again as .xlsx."
        ) from error
    sheets = {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        rows = [[_excel_cell(value) for value in row] for row in sheet.iter_rows(values_only=True)]
        for merged in sheet.merged_cells.ranges:  # a cell merged downwards belongs to each of its rows
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = rows
    return sheets


def _excel_cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return float(value)
    return "" if value is None else str(value).strip()


def _positions(header: Sequence[Cell], column: Column) -> list[int]:
    for name in [column] if isinstance(column, str) else column:
        exact = [at for at, cell in enumerate(header) if cell == name]  # `t` and `T` may be two columns
        if found := exact or [at for at, cell in enumerate(header) if name_key(cell) == name_key(name)]:
            return found
    return []


def _is_header(row: list[Cell], columns: Sequence[Column]) -> bool:
    return all(_positions(row, column) for column in columns)


def _find_header(
    path: Path, readings: dict[str, list[list[Cell]]], columns: Sequence[Column], optional: Sequence[Column]
) -> tuple[str, int]:
    """The reading and row with most of `columns`, and of those the widest: a title may name one."""
    candidates = [
        (key, at)
        for key, rows in readings.items()
        for at, row in enumerate(rows[:_HEADER_WITHIN])
        if any(row)
    ]
    if not candidates:
        raise ZslError(f"{path} is empty. It needs a header, and rows below it.")

    def merit(candidate: tuple[str, int]) -> tuple[int, int]:
        row = readings[candidate[0]][candidate[1]]
        found = sum(bool(_positions(row, column)) for column in (*columns, *optional))
        width = sum(cell != "" for cell in row)
        return found, width if found else min(width, 2) - candidate[1] / _HEADER_WITHIN  # type: ignore[return-value]

    key, at = max(candidates, key=merit)
    header = readings[key][at]
    if missing := [column for column in columns if not _positions(header, column)]:
        raise _no_column(path, missing, header)
    return key, at


def _no_column(path: Path, missing: Sequence[Column], header: Sequence[Cell]) -> ZslError:
    wanted = listed(column if isinstance(column, str) else column[0] for column in missing)
    present = listed((str(cell)[:40] for cell in header if cell != ""), most=20)
    return ZslError(f"{path} has no column {wanted}. Its header seems to be {present}: correct the name.")


def _table(path: Path, rows: list[list[Cell]], header_at: int, usual_decimal: str) -> Table:
    header = rows[header_at]
    width = max(at for at, cell in enumerate(header) if cell != "") + 1
    kept, numbers = [], []
    for number, row in enumerate(rows[header_at + 1 :], start=header_at + 2):
        if len(row) > len(header) and any(cell != "" for cell in row[width:]):
            raise ZslError(
                f"{path}, row {number}: there are more cells than the header's {width}. "
                "Put quotes round each text or number that has the separator in it."
            )
        if row != header and any(cell != "" for cell in row):  # joined files repeat their header
            kept.append((row + [""] * len(header))[: len(header)])
            numbers.append(number)
    if not kept:
        raise ZslError(f"{path} has a header and no rows. Add the data below it.")
    names = [tidy(cell if isinstance(cell, str) else f"{cell:.15g}") for cell in header]
    return Table(path, names, kept, numbers, usual_decimal)
