"""Users' class descriptions: texts, attributes or names alone, in a folder, a table, JSON or a matrix."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.dataset import Description
from zsl.data.formats.array_files import ARRAY_SUFFIXES, refuse_pickle
from zsl.data.formats.images import IMAGE_SUFFIXES, files_under
from zsl.data.formats.matrices import TEXT_SUFFIXES, read_matrix
from zsl.data.formats.records import JSON_LINES
from zsl.data.formats.tables import Table
from zsl.data.formats.texts import filled_lines, read_text
from zsl.data.layouts import attributes
from zsl.data.layouts.class_lists import NameList, text_list
from zsl.data.layouts.columns import (
    TEXT_COLUMN,
    Reading,
    class_column,
    has_numbers,
    no_class_column,
    warn_of_ids,
)
from zsl.data.layouts.description_records import Entry, json_entries
from zsl.data.names import match_names, name_key, named, one_spelling, tidy
from zsl.errors import ZslError, ZslWarning, listed

MAX_TEXT_BYTES = 10_000_000
_LONGEST_NAME = 10  # words
_MORE_THAN_A_NAME = re.compile(r": | [-–=] |( -?[\d.]+){2}$")
_TEXT_FILES = (".txt", ".md", ".text")


@dataclass(frozen=True)
class DescriptionFile:
    descriptions: dict[str, Description]  # a tuple of texts, which is empty if all were blank, or a vector
    places: dict[str, str]  # where each class is first named, for messages
    attribute_names: list[str] = field(default_factory=list)  # where the vectors have them
    names_only: bool = False  # the file lists names, and no description is missing from it
    class_list: NameList | None = None  # that names the rows of a matrix, and so class numbers too


def read_descriptions(
    path: Path,
    reading: Reading | None = None,
    class_list: NameList | None = None,
    attribute_names: Sequence[str] = (),
) -> DescriptionFile:
    """Each class's texts or attributes. Names that differ only in case or spacing are one class.

    `class_list` names the rows of a bare matrix. `attribute_names`, a model's, are never left out as ids.
    """
    reading, suffix = reading or Reading(), path.suffix.lower()
    if not path.exists():
        raise ZslError(f"There are no descriptions at {path}: check the path.")
    if path.is_dir():
        return _gathered(path, list(_folder_entries(path)))
    refuse_pickle(path)
    if suffix in ARRAY_SUFFIXES:
        matrix, own_list, by_column = attributes.stored_matrix(path)
        return _from_matrix(path, matrix, class_list or own_list, by_column, reading)
    if (bare := read_matrix(path)) is not None:
        return _from_matrix(path, bare, class_list, False, reading)
    if suffix in (".json", *JSON_LINES):
        entries = _without_ids(path, list(json_entries(path, reading)), attribute_names, reading)
    else:
        entries = _name_entries(path, reading) or list(_table_entries(path, attribute_names, reading))
    described = _gathered(path, entries)
    if described.attribute_names:
        warn_of_ids(path, described.attribute_names, np.array(list(described.descriptions.values())))
    if described.names_only:
        reading.notes.append(f"{path} has the names of {len(described.descriptions)} classes, and no texts.")
    return described


def _gathered(path: Path, entries: list[Entry]) -> DescriptionFile:
    if not entries:
        form = ", as <class>.txt" if path.is_dir() else ""
        raise ZslError(f"{path} holds no description. Give each class a text{form}.")
    for entry in entries:
        if not tidy(entry.name):
            raise ZslError(f"{entry.place}: the class is not named. Name it in each of its rows.")
    spelling = one_spelling((entry.name for entry in entries), path)
    groups = defaultdict(list)
    for entry in entries:
        groups[spelling[entry.name]].append(entry)
    places = {name: group[0].place for name, group in groups.items()}
    first = next((entry for entry in entries if entry.content != ""), entries[0])
    if first.content is None:
        return DescriptionFile(dict.fromkeys(groups, ()), places, names_only=True)
    if isinstance(first.content, str):
        return DescriptionFile({name: _texts(group) for name, group in groups.items()}, places)
    names = list(first.content) if isinstance(first.content, dict) else []
    return DescriptionFile({name: _vector(group, first) for name, group in groups.items()}, places, names)


def _from_matrix(
    path: Path, matrix: np.ndarray, class_list: NameList | None, by_column: bool, reading: Reading
) -> DescriptionFile:
    classes, rows = attributes.named_rows(path, matrix, class_list, by_column, reading)
    pairs = enumerate(zip(classes.names, rows.tolist(), strict=True), start=1)
    described = _gathered(path, [Entry(f"{path}, class {at}", name, row) for at, (name, row) in pairs])
    names = attributes.names_beside(path, rows.shape[1], reading)
    warn_of_ids(path, names or [str(at + 1) for at in range(rows.shape[1])], rows)
    return replace(described, attribute_names=names, class_list=classes)


def read_text_description(path: Path) -> str:
    if path.is_file():
        _require_within_limit(path.stat().st_size, str(path))
    return read_text(path)


def tidy_texts(texts: list[str]) -> tuple[str, ...]:
    """With plain spaces and line ends, and without blanks or repeats."""
    tidied = ("\n".join(map(tidy, text.splitlines())).strip() for text in texts)
    return tuple(dict.fromkeys(filter(None, tidied)))


def _require_within_limit(size: int, place: str) -> None:
    if size > MAX_TEXT_BYTES:
        raise ZslError(f"{place}: the text has more than {MAX_TEXT_BYTES:,} bytes, the limit. Shorten it.")


def _texts(entries: list[Entry]) -> tuple[str, ...]:
    texts = []
    for place, name, content in entries:
        if not isinstance(content, str):
            raise ZslError(f"{place}: {name!r} has numbers, and others have texts. Use one kind for all.")
        _require_within_limit(len(content.encode(errors="replace")), place)
        texts.append(content)
    return tidy_texts(texts)


def _vector(entries: list[Entry], first: Entry) -> np.ndarray:
    vectors = []
    for place, name, content in entries:
        if isinstance(content, dict) and isinstance(first.content, dict):
            content = in_order(content, list(first.content), place)
        elif not isinstance(content, list) or not isinstance(first.content, list):
            raise ZslError(f"{place}: {name!r} is not described as {first.name!r} is. Use one kind for all.")
        if len(content) != len(first.content):
            raise ZslError(
                f"{place}: {name!r} has {len(content)} attributes, and {first.name!r} has "
                f"{len(first.content)}. Give all classes the same ones."
            )
        vectors.append(content)
        if content != vectors[0]:
            raise ZslError(
                f"{place}: {name!r} already has other attributes, at {entries[0].place}. Keep one."
            )
    return np.array(vectors[0], dtype=np.float64)


def in_order(attributes: dict[str, float], names: list[str], place: str) -> list[float]:
    """The values of exactly these attributes, whatever order and case they came in."""
    if set(attributes) == set(names):
        return [attributes[name] for name in names]
    by_key, keys = {name_key(name): value for name, value in attributes.items()}, list(map(name_key, names))
    if missing := [name for name in names if name_key(name) not in by_key]:
        raise ZslError(f"{place} has no attribute {listed(missing)}. Give all classes the same ones.")
    if extra := [name for name in attributes if name_key(name) not in keys]:
        raise ZslError(f"{place} has the extra attribute {listed(extra)}. Give all classes the same ones.")
    return [by_key[key] for key in keys]


def _folder_entries(folder: Path) -> Iterator[Entry]:
    """`<class>.txt`, or any number of texts in `<class>/`, which may hold the class's images too."""
    passed_over = []
    for file in files_under(folder):
        top, *below = file.relative_to(folder).parts
        if file.suffix.lower() in _TEXT_FILES:
            yield Entry(str(file), top if below else file.stem, read_text_description(file))
        elif file.suffix.lower() not in IMAGE_SUFFIXES:
            passed_over.append(file.relative_to(folder))
    if passed_over:
        message = f"{folder}: only .txt and .md files are descriptions, so not {listed(passed_over)}."
        warnings.warn(message, ZslWarning, stacklevel=2)


def _name_entries(path: Path, reading: Reading) -> list[Entry]:
    """Those of a list with a name on each line, perhaps numbered; none if the file is something else."""
    if path.suffix.lower() not in (*TEXT_SUFFIXES, ".names"):
        return []
    listing, lines = text_list(path), filled_lines(path)
    names = listing.names
    if listing.codes and listing.codes[0].startswith("n"):  # WordNet's synonyms
        names = [name.split(",")[0] for name in names]
    elif any(len(re.findall(r"[,;|\t]", line)) > bool(listing.codes) for line in lines.values()):
        return []
    if any(len(name.split()) > _LONGEST_NAME for name in names):
        return []
    if names and all(map(_MORE_THAN_A_NAME.search, names)) and not match_names(names, reading.known()):
        raise ZslError(
            f"{path}: a line such as {names[0]!r} seems to hold a class and its description. "
            "Save it as CSV, with a header such as 'class,description'."
        )
    numbers = list(lines)[len(lines) - len(names) :]
    return [Entry(f"{path}, row {at}", name, None) for at, name in zip(numbers, names, strict=True)]


def _table_entries(path: Path, kept: Sequence[str], reading: Reading) -> Iterator[Entry]:
    table = reading.table(path, TEXT_COLUMN)
    header = [name for name in table.columns if name not in kept]
    if (column := class_column(path, header, table.cells, reading)) is None:
        column = _only_column_of_words(table)
    contents: Sequence[Any] = [None] * len(table)
    taken = f"{path}: the class is the column {column!r}"
    if table.has(TEXT_COLUMN):
        table.require_values([column, TEXT_COLUMN])
        contents = table.texts(TEXT_COLUMN)
        reading.notes.append(f"{taken}, and its text is {table.name_of(TEXT_COLUMN)!r}.")
    elif names := attributes.attribute_columns(table, column, kept, reading):
        table.require_values([column, *names])
        try:
            contents = [dict(zip(names, row, strict=True)) for row in table.numbers(names).tolist()]
        except ZslError as error:
            raise ZslError(
                f"{error} With no column 'description', the table is read as attributes."
            ) from error
        reading.notes.append(f"{taken}, and its attributes are {listed(names)}.")
    for row, (name, content) in enumerate(zip(table.texts(column), contents, strict=True)):
        yield Entry(table.place(row), name, content)


def _only_column_of_words(table: Table) -> str:
    """Beside the texts or attributes, such as `bird`, or the index that pandas writes with no name."""
    others = [name for name in table.columns if name not in named(table.columns, TEXT_COLUMN)]
    words = [name for name in others if others.count(name) == 1 and not has_numbers(table.cells(name))]
    words = [name for name in words if any(table.cells(name))]
    has_header = words == [""] or not has_numbers(table.columns)
    if len(words) != 1 or len(table.columns) < 2 or not has_header:
        raise no_class_column(table.path, table.columns)
    return words[0]


def _without_ids(path: Path, entries: list[Entry], kept: Sequence[str], reading: Reading) -> list[Entry]:
    keys = dict.fromkeys(key for entry in entries if isinstance(entry.content, dict) for key in entry.content)
    wanted = set(attributes.without_ids(path, list(keys), kept, reading))
    return [
        Entry(place, name, {key: x for key, x in content.items() if key in wanted} or "")
        if isinstance(content, dict)
        else Entry(place, name, content)
        for place, name, content in entries
    ]
