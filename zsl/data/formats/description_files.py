"""Users' class descriptions: a folder of texts, a table of texts or attributes, JSON or JSON Lines."""

import json
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsl.data.dataset import Description
from zsl.data.formats.images import IMAGE_SUFFIXES, files_under
from zsl.data.formats.numbers import readings
from zsl.data.formats.tables import Table, read_table, read_text
from zsl.data.names import CLASS_COLUMN, name_key, one_spelling, tidy
from zsl.errors import ZslError, ZslWarning, listed

MAX_TEXT_BYTES = 10_000_000
_TEXT_COLUMN = ("description", "descriptions", "text", "article")
_TEXT_SUFFIXES = (".txt", ".md", ".text")
_NO_ATTRIBUTES = ("", "id", "index", "class id")


@dataclass(frozen=True)
class DescriptionFile:
    descriptions: dict[str, Description]  # a tuple of texts, which is empty if all were blank, or a vector
    places: dict[str, str]  # where each class is first named, for messages
    attribute_names: list[str] = field(default_factory=list)  # where the vectors have them


class _Entry(NamedTuple):
    place: str
    name: str
    content: str | list[float] | dict[str, float]


class _Pairs(list):
    """A JSON object, with any repeated keys kept."""


def read_descriptions(path: Path) -> DescriptionFile:
    """Each class's texts or attributes. Names that differ only in case or spacing are one class."""
    if not path.exists():
        raise ZslError(f"There are no descriptions at {path}: check the path.")
    readers = {".json": _json_entries, ".jsonl": _json_lines_entries, ".ndjson": _json_lines_entries}
    reader = _folder_entries if path.is_dir() else readers.get(path.suffix.lower(), _table_entries)
    entries = list(reader(path))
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
    if isinstance(first.content, str):
        return DescriptionFile({name: _texts(group) for name, group in groups.items()}, places)
    names = list(first.content) if isinstance(first.content, dict) else []
    return DescriptionFile({name: _vector(group, first) for name, group in groups.items()}, places, names)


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


def _texts(entries: list[_Entry]) -> tuple[str, ...]:
    texts = []
    for place, name, content in entries:
        if not isinstance(content, str):
            raise ZslError(f"{place}: {name!r} has numbers, and others have texts. Use one kind for all.")
        _require_within_limit(len(content.encode(errors="replace")), place)
        texts.append(content)
    return tidy_texts(texts)


def _vector(entries: list[_Entry], first: _Entry) -> np.ndarray:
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


def _folder_entries(folder: Path) -> Iterator[_Entry]:
    """`<class>.txt`, or any number of texts in `<class>/`, which may hold the class's images too."""
    passed_over = []
    for file in files_under(folder):
        top, *below = file.relative_to(folder).parts
        if file.suffix.lower() in _TEXT_SUFFIXES:
            yield _Entry(str(file), top if below else file.stem, read_text_description(file))
        elif file.suffix.lower() not in IMAGE_SUFFIXES:
            passed_over.append(file.relative_to(folder))
    if passed_over:
        message = f"{folder}: only .txt and .md files are descriptions, so not {listed(passed_over)}."
        warnings.warn(message, ZslWarning, stacklevel=2)


def _table_entries(path: Path) -> Iterator[_Entry]:
    table = read_table(path, [CLASS_COLUMN], optional=[_TEXT_COLUMN])
    contents = table.texts(_TEXT_COLUMN) if table.has(_TEXT_COLUMN) else _attribute_rows(table)
    for row, (name, content) in enumerate(zip(table.texts(CLASS_COLUMN), contents, strict=True)):
        yield _Entry(table.place(row), name, content)


def _attribute_rows(table: Table) -> list[Any]:
    others = [name for name in table.columns if name != table.name_of(CLASS_COLUMN)]
    names = [name for name in others if name_key(name) not in _NO_ATTRIBUTES]
    if not names:
        raise ZslError(f"{table.path} has no column 'description', and no attributes. Add one or the other.")
    remarks = [name for name in names if not any(map(readings, table.texts(name)))]
    if 0 < 2 * len(remarks) < len(names):  # with more, it is rather a table of texts under a wrong header
        message = (
            f"{table.path}: columns without numbers are no attributes, and are left out: {listed(remarks)}."
        )
        warnings.warn(message, ZslWarning, stacklevel=2)
        names = [name for name in names if name not in remarks]
    try:
        return [dict(zip(names, row, strict=True)) for row in table.numbers(names).tolist()]
    except ZslError as error:
        raise ZslError(f"{error} With no column 'description', the table is read as attributes.") from error


def _parsed(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_Pairs, parse_int=float, strict=False)
    except json.JSONDecodeError as error:
        advice = "Name a file of one record a line .jsonl." if error.msg == "Extra data" else "Correct it."
        line = first_line + error.lineno - 1
        raise ZslError(f"{path}, line {line}: this is not JSON ({error.msg}). {advice}") from error
    except RecursionError as error:
        raise ZslError(f"{path} is nested too deeply to hold descriptions.") from error


def _json_entries(path: Path) -> Iterator[_Entry]:
    content = _parsed(read_text(path), path)
    if isinstance(content, _Pairs):
        for name, value in content:
            yield from _value_entries(f"{path}, class {name!r}", name, value)
    else:
        for number, record in enumerate(content if isinstance(content, list) else [content], start=1):
            yield from _record_entries(f"{path}, record {number}", record)


def _json_lines_entries(path: Path) -> Iterator[_Entry]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield from _record_entries(f"{path}, line {number}", _parsed(line, path, number))


def _field(record: _Pairs, names: tuple[str, ...]) -> list[Any]:
    """The values under the first of `names` that the record has."""
    found = ([value for key, value in record if name_key(key) == name] for name in names)
    return next(filter(None, found), [])


def _record_entries(place: str, record: Any) -> Iterator[_Entry]:
    pairs = record if isinstance(record, _Pairs) else _Pairs()
    names, values = _field(pairs, CLASS_COLUMN), _field(pairs, (*_TEXT_COLUMN, "attributes"))
    if len(names) != 1 or not isinstance(names[0], str | float) or not values:
        has = f", and has the keys {listed(key for key, _ in pairs)}" if pairs else ""
        raise ZslError(f'{place} must be like {{"class": "jay", "description": "A blue ..."}}{has}.')
    for value in values:
        yield from _value_entries(place, names[0] if isinstance(names[0], str) else f"{names[0]:.15g}", value)


def _value_entries(place: str, name: str, value: Any) -> Iterator[_Entry]:
    if isinstance(value, _Pairs) and (texts := _field(value, _TEXT_COLUMN)):
        value = texts[0]
    named = isinstance(value, _Pairs)
    items = [item for _, item in value] if named else value if isinstance(value, list) else [value]
    if not named and all(isinstance(item, str | None) for item in items):
        yield from (_Entry(place, name, text or "") for text in items or [""])
    elif isinstance(value, list) and all(isinstance(x, float | bool) and math.isfinite(x) for x in items):
        numbers = list(map(float, items))
        content = dict(zip((key for key, _ in value), numbers, strict=True)) if named else numbers
        yield _Entry(place, name, content or "")
    else:
        raise ZslError(f"{place}: a description must be a text, a list of texts, or finite numbers.")
