"""JSON, JSON Lines and Parquet files, as Python's and Arrow's own objects."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsl.data.formats.sizes import require_file, require_room
from zsl.data.formats.texts import read_text
from zsl.errors import MissingDependencyError, UnreadableFileError
from zsl.files import atomic_write, cache_dir

JSON_LINES = (".jsonl", ".ndjson")
ARROW_SUFFIXES = (".parquet", ".arrow")


def read_json(path: Path, objects: Callable[[list[Any]], Any] = dict) -> Any:
    """`objects` makes each JSON object from its pairs."""
    return _parsed(read_text(path), path, 1, objects)


def json_lines(path: Path, objects: Callable[[list[Any]], Any] = dict) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield number, _parsed(line, path, number, objects)


def _parsed(text: str, path: Path, first_line: int, objects: Callable[[list[Any]], Any]) -> Any:
    try:
        return json.loads(text, object_pairs_hook=objects, parse_int=_whole_number, strict=False)
    except json.JSONDecodeError as error:
        advice = "Name a file of one record a line .jsonl." if error.msg == "Extra data" else "Correct it."
        line = first_line + error.lineno - 1
        raise UnreadableFileError(f"{path}, line {line}: this is not JSON ({error.msg}). {advice}") from error
    except RecursionError as error:
        raise UnreadableFileError(f"{path} is nested too deeply to be read.") from error


def _whole_number(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)


@contextmanager
def arrow_errors(path: Path) -> Iterator[None]:
    require_file(path)
    try:
        import pyarrow
    except ImportError as error:
        raise MissingDependencyError(f"Reading {path}", "parquet") from error
    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise UnreadableFileError(
            f"{path} is cut short or is not a {path.suffix} file. Fetch it again."
        ) from error


def arrow_schema(path: Path) -> Any:
    with arrow_errors(path):
        from pyarrow import ipc, parquet

        if path.suffix.lower() == ".parquet":
            return parquet.read_schema(path)
        with ipc.open_stream(path) as stream:
            return stream.schema


def read_arrow(path: Path) -> Any:
    """A `pyarrow.Table`, from Parquet or from the stream that Hugging Face's `save_to_disk` writes."""
    with arrow_errors(path):
        from pyarrow import Table, ipc, memory_map, parquet

        if path.suffix.lower() != ".parquet":
            table = ipc.open_stream(memory_map(str(path))).read_all()
            require_room(path, max(table.nbytes, 8 * table.num_rows), copies=1)
            return table
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
            require_room(path, sum(max(each.total_uncompressed_size, 8 * each.num_values) for each in chunks))
            batches, size = [], 0
            for batch in file.iter_batches(256, use_threads=False):  # a repeated value is stored only once
                require_room(path, size := size + batch.nbytes, copies=1)
                batches.append(batch)
            return Table.from_batches(batches, file.schema_arrow)


def list_columns(path: Path) -> list[str]:
    """Those that hold a list of fractions in each row, as embeddings are stored."""
    of_fractions = re.compile(r"(fixed_size_|large_)?list<\w*: (halffloat|float|double)")
    return [field.name for field in arrow_schema(path) if of_fractions.match(str(field.type))]


def packed_column(path: Path) -> str | None:
    """The column of images, if the file holds them as Hugging Face's `datasets` does."""
    fields = arrow_schema(path) if path.suffix.lower() in ARROW_SUFFIXES else ()
    return next((each.name for each in fields if re.match(r"struct<.*\bbytes: ", str(each.type))), None)


def unpack_images(path: Path) -> list[Path]:
    """Write a file's images to the cache folder, once. They are named by row, never as the file says."""
    images = []
    for row, cell in enumerate(read_arrow(path)[packed_column(path)], start=1):
        if not (data := (cell.as_py() or {}).get("bytes")):
            raise UnreadableFileError(f"{path}, row {row}: the image is not in the file. Give its folder.")
        image = cache_dir() / "images" / path.stem / f"row-{row}-{hashlib.sha256(data).hexdigest()[:16]}"
        if not image.exists():
            with atomic_write(image) as partial:
                partial.write_bytes(data)
        images.append(image)
    return images


def arrow_columns(path: Path) -> dict[str, list[Any]]:
    table = read_arrow(path)
    require_room(path, table.nbytes, copies=10)
    return columns_of(table)


def columns_of(table: Any) -> dict[str, list[Any]]:
    """With names in place of class numbers, where the file has them."""
    columns = table.to_pydict()
    for column, names in _class_label_names(table.schema).items():
        columns[column] = list(map(dict(enumerate(names)).get, columns[column]))
    return columns


def _class_label_names(schema: Any) -> dict[str, list[str]]:
    """By column, the names that Hugging Face's `datasets` keeps for its class numbers."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: list(map(str, each["names"]))
            for column, each in features.items()
            if column in schema.names and "names" in each
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
