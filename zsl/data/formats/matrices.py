"""A bare matrix of numbers in a text file, with no header: aligned by spaces, or in cells."""

import re
from pathlib import Path

import numpy as np

from zsl.data.formats.numbers import readings
from zsl.data.formats.sizes import require_room
from zsl.data.formats.tables import Table
from zsl.data.formats.texts import filled_lines, require_small_file
from zsl.errors import UnreadableFileError

TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".dat", ".data", "")


def read_matrix(path: Path) -> np.ndarray | None:
    """None if the file's first line is not all numbers, or is the header 0, 1, 2, ... that pandas writes."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return None
    require_small_file(path)
    require_room(path, path.stat().st_size, copies=10)
    lines = filled_lines(path)
    first = next(iter(lines.values()), "")
    separator = ";" if ";" in first else None if re.search(r"[^,\s]\s+[^,\s]", first) else ","

    def cells(line: str) -> list[str | float]:
        return [cell.strip().strip('"') for cell in line.split(separator)]

    top = cells(first)
    counts = len(top) > 2 and top == list(map(str, range(len(top))))
    if (counts and path.suffix.lower() in (".csv", ".tsv")) or not all(readings(str(cell)) for cell in top):
        return None
    rows = list(map(cells, lines.values()))
    for number, row in zip(lines, rows, strict=True):
        if len(row) != len(top):
            raise UnreadableFileError(
                f"{path}, row {number}: it has {len(row)} numbers, and the first row has {len(top)}."
            )
    columns = [str(at) for at in range(1, len(top) + 1)]
    return Table(path, columns, rows, list(lines), "," if separator == ";" else ".").numbers(columns)
