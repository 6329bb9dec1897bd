"""Users' class descriptions: texts, attributes or names alone, in a folder, a table, JSON or a matrix."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.dataset import Description
from zsl.data.formats.array_files import ARRAY_SUFFIXES, refuse_pickle
from zsl.data.formats.images import files_under, is_image
from zsl.data.formats.records import JSON_LINES, json_lines, read_json
from zsl.data.formats.tables import Table
from zsl.data.formats.texts import read_text
from zsl.data.layouts import class_vectors, columns
from zsl.data.layouts.class_lists import NameList, text_list
from zsl.data.layouts.columns import CLASS_COLUMN, RANKS, TEXT_COLUMN, has_numbers, is_id_name
from zsl.data.layouts.reader import File, Hints, Reader, anything, read_with
from zsl.data.names import column_key, match_names, name_key, named, one_spelling, tidy
from zsl.errors import DataError, DataWarning, LimitError, UnreadableFileError, ZslError, listed

MAX_TEXT_BYTES = 10_000_000
_LONGEST_NAME = 10  # words
_MORE_THAN_A_NAME = re.compile(r": | [-–=] |( -?[\d.]+){2}$")

# A place for messages, a class, and a text, a list of numbers, named numbers, or None for a name alone.
Entry = tuple[str, str, Any]


@dataclass(frozen=True)
class DescriptionFile:
    descriptions: dict[str, Description]  # a tuple of texts, which is empty if all were blank, or a vector
    places: dict[str, str]  # where each class is first named, for messages
    attribute_names: list[str] = field(default_factory=list)  # where the vectors have them
    names_only: bool = False  # the file lists names, and no description is missing from it
    class_list: NameList | None = None  # that names the rows of a matrix, and so class numbers too
    class_column: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Source(File):
    class_list: NameList | None
    attribute_names: Sequence[str]


def read_descriptions(
    path: Path,
    hints: Hints | None = None,
    class_list: NameList | None = None,
    attribute_names: Sequence[str] = (),
) -> DescriptionFile:
    """Each class's texts or attributes. Names that differ only in case or spacing are one class.

    `class_list` names the rows of a bare matrix. `attribute_names`, a model's, are never left out as ids.
    """
    if not path.exists():
        raise UnreadableFileError(f"There are no descriptions at {path}: check the path.")
    refuse_pickle(path)
    return read_with(READERS, _Source(path, hints or Hints(), class_list, attribute_names))


def read_text_description(path: Path) -> str:
    if path.is_file():
        _require_within_limit(path.stat().st_size, str(path))
    return read_text(path)


def tidy_texts(texts: list[str]) -> tuple[str, ...]:
    """The texts with plain spaces and line ends, and without blanks or repeats."""
    tidied = ("\n".join(map(tidy, text.splitlines())).strip() for text in texts)
    return tuple(dict.fromkeys(filter(None, tidied)))


def in_order(attributes: dict[str, float], names: list[str], place: str) -> list[float]:
    """The values of exactly these attributes, whatever order and case they came in."""
    if set(attributes) == set(names):
        return [attributes[name] for name in names]
    by_key, keys = {name_key(name): value for name, value in attributes.items()}, list(map(name_key, names))
    if missing := [name for name in names if name_key(name) not in by_key]:
        raise DataError(f"{place} has no attribute {listed(missing)}. Give all classes the same ones.")
    if extra := [name for name in attributes if name_key(name) not in keys]:
        raise DataError(f"{place} has the extra attribute {listed(extra)}. Give all classes the same ones.")
    return [by_key[key] for key in keys]


def _require_within_limit(size: int, place: str) -> None:
    if size > MAX_TEXT_BYTES:
        raise LimitError(f"{place}: the text has more than {MAX_TEXT_BYTES:,} bytes, the limit. Shorten it.")


def _gathered(
    path: Path, entries: list[Entry], notes: list[str], column: str | None = None
) -> DescriptionFile:
    if not entries:
        raise DataError(
            f"{path} holds no description. Give each class a text{', as <class>.txt' * path.is_dir()}."
        )
    _, model, first = next((entry for entry in entries if entry[2] != ""), entries[0])
    spelling = one_spelling((name for _, name, _ in entries), path)
    contents: dict[str, list[Any]] = defaultdict(list)
    places: dict[str, str] = {}
    for place, written, content in entries:
        if not (name := spelling[written]):
            raise DataError(f"{place}: the class is not named. Name it in each of its rows.")
        if type(content) is not type(first):
            raise DataError(f"{place}: {name!r} is not described as {model!r} is. Use one kind for all.")
        content = in_order(content, list(first), place) if isinstance(first, dict) else content
        places.setdefault(name, place)
        contents[name].append(content or "")
        if isinstance(content, str):
            _require_within_limit(len(content.encode(errors="replace")), place)
        elif content and len(content) != len(first):
            raise DataError(
                f"{place}: {name!r} has {len(content)} attributes, and {model!r} has {len(first)}."
            )
        elif content and content != contents[name][0]:
            raise DataError(f"{place}: {name!r} already has other attributes, at {places[name]}. Keep one.")
    found = DescriptionFile({}, places, [], first is None, None, column, notes)
    if first is None or isinstance(first, str):
        return replace(found, descriptions={name: tidy_texts(texts) for name, texts in contents.items()})
    vectors = np.array([each[0] for each in contents.values()], np.float64)
    names = list(first) if isinstance(first, dict) else []
    columns.warn_of_ids(path, names or [str(at + 1) for at in range(len(first))], vectors)
    return replace(found, descriptions=dict(zip(contents, vectors, strict=True)), attribute_names=names)


def _folder(source: _Source) -> DescriptionFile:
    """`<class>.txt`, or any number of texts in `<class>/`, which may hold the class's images too."""
    entries, others = [], []
    for file in files_under(source.path):
        top, *below = file.relative_to(source.path).parts
        if file.suffix.lower() in (".txt", ".md", ".text"):
            entries.append((str(file), top if below else file.stem, read_text_description(file)))
        elif not is_image(file):
            others.append(file.relative_to(source.path))
    if others:
        message = f"{source.path}: only .txt and .md files are descriptions, so not {listed(others)}."
        warnings.warn(message, DataWarning, stacklevel=2)
    return _gathered(source.path, entries, [])


def _matrix(source: _Source) -> DescriptionFile:
    path = source.path
    matrix, own_list = class_vectors.stored_matrix(path) if source.matrix is None else (source.matrix, None)
    classes, rows = class_vectors.named_rows(source, matrix, source.class_list or own_list)
    names = class_vectors.attributes_beside(path, rows.shape[1])
    vectors = [dict(zip(names, row, strict=True)) if names else row for row in rows.tolist()]
    entries = [(f"{path}, class {at + 1}", name, vectors[at]) for at, name in enumerate(classes.names)]
    note = f"{path}: its {len(rows)} vectors are of {listed(classes.names, 3)}, by {classes.path}."
    return replace(_gathered(path, entries, [note]), class_list=classes)


def _with_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object in which a repeated key has all of its values."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        both = (merged.get(key), value)
        merged[key] = (
            [x for each in both for x in (each if isinstance(each, list) else [each])]
            if key in merged
            else value
        )
    return merged


def _json(source: _Source) -> DescriptionFile:
    path, column = source.path, None
    notes: list[str] = []
    if source.suffix in JSON_LINES:
        values, column = _records(
            source, {f"{path}, line {at}": x for at, x in json_lines(path, _with_repeats)}
        )
    elif isinstance(content := read_json(path, _with_repeats), dict):
        values = [(f"{path}, class {name!r}", name, value) for name, value in content.items()]
    elif not isinstance(content, list) or all(isinstance(name, str) for name in content):
        names = content if isinstance(content, list) else []
        return _gathered(path, [(f"{path}, name {at}", name, None) for at, name in enumerate(names, 1)], [])
    else:
        values, column = _records(source, {f"{path}, record {at}": x for at, x in enumerate(content, 1)})
    entries: list[Entry] = []
    for place, name, value in values:
        if isinstance(value, dict) and (texts := named(list(value), TEXT_COLUMN)):
            value = value[texts[0]]
        if isinstance(value, dict):
            kept, notes = _without_ids(source, list(value))
            value = {key: value[key] for key in kept}
        items = (
            list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
        )
        if not isinstance(value, dict) and all(isinstance(item, str | None) for item in items):
            entries += [(place, name, text or "") for text in items or [""]]
        elif isinstance(value, list | dict) and all(
            isinstance(x, int | float) and math.isfinite(x) for x in items
        ):
            entries.append((place, name, value or ""))
        else:
            raise DataError(f"{place}: a description must be a text, a list of texts, or finite numbers.")
    return _gathered(
        path, entries, notes + [f"{path}: the class is the key {column!r}."] * bool(column), column
    )


def _records(source: _Source, records: dict[str, Any]) -> tuple[list[Entry], str | None]:
    """Each record's class and description, and the key of the class."""
    fields = [
        {column_key(key): x for key, x in each.items()} if isinstance(each, dict) else {}
        for each in records.values()
    ]
    keys = {column_key(key): key for each in records.values() if isinstance(each, dict) for key in each}

    def names(key: str | None) -> list[str]:
        values = (each.get(column_key(key)) for each in fields)
        return [str(value) if type(value) in (str, int, float) else "" for value in values]

    column, entries = columns.class_column(source.path, list(keys.values()), names, source.hints), []
    for place, record, name in zip(records, fields, names(column), strict=True):
        if not name or not (texts := named(list(record), (*TEXT_COLUMN, "attributes"))):
            advice = f" {columns.NAME_THE_COLUMN}" * (column is None)
            raise DataError(
                f'{place} must be like {{"class": "jay", "description": "A blue bird."}}.{advice}'
            )
        entries.append((place, name, record[texts[0]]))
    return entries, column


def _listed_names(source: _Source) -> list[str]:
    """The names in a list with one on each line, perhaps numbered. Empty for any other file."""
    if not source.lines:
        return []
    listing = text_list(source.path)
    if listing.codes and listing.codes[0].startswith("n"):  # WordNet's synonyms
        return [name.split(",")[0] for name in listing.names]
    has_cells = any(len(re.findall(r"[,;|\t]", line)) > bool(listing.codes) for line in source.lines.values())
    return (
        [] if has_cells or any(len(name.split()) > _LONGEST_NAME for name in listing.names) else listing.names
    )


def _names(source: _Source) -> DescriptionFile:
    path, names = source.path, _listed_names(source)
    if all(map(_MORE_THAN_A_NAME.search, names)) and not match_names(names, source.hints.known):
        raise DataError(
            f"{path}: a line such as {names[0]!r} seems to hold a class and its description. "
            "Save it as CSV, with a header such as 'class,description'."
        )
    entries = [(str(path), name, None) for name in names]
    return _gathered(path, entries, [f"{path} has the names of {len(names)} classes, and no texts."])


def _table(source: _Source) -> DescriptionFile:
    path, table = source.path, columns.table_at(source.path, source.hints, TEXT_COLUMN)
    header = [name for name in table.columns if name not in source.attribute_names]
    column = columns.class_column(path, header, table.cells, source.hints) or _only_column_of_words(table)
    contents: Sequence[Any] = [None] * len(table)
    names, notes = ([], []) if table.has(TEXT_COLUMN) else _attribute_columns(source, table, column)
    note = f"{path}: the class is the column {column!r}"
    if table.has(TEXT_COLUMN):
        table.require_values([column, TEXT_COLUMN])
        contents, note = table.texts(TEXT_COLUMN), f"{note}, and its text is {table.name_of(TEXT_COLUMN)!r}"
    elif names:
        try:
            contents = [dict(zip(names, row, strict=True)) for row in table.numbers(names).tolist()]
        except ZslError as error:
            raise DataError(
                f"{error} With no column 'description', the table is read as attributes."
            ) from error
        note += f", and its attributes are {listed(names)}"
    entries = [(table.place(at), name, contents[at]) for at, name in enumerate(table.texts(column))]
    return _gathered(path, entries, [*notes, f"{note}."], column)


def _only_column_of_words(table: Table) -> str:
    """The one beside the texts or attributes, such as `bird`, or pandas's unnamed index."""
    others = [
        name for name in table.columns if table.columns.count(name) == 1 and not named([name], TEXT_COLUMN)
    ]
    words = [name for name in others if any(table.cells(name)) and not has_numbers(table.cells(name))]
    if len(words) != 1 or len(table.columns) < 2 or (words != [""] and has_numbers(table.columns)):
        raise columns.no_class_column(table.path, table.columns)
    return words[0]


def _without_ids(source: _Source, names: list[str]) -> tuple[list[str], list[str]]:
    ids = [name for name in names if is_id_name(name) and not named([name], source.attribute_names)]
    note = f"{source.path}: {listed(filter(None, ids))} is named like an id, and is left out."
    return [name for name in names if name not in ids], [note] * any(ids)


def _attribute_columns(source: _Source, table: Table, column: str) -> tuple[list[str], list[str]]:
    """All but the class's `column`, its other names, ids and remarks; and notes."""
    names, notes = _without_ids(source, [name for name in table.columns if name != column])
    words = [name for name in names if not has_numbers(table.cells(name))]
    others = {*named(words, (*CLASS_COLUMN, *RANKS)), *named(names, ("class", "label"))} - {
        *source.attribute_names
    }
    names, remarks = ([name for name in each if name not in others] for each in (names, words))
    if 0 < 2 * len(remarks) < len(names):  # with more, it is rather a table of texts under a wrong header
        message = (
            f"{table.path}: columns without numbers are no attributes, and are left out: {listed(remarks)}."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
        names = [name for name in names if name not in remarks]
    return names, notes


READERS = (
    Reader(lambda source: source.path.is_dir(), _folder),
    Reader(lambda source: source.suffix in ARRAY_SUFFIXES or source.matrix is not None, _matrix),
    Reader(lambda source: source.suffix in (".json", *JSON_LINES), _json),
    Reader(_listed_names, _names),
    Reader(anything, _table),
)
