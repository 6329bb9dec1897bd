"""Lines of text as rows of cells."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from zsl.data.formats.workbooks import Cell
from zsl.errors import ZslError


def split_lines(lines: list[str], separator: str) -> Iterable[tuple[int, list[Cell]]]:
    for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1):
        yield number, [cell.strip() for cell in row]


def require_closed_quotes(path: Path, lines: list[str], separator: str) -> None:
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
