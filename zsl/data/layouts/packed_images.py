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


def unpack_images(shards: list[Path], reading: Reading) -> dict[Path, str]:
    """Each image's label. The images are written to the cache folder, once, and named by their rows."""
    labelled = {}
    for shard in shards:
        content, images = read_arrow(shard), packed_column(shard)
        table = table_of(shard, columns_of(content.drop_columns([images])) or {"": [""] * len(content)})
        if (column := class_column(shard, table.columns, table.cells, reading)) is None:
            raise no_class_column(shard, content.column_names)
        for row, label in enumerate(labels_in(table, column)):
            if not (data := (content[images][row].as_py() or {}).get("bytes")):
                raise ZslError(
                    f"{table.place(row)}: the image is not in the file. Give the folder of images."
                )
            # The file's own names never become paths.
            image = (
                cache_dir() / "images" / shard.stem / f"row-{row + 1}-{hashlib.sha256(data).hexdigest()[:16]}"
            )
            if not image.exists():
                with atomic_write(image) as partial:
                    partial.write_bytes(data)
            labelled[image] = label
    more = f" and {len(shards) - 1} more files" if len(shards) > 1 else ""
    reading.notes.append(
        f"{shards[0]}{more}: the class is the column {column!r}. "
        f"The images are copied to {cache_dir() / 'images'}."
    )
    return labelled
