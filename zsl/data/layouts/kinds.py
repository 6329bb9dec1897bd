"""Telling a file of features from a table of labelled images, where the user does not say which it is."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES
from zsl.data.formats.matrices import TEXT_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.records import arrow_schema, list_columns
from zsl.data.layouts.label_tables import leads_to_images
from zsl.data.layouts.packed_images import packed_column
from zsl.errors import ZslError

# A table of images may have a few measurements too, such as a place. More than this are features.
_FEW_FRACTIONS = 15


def holds_features(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES or not path.is_file():
        return suffix in ARRAY_SUFFIXES and not path.is_dir()
    if suffix == ".parquet":
        if list_columns(path) or packed_column(path):
            return bool(list_columns(path))
        kinds = list(map(str, arrow_schema(path).types))
        fractions = sum(kind in ("halffloat", "float", "double") for kind in kinds)
    elif suffix in TEXT_SUFFIXES:
        fractions = _most_fractions(path)
    else:
        return False
    with suppress(ZslError):  # the reader will say what is wrong
        return fractions > _FEW_FRACTIONS or (fractions > 1 and not leads_to_images(path))
    return True


def _most_fractions(path: Path) -> int:
    """In one of the first lines. Whole numbers count too, but for the 0 and 1 that mark classes."""
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = [line.replace('"', "") for line in islice(file, 20)]
    rows = [re.split(r"[;\t|]" if re.search(r"[;\t|]", line) else r"[\s,]+", line) for line in lines]
    values = [[next(iter(readings(cell).values()), 0) for cell in row] for row in rows]
    return max((sum(value not in (0, 1) for value in row) for row in values), default=0)
