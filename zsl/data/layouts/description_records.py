"""Class descriptions in JSON and JSON Lines."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from zsl.data.formats.records import JSON_LINES, json_lines, read_json
from zsl.data.layouts.columns import CLASS_COLUMN, NAME_THE_COLUMN, TEXT_COLUMN, Reading, class_column
from zsl.data.names import column_key, named
from zsl.errors import ZslError, listed


class Entry(NamedTuple):
    """One text or vector of a class. Its content is None where the file has only names."""

    place: str
    name: str
    content: str | list[float] | dict[str, float] | None


class _Pairs(list):
    """A JSON object, with any repeated keys kept."""


def json_entries(path: Path, reading: Reading) -> Iterator[Entry]:
    if path.suffix.lower() in JSON_LINES:
        records = {f"{path}, line {number}": record for number, record in json_lines(path, _Pairs)}
    elif isinstance(content := read_json(path, _Pairs), _Pairs):
        for name, value in content:
            yield from _value_entries(f"{path}, class {name!r}", name, value)
        return
    elif isinstance(content, list) and all(isinstance(name, str) for name in content):
        yield from (Entry(f"{path}, name {at}", name, None) for at, name in enumerate(content, start=1))
        return
    else:
        listing = content if isinstance(content, list) else [content]
        records = {f"{path}, record {at}": record for at, record in enumerate(listing, start=1)}
    pairs = {place: record if isinstance(record, _Pairs) else _Pairs() for place, record in records.items()}
    keys = list({column_key(key): key for record in pairs.values() for key, _ in record}.values())
    column = class_column(
        path, keys, lambda key: [_name(record, [key]) for record in pairs.values()], reading
    )
    if len(named(keys, CLASS_COLUMN)) > 1:
        reading.notes.append(f"{path}: the class is the key {column!r}.")
    for place, record in pairs.items():
        name = _name(record, [column] if column else [])
        if not name or not (values := _field(record, (*TEXT_COLUMN, "attributes"))):
            has = f", and has the keys {listed(key for key, _ in record)}" if record else ""
            advice = f" {NAME_THE_COLUMN}" if record and column is None else ""
            raise ZslError(
                f'{place} must be like {{"class": "jay", "description": "A blue ..."}}{has}.{advice}'
            )
        for value in values:
            yield from _value_entries(place, name, value)


def _field(record: _Pairs, names: Sequence[str]) -> list[Any]:
    """The values under the first of `names` that the record has, in any spelling."""
    found = ([value for key, value in record if column_key(key) == column_key(name)] for name in names)
    return next(filter(None, found), [])


def _name(record: _Pairs, keys: Sequence[str]) -> str:
    values = _field(record, keys)
    if len(values) != 1 or isinstance(values[0], bool) or not isinstance(values[0], str | int | float):
        return ""
    return f"{values[0]:.15g}" if isinstance(values[0], float) else str(values[0])


def _value_entries(place: str, name: str, value: Any) -> Iterator[Entry]:
    if isinstance(value, _Pairs) and (texts := _field(value, TEXT_COLUMN)):
        value = texts[0]
    has_keys = isinstance(value, _Pairs)
    items = [item for _, item in value] if has_keys else value if isinstance(value, list) else [value]
    if not has_keys and all(isinstance(item, str | None) for item in items):
        yield from (Entry(place, name, text or "") for text in items or [""])
    elif isinstance(value, list) and all(isinstance(x, int | float) and math.isfinite(x) for x in items):
        numbers = list(map(float, items))
        content = dict(zip((key for key, _ in value), numbers, strict=True)) if has_keys else numbers
        yield Entry(place, name, content or "")
    else:
        raise ZslError(f"{place}: a description must be a text, a list of texts, or finite numbers.")
