"""Telling a file of features from a table of labelled images, where the user does not say which it is."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES
from zsl.data.formats.matrices import TEXT_SUFFIXES, read_matrix
from zsl.data.formats.numbers import readings
from zsl.data.formats.records import arrow_schema, list_columns
from zsl.data.formats.tables import WORKBOOK_SUFFIXES
from zsl.data.layouts.columns import CLASS_COLUMN, PART_COLUMN, Reading, is_id_name
from zsl.data.layouts.label_tables import leads_to_images
from zsl.data.layouts.packed_images import packed_column
from zsl.data.names import named
from zsl.errors import ZslError

# A table of images may have a few measurements too, such as a place. More than this are features.
_FEW_NUMBERS = 15
_ABOUT_IMAGES = ("width", "height", "xmin", "ymin", "xmax", "ymax", "latitude", "longitude", "lat", "lon")


def holds_features(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES or not path.is_file():
        return suffix in ARRAY_SUFFIXES and not path.is_dir()
    if suffix == ".parquet" and (list_columns(path) or packed_column(path)):
        return bool(list_columns(path))
    if suffix not in (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet"):
        return False
    if (numbers := _most_numbers(path)) > _FEW_NUMBERS:  # so a large table is not read twice
        return True
    try:
        if leads_to_images(path):
            return False
    except ZslError:  # the reader of labels will say what is wrong
        return False
    with suppress(ZslError):
        return read_matrix(path) is not None or _has_measurements(path)
    return numbers > 1


def _has_measurements(path: Path) -> bool:
    table = Reading().table(path)
    unfit = named(table.columns, (*CLASS_COLUMN, *PART_COLUMN, *_ABOUT_IMAGES))
    columns = [
        [value for cell in table.cells(name)[:20] for value in readings(cell).values()]
        for name in table.columns
        if name not in unfit and not is_id_name(name)
    ]
    marks_classes = not table.has(CLASS_COLUMN) and all({*column} <= {0, 1} for column in columns)
    return sum(map(bool, columns)) > 1 and not marks_classes


def _most_numbers(path: Path) -> int:
    """In one of the first rows, if they are most of it. The 0 and 1 that mark classes do not count."""
    if path.suffix.lower() == ".parquet":
        return sum(str(kind) in ("halffloat", "float", "double") for kind in arrow_schema(path).types)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return 0
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = [line.replace('"', "") for line in islice(file, 20)]
    rows = [re.split(r"[;\t|]" if re.search(r"[;\t|]", line) else r"[\s,]+", line) for line in lines]
    values = [[next(iter(found.values())) for found in map(readings, row) if found] for row in rows]
    mostly = [numbers for numbers, row in zip(values, rows, strict=True) if 2 * len(numbers) > len(row)]
    return max((sum(value not in (0, 1) for value in numbers) for numbers in mostly), default=0)
