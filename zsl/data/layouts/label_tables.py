"""Files that label images row by row: a table, or a list with no header."""

import re
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES, LABEL_ARRAYS, open_arrays
from zsl.data.formats.images import IMAGE_SUFFIXES
from zsl.data.formats.matrices import TEXT_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.tables import Table
from zsl.data.formats.texts import filled_lines
from zsl.data.layouts.columns import (
    IMAGE_ID_COLUMN,
    PART_COLUMN,
    PATH_COLUMN,
    Reading,
    class_column,
    is_id_name,
    labels_in,
    no_class_column,
)
from zsl.data.layouts.image_finder import ImageFinder, is_address
from zsl.data.layouts.label_lists import IMAGE_ENDINGS, bare_list, cub_lists, json_labels
from zsl.data.names import match_names, name_key, named
from zsl.errors import ZslError, listed

_IMAGE_COLUMN = (*PATH_COLUMN, *IMAGE_ID_COLUMN)


def read_label_table(path: Path, folder: Path | None, reading: Reading) -> dict[Path, str]:
    """Each image's label. The images are looked for in `folder`, or else from the table's own."""
    finder = ImageFinder(path, folder)
    if made := cub_lists(path, reading) or json_labels(path, reading) or bare_list(path, finder, reading):
        return _labelled(made, "path", labels_in(made, "label"), finder)
    table = reading.table(path, _IMAGE_COLUMN)
    images = _image_column(table, finder)
    if not named([images], _IMAGE_COLUMN) and finder.find(images):
        raise ZslError(f"{path} has no header above the image {images!r}. Add one: path and label.")
    labels, source = _labels_of(table, images, reading)
    reading.notes.append(f"{path}: the image is the column {images!r}, and the class is {source}.")
    if parts := named(table.columns, PART_COLUMN):
        reading.notes.append(f"{path}: every row is used, whatever its {parts[0]!r}.")
    return _labelled(table, images, labels, finder)


def leads_to_images(path: Path) -> bool:
    """Whether the first rows of this file name images that are there, or on the web."""
    finder, reading = ImageFinder(path), Reading()
    if cub_lists(path, reading) or bare_list(path, finder, reading):
        return True
    table = reading.table(path, _IMAGE_COLUMN)
    starts = (table.cells(name)[:20] for name in named(table.columns, (*_IMAGE_COLUMN, "image url")))
    return any(is_address(cell) or finder.find(cell) for cells in starts for cell in cells)


def read_label_list(path: Path, reading: Reading) -> tuple[list[str], list[str] | None]:
    """Labels in the order of some rows or files; and the images that they are of, if the file says."""
    if path.suffix.lower() in ARRAY_SUFFIXES:
        arrays = open_arrays(path)
        return arrays.texts(arrays.require((*LABEL_ARRAYS, "arr_0"))), None
    if (lines := bare_labels(path, reading)) is not None:
        numbered = [match for line in lines if (match := re.fullmatch(r"(\d+)\s+(.+)", line))]
        if len({match[1] for match in numbered}) < len(lines):
            return lines, None
        # CUB's image_class_labels.txt: each image's number, and then its class.
        return [match[2] for match in sorted(numbered, key=lambda match: int(match[1]))], None
    if made := bare_list(path, None, reading):
        return labels_in(made, "label"), made.texts("path")
    table = reading.table(path, _IMAGE_COLUMN)
    images = next(iter(named(table.columns, _IMAGE_COLUMN)), None)
    labels, source = _labels_of(table, images, reading)
    reading.notes.append(f"{path}: the class is {source}.")
    return labels, None if images is None else table.texts(images)


def bare_labels(path: Path, reading: Reading) -> list[str] | None:
    """The lines of a file with a label on each, and no header."""
    lines = list(filled_lines(path).values()) if path.suffix.lower() in TEXT_SUFFIXES else []
    has_header = named([line.strip('"') for line in lines[:5]], reading.class_names())
    has_cells = any(re.search(rf"[,;|\t/]|\.({IMAGE_ENDINGS})\b", line, re.IGNORECASE) for line in lines)
    return lines if lines and not has_header and not has_cells else None


def _image_column(table: Table, finder: ImageFinder) -> str:
    """The column whose first cells lead to images: one named like a path or an id, or else any."""
    likely = named(table.columns, _IMAGE_COLUMN)
    starts = {name: table.cells(name)[:20] for name in table.columns if table.columns.count(name) == 1}
    # Under another name, a column of numbers is more likely the class than an id.
    others = [name for name, cells in starts.items() if name not in likely and not all(map(readings, cells))]
    paths = [name for name in named(likely, PATH_COLUMN) if not any(map(is_address, starts.get(name, [])))]
    files = [name for name in others if Path(starts[name][0]).suffix.lower() in IMAGE_SUFFIXES]
    for name in dict.fromkeys((*paths, *files, *likely, *others)):
        if any(map(finder.find, table.cells(name)[:20])):
            return name
    if addresses := [name for name, cells in starts.items() if any(map(is_address, cells))]:
        column = next((name for name in addresses if re.search("image|photo|img", name, re.I)), addresses[0])
        raise ZslError(
            f"{table.path} has web addresses in its column {column!r}, and zsl fetches no images. "
            "Download the images first, into the table's folder. "
            "Name each after its 'id', or add a column 'path'."
        )
    if not (expected := [*paths, *files, *likely]):
        raise ZslError(
            f"{table.path} has no column 'path'. Its header seems to be {listed(table.columns, 20)}."
        )
    return expected[0]


def _labels_of(table: Table, images: str | None, reading: Reading) -> tuple[list[str], str]:
    """Each row's label, and words for where it stands."""
    header = [name for name in table.columns if name and name != images]
    column = class_column(table.path, header, table.cells, reading)
    others = [name for name in header if not named([name], (*PART_COLUMN, *PATH_COLUMN))]
    others = [name for name in others if not is_id_name(name)] or others
    if column is None and (boxes := named(header, ["prediction string"])):  # ImageNet on Kaggle
        return [cell.split()[0] for cell in labels_in(table, boxes[0])], f"the first word of {boxes[0]!r}"
    if column is None and len(others) == 1:
        values = set(table.cells(others[0]))
        # Captions and measurements hardly repeat.
        if len(values) > max(2, 0.8 * len(table)) and not match_names(values, reading.known()):
            raise no_class_column(table.path, table.columns)
        column = others[0]
    if column is not None:
        return labels_in(table, column), f"the column {column!r}"
    if not others or not all({*table.cells(name)} <= {"0", "1", "0.0", "1.0"} for name in others):
        raise no_class_column(table.path, table.columns)
    marks = table.numbers(others)
    if len(odd := (marks.sum(axis=1) != 1).nonzero()[0]):
        raise ZslError(f"{table.place(odd[0])}: not one class alone is marked with 1. Give each image one.")
    return [others[at] for at in marks.argmax(axis=1)], f"the one of {listed(others)} that holds 1"


def _labelled(table: Table, column: str, labels: list[str], finder: ImageFinder) -> dict[Path, str]:
    labelled: dict[Path, str] = {}
    for row, (written, label) in enumerate(zip(table.texts(column), labels, strict=True)):
        if len(found := finder.find(written, label)) != 1:
            fault = f"{written!r} could be {listed(found)}" if found else f"there is no image {written!r}"
            raise ZslError(
                f"{table.place(row)}: {fault}. Give its path from the table's folder, or give the images' "
                "folder, with the table as data.labels=FILE or --labels FILE."
            )
        if name_key(labelled.setdefault(found[0], label)) != name_key(label):
            raise ZslError(
                f"{table.place(row)}: {written!r} is labelled {label!r} here, "
                f"and {labelled[found[0]]!r} above. Keep one."
            )
    return labelled
