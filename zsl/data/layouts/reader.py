"""Readers, and what they are given.

A reader recognises one form of input. The first in a list that recognises an input reads it, and if it
cannot, its error stands: no other reading is tried.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsl.data.formats.matrices import TEXT_SUFFIXES, read_matrix
from zsl.data.formats.records import read_json
from zsl.data.formats.texts import filled_lines


class Reader(NamedTuple):
    matches: Callable[[Any], object]
    read: Callable[[Any], Any]


def read_with(readers: Iterable[Reader], source: object) -> Any:
    return next(reader for reader in readers if reader.matches(source)).read(source)


def anything(source: object) -> bool:
    return True


@dataclass(frozen=True)
class Hints:
    """What the caller knows, which settles what a file leaves open."""

    class_column: str | None = None  # the user's choice, for each table that has such a column
    known: Sequence[Any] = ()  # class names from the other files, or from a model
    part: str = "train"  # or "val", or "test"
    skip_unreadable: bool = False  # leave out an image that is absent or has two labels, with a warning
    needs_labels: bool = True  # False for features to predict, whose class column is not read
    only_known: bool = False  # whether `known` are all the classes


@dataclass(frozen=True)
class File:
    """A file and its content in each form, parsed at most once. A form that it is not in is empty."""

    path: Path
    hints: Hints

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def json(self) -> Any:
        return read_json(self.path) if self.suffix == ".json" else None

    @cached_property
    def lines(self) -> dict[int, str]:
        return filled_lines(self.path) if self.suffix in (*TEXT_SUFFIXES, ".lst", ".names") else {}

    @cached_property
    def matrix(self) -> np.ndarray | None:
        return read_matrix(self.path)
