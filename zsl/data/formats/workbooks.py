"""Reading the visible sheets of an Excel workbook, and writing one sheet."""

import datetime
import re
import warnings
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from zsl.data.formats.sizes import require_room, unpacked_size
from zsl.errors import UnreadableFileError, ZslError

Cell = str | float  # a float is a number that the file stored as one
Rows = dict[int, list[Cell]]  # by the row's number, as a spreadsheet counts
_Cells = dict[int, dict[int, Cell]]  # the filled ones, by row and column

UNCOMPUTED = "a formula with no stored value"
SEVERAL = "a list in place of one value"
_EXCEL_ERRORS = "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"
ERROR_CELLS = frozenset([UNCOMPUTED, SEVERAL, *_EXCEL_ERRORS])


class Formatted(str):
    """The text of a truth value, date or number, which goes back into a workbook as that value."""

    value: object
    number_format: str | None

    def __new__(cls, text: str, value: object = None, number_format: str | None = None) -> "Formatted":
        cell = super().__new__(cls, text)
        cell.value, cell.number_format = value, number_format
        return cell


def as_cell(value: object, number_format: str | None = None) -> Cell:
    """A stored value as a number, or as the text that it has when the table is saved as CSV."""
    if isinstance(value, list | dict):
        is_single = isinstance(value, list) and len(value) <= 1
        return as_cell(next(iter(value), None)) if is_single else SEVERAL
    if isinstance(value, bool):
        return Formatted(str(value).upper(), value)
    if isinstance(value, int | float):
        if number_format and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):  # a quoted % scales nothing
            return Formatted(f"{100 * value:.13g}%", value, number_format)
        # A float would round a long id.
        return str(value) if isinstance(value, int) and abs(value) >= 10**15 else float(value)
    if isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None):
        return Formatted(str(value).removesuffix(" 00:00:00"), value, number_format)
    return "" if value is None else str(value).strip()


def read_sheets(path: Path) -> dict[str, Rows]:
    """The filled rows and columns of each visible sheet."""
    try:
        require_room(path, unpacked_size(path), copies=10)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and validation rules, which are not read
            sheets = _read_cells(path)
        return {name: _rows(path, name, cells) for name, cells in sheets.items()}
    except ZslError:
        raise
    except Exception as error:  # a damaged workbook fails in the zip, XML or spreadsheet layer
        raise UnreadableFileError(
            f"{path} is cut short, locked or not an Excel workbook. Save it again as .xlsx."
        ) from error


def is_one_sheet(path: Path) -> bool:
    """Whether the workbook has no second sheet, visible or not."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        return len(CalamineWorkbook.from_filelike(file).sheet_names) == 1


def write_sheet(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a workbook of one sheet, in which no text is a formula."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell_of(value: object) -> object:
        if isinstance(value, Formatted):
            cell = WriteOnlyCell(sheet, value.value)
            cell.number_format = value.number_format or cell.number_format
            return cell
        if isinstance(value, str) and value:
            cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
            cell.data_type = "s"
            return cell
        return None if value == "" else value

    for at, row in enumerate(rows):
        if at == 0:  # a date in a narrow column shows as ####
            for column, name in enumerate(row, start=1):
                letter = openpyxl.utils.get_column_letter(column)
                sheet.column_dimensions[letter].width = max(12, len(str(name)) + 2)
        sheet.append([cell_of(value) for value in row])
    book.save(path)


def _read_cells(path: Path) -> dict[str, _Cells]:
    """openpyxl reads the cells, as calamine gives errors as empty cells and drops percent formats."""
    sheets: dict[str, _Cells] = defaultdict(lambda: defaultdict(dict))
    valueless = set()
    for name, cell in _stored_cells(path, data_only=True):
        if (value := as_cell(cell.value, cell.number_format)) != "":
            sheets[name][cell.row][cell.column] = value
        elif cell.value is None and cell.data_type != "str":  # "str" is a formula that gave the empty text
            valueless.add((name, cell.row, cell.column))
    for name, cell in _stored_cells(path, data_only=False) if valueless else ():
        if cell.data_type == "f" and (name, cell.row, cell.column) in valueless:
            sheets[name][cell.row][cell.column] = UNCOMPUTED
    return sheets


def _stored_cells(path: Path, data_only: bool) -> Iterator[tuple[str, Any]]:
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    with (
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)) as book,
    ):
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # the stated size may be wrong, or huge
            for row in sheet.iter_rows():
                yield from ((sheet.title, cell) for cell in row if cell is not EMPTY_CELL)


def _rows(path: Path, name: str, cells: _Cells) -> Rows:
    from python_calamine import CalamineWorkbook

    numbers, columns = sorted(cells), sorted({column for row in cells.values() for column in row})
    # calamine holds every cell up to the furthest. It is here because openpyxl streams no merged ranges.
    require_room(path, 32 * (numbers[-1] - numbers[0] + 1) * (columns[-1] - columns[0] + 1), copies=1)
    with path.open("rb") as file:
        merged = CalamineWorkbook.from_filelike(file).get_sheet_by_name(name).merged_cell_ranges
    for (top, left), (bottom, _) in merged or ():  # a cell merged downwards belongs to each of its rows
        for number in numbers[bisect_left(numbers, top + 1) : bisect_right(numbers, bottom + 1)]:
            cells[number][left + 1] = cells.get(top + 1, {}).get(left + 1, "")
    return {number: [cells[number].get(column, "") for column in columns] for number in numbers}
