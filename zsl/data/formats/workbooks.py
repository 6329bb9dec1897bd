"""The visible sheets of an Excel workbook, as their filled rows and columns alone."""

import warnings
from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from zsl.data.formats.sizes import require_room, unpacked_size
from zsl.errors import ZslError

Cell = str | float  # a float is a number that the file stored as one
Rows = dict[int, list[Cell]]  # by the row's number, as a spreadsheet counts

UNCOMPUTED = "a formula with no stored value"
SEVERAL = "a list in place of one value"
_EXCEL_ERRORS = "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"
ERROR_CELLS = frozenset([UNCOMPUTED, SEVERAL, *_EXCEL_ERRORS])


def read_sheets(path: Path) -> dict[str, Rows]:
    import openpyxl

    try:
        require_room(path, unpacked_size(path), copies=10)
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")  # about styles and validation rules, which are not read
            with closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as book:
                visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                return {sheet.title: _rows(path, *_cells(book, sheet)) for sheet in visible}
    except ZslError:
        raise
    except Exception as error:  # a damaged workbook fails in the zip, XML or spreadsheet layer
        raise ZslError(
            f"{path} is cut short, locked or not an Excel workbook. Save it again as .xlsx."
        ) from error


def _cells(book: Any, sheet: Any) -> tuple[dict[int, dict[int, Cell]], list[Any]]:
    """The filled cells by row and column, and the merged ranges.

    openpyxl's worksheets make an object for each empty cell up to the furthest, so its parser is used bare.
    """
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            # A formula whose result is the empty text has the type "str".
            if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
                cell["value"] = UNCOMPUTED
            return cell

    cells: dict[int, dict[int, Cell]] = defaultdict(dict)
    with sheet._get_source() as source:
        parser = Parser(source, sheet._shared_strings, True, book.epoch, book._date_formats)
        for _, row in parser.parse():
            for cell in row:
                if (value := as_cell(cell["value"])) != "":
                    cells[cell["row"]][cell["column"]] = value
    return cells, parser.merged_cells.mergeCell if parser.merged_cells else []


def _rows(path: Path, cells: dict[int, dict[int, Cell]], merged: list[Any]) -> Rows:
    numbers, columns = sorted(cells), sorted({column for row in cells.values() for column in row})
    require_room(path, 8 * len(numbers) * len(columns))
    for area in merged:  # a cell merged downwards belongs to each of its rows
        for number in numbers[bisect_left(numbers, area.min_row) : bisect_right(numbers, area.max_row)]:
            cells[number][area.min_col] = cells.get(area.min_row, {}).get(area.min_col, "")
    return {number: [cells[number].get(column, "") for column in columns] for number in numbers}


def as_cell(value: object) -> Cell:
    if isinstance(value, list | dict):
        return as_cell(value[0]) if isinstance(value, list) and len(value) == 1 else SEVERAL
    if isinstance(value, int | float):
        # A float would round a long id.
        return str(value) if isinstance(value, int) and abs(value) >= 10**15 else float(value)
    return "" if value is None else str(value).strip()
