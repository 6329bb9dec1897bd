"""A file of labels, and the rows that every reader makes of it."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from zsl.data.formats.tables import Table
from zsl.data.layouts import columns
from zsl.data.layouts.columns import IMAGE_ID_COLUMN, PATH_COLUMN
from zsl.data.layouts.image_finder import ImageFinder
from zsl.data.layouts.reader import File


class Row(NamedTuple):
    image: str  # "" where only the order tells whose label it is
    label: str
    part: str = ""


class Labels(NamedTuple):
    rows: list[Row]
    note: str  # what was taken for what
    numbers: list[int] | None = None  # of the rows in the file
    class_column: str | None = None
    predicted: bool = False  # by `zsl predict`


@dataclass(frozen=True)
class LabelFile(File):
    folder: Path | None = None  # of the images, if they are not under the file's own

    @cached_property
    def finder(self) -> ImageFinder:
        return ImageFinder(self.path, self.folder)

    @cached_property
    def table(self) -> Table:
        return columns.table_at(self.path, self.hints, (*PATH_COLUMN, *IMAGE_ID_COLUMN))

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def names_in(value: Any) -> list[str]:
    """The labels in a list, or in one of Label Studio's answers. Of a path in a taxonomy, its end."""
    if isinstance(value, dict):
        kinds = [kind for kind in value if re.fullmatch(r"choices|taxonomy|\w*labels", kind)]
        return [str(as_list(answer)[-1]) for kind in kinds for answer in value[kind]]
    return [name for each in value for name in names_in(each)] if isinstance(value, list) else [str(value)]
