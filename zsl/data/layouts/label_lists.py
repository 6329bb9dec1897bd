"""Labels with no header, as a table of `path` and `label`: a bare list, CUB's lists, or JSON."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from zsl.data.formats.images import IMAGE_SUFFIXES
from zsl.data.formats.matrices import TEXT_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.records import read_json
from zsl.data.formats.tables import Table, table_of
from zsl.data.formats.texts import filled_lines
from zsl.data.layouts.columns import Reading
from zsl.data.layouts.image_finder import ImageFinder
from zsl.data.names import name_key
from zsl.errors import ZslError, listed

CUB_LISTS = ("images.txt", "image_class_labels.txt")
IMAGE_ENDINGS = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES)
# A path, which has spaces only if it ends as an image does; a separator; and the rest of the line.
_BARE_ROW = re.compile(rf'"?([^\t"]+?\.(?:{IMAGE_ENDINGS})|[^\s,;|"]+)"?(?:([\s,;|]+)(.*))?', re.IGNORECASE)


def _pairs_table(path: Path, rows: Iterable[tuple[int, object, object]]) -> Table:
    numbers, paths, labels = zip(*rows, strict=True)
    return replace(table_of(path, {"path": paths, "label": labels}), row_numbers=list(numbers))


def cub_lists(path: Path, reading: Reading) -> Table | None:
    """Two lists, joined by the number that starts each line."""
    images, classes = (path.with_name(name) for name in CUB_LISTS)
    if path not in (images, classes) or not (images.is_file() and classes.is_file()):
        return None
    label_of = {name_key(key): label for _, key, label in _numbered(classes)}
    rows = [(at, file, label_of.get(name_key(key))) for at, key, file in _numbered(images)]
    if unlabelled := [file for _, file, label in rows if label is None]:
        raise ZslError(
            f"{classes} has no line for the image {listed(unlabelled)}. Add it, or remove the image."
        )
    reading.notes.append(f"{images} lists the images, and {classes} their classes.")
    return _pairs_table(images, rows)


def _numbered(path: Path) -> list[tuple[int, str, str]]:
    rows = {at: re.fullmatch(r"(\d+)[\s,;]+(.+)", line) for at, line in filled_lines(path).items()}
    if odd := [at for at, row in rows.items() if not row] or [1] * (not rows):
        raise ZslError(f"{path}, row {odd[0]}: it must hold an image's number, a space, and one value.")
    return [(at, row[1], row[2]) for at, row in rows.items() if row]


def json_labels(path: Path, reading: Reading) -> Table | None:
    """Each image's label under its path; or COCO's form, as the iNaturalist challenges publish it."""
    if path.suffix.lower() != ".json" or not isinstance(content := read_json(path), dict):
        return None
    if content and all(isinstance(label, str | int) for label in content.values()):
        reading.notes.append(f"{path}: each key is an image, and its value is the class.")
        return _pairs_table(path, [(at, *pair) for at, pair in enumerate(content.items(), start=1)])
    try:
        files = {image["id"]: image["file_name"] for image in content["images"]}
        names = {each["id"]: each.get("name", each["id"]) for each in content["categories"]}
        marks = enumerate(content["annotations"], start=1)
        table = _pairs_table(path, [(at, files[m["image_id"]], names[m["category_id"]]) for at, m in marks])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ZslError(
            f"{path} must be a list of records with a path and a label, or have COCO's matching "
            "'images', 'annotations' and 'categories'."
        ) from error
    reading.notes.append(f"{path}: each image's class is the category of its annotation.")
    return table


def bare_list(path: Path, finder: ImageFinder | None, reading: Reading) -> Table | None:
    """A path and a label on each line, with no header. With no label, the image's folder is its class.

    With no `finder`, the images need not be there.
    """
    lines = filled_lines(path) if path.suffix.lower() in (*TEXT_SUFFIXES, ".lst") else {}
    first = _BARE_ROW.fullmatch(next(iter(lines.values()), ""))
    if first is None or not re.search(r"[\d./\\]", first[1]):
        return None
    if not (finder.find(first[1]) if finder else Path(first[1]).suffix.lower() in IMAGE_SUFFIXES):
        return None
    rows = []
    for at, line in lines.items():
        if not (row := _BARE_ROW.fullmatch(line)) or bool(row[3]) != bool(first[3]):
            raise ZslError(f"{path}, row {at}: it must hold an image and its label, as the first row does.")
        rows.append([row[1], *(_cells(row[2], row[3]) if row[3] else [Path(row[1]).parent.name])])
    images, labels = [row[0] for row in rows], [row[1] for row in rows]
    source = "what follows it" if first[3] else "its folder"
    if len(rows[0]) > 2 and readings(labels[0]):  # which may be the corner of a box
        names = [Path(image).name.rpartition("_")[0] for image in images]  # as in Oxford Pets
        if not 1 < len(set(names)) == len(set(labels)) == len(set(zip(names, labels, strict=True))):
            raise ZslError(
                f"{path} has several values after each image, and no header to tell which is the class. "
                "Save it as CSV, with the columns path and label."
            )
        labels, source = names, "the start of its name"
    reading.notes.append(f"{path} has no header: each line starts with an image, whose class is {source}.")
    return _pairs_table(path, zip(lines, images, labels, strict=True))


def _cells(gap: str, rest: str) -> list[str]:
    """What follows an image. Spaces part only numbers, since a name may have some."""
    if separator := re.search(r"[\t,;|]", gap):
        return next(csv.reader([rest], delimiter=separator[0], skipinitialspace=True))
    return rest.split() if re.fullmatch(r"n?[\d.\s]+", rest) else [rest.strip('"')]
