"""Reading and writing CSV files and their like."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from zsl.data.formats.workbooks import Cell, Formatted
from zsl.errors import UnreadableFileError
from zsl.files import atomic_write


def split_lines(lines: list[str], separator: str) -> Iterable[tuple[int, list[Cell]]]:
    """Each row's number and cells, without the `'` that `write_lines` puts before some."""
    for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1):
        yield (
            number,
            [(cell[1:] if cell[:1] == "'" and _is_formula(cell[1:]) else cell).strip() for cell in row],
        )


def require_closed_quotes(path: Path, lines: list[str], separator: str) -> None:
    """Refuse a stray quotation mark that spans lines, as it may have swallowed rows."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for number, _ in enumerate(reader, start=1):
        spanned, start = lines[start : reader.line_num], reader.line_num
        if len(spanned) > 1:
            unpadded = [re.sub(r'" +', '"', line) for line in spanned]
            try:
                list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise UnreadableFileError(
                    f"{path}, row {number}: a quotation mark is unclosed or misplaced. "
                    "Put the whole cell in quotes, and double each one inside it."
                ) from error


def write_lines(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file in which no text is a formula."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([_guarded(cell) for cell in row] for row in rows)
    # Excel needs the byte-order mark to read accents, and other programs are better off without it.
    with path.open("rb") as lines:
        plain = all(line.isascii() for line in lines)
    if not plain:
        with atomic_write(path) as marked, marked.open("wb") as copy, path.open("rb") as lines:
            copy.writelines(chain([codecs.BOM_UTF8], lines))


def _guarded(cell: object) -> object:
    return (
        f"'{cell}"
        if isinstance(cell, str) and not isinstance(cell, Formatted) and _is_formula(cell)
        else cell
    )


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would take the text for a formula, as it does not with a `'` before it."""
    return text.lstrip().startswith(("=", "+", "-", "@"))
