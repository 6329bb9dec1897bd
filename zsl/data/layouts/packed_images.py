"""Images inside Parquet and Arrow files, as Hugging Face's `datasets` stores them."""

import hashlib
import re
from pathlib import Path

from zsl.data.formats.records import ARROW_SUFFIXES, arrow_schema, columns_of, read_arrow
from zsl.data.formats.tables import table_of
from zsl.data.layouts.columns import Reading, class_column, labels_in, no_class_column
from zsl.errors import ZslError
from zsl.files import atomic_write, cache_dir


def packed_column(path: Path) -> str | None:
    """The column of images, if the file has one."""
    fields = arrow_schema(path) if path.suffix.lower() in ARROW_SUFFIXES else ()
    return next((each.name for each in fields if re.match(r"struct<.*\bbytes: ", str(each.type))), None)


def unpack_images(shard: Path) -> list[Path]:
    """The images are written to the cache folder, once, and named by their rows: never as the file says."""
    images = []
    for row, cell in enumerate(read_arrow(shard)[packed_column(shard)], start=1):
        if not (data := (cell.as_py() or {}).get("bytes")):
            raise ZslError(f"{shard}, row {row}: the image is not in the file. Give the folder of images.")
        image = cache_dir() / "images" / shard.stem / f"row-{row}-{hashlib.sha256(data).hexdigest()[:16]}"
        if not image.exists():
            with atomic_write(image) as partial:
                partial.write_bytes(data)
        images.append(image)
    return images


def packed_labels(shards: list[Path], reading: Reading) -> dict[Path, str]:
    """Each image's label."""
    labelled: dict[Path, str] = {}
    for shard in shards:
        content = read_arrow(shard).drop_columns([packed_column(shard)])
        table = table_of(shard, columns_of(content) or {"": [""] * len(content)})
        if (column := class_column(shard, table.columns, table.cells, reading)) is None:
            raise no_class_column(shard, arrow_schema(shard).names)
        labels = labels_in(table, column)
        labelled.update(zip(unpack_images(shard), labels, strict=True))
    more = f" and {len(shards) - 1} more files" if len(shards) > 1 else ""
    reading.notes.append(
        f"{shards[0]}{more}: the class is the column {column!r}. "
        f"The images are copied to {cache_dir() / 'images'}."
    )
    return labelled
