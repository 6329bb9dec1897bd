"""Files of labels. Each reader gives the same rows: an image as written, its label, and its part."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from zsl.data.formats.array_files import ARRAY_SUFFIXES, LABEL_ARRAYS, open_arrays
from zsl.data.formats.images import IMAGE_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.texts import filled_lines
from zsl.data.layouts import columns
from zsl.data.layouts.columns import IMAGE_ID_COLUMN, PATH_COLUMN
from zsl.data.layouts.image_finder import names_a_file
from zsl.data.layouts.label_rows import LabelFile, Labels, Row, as_list, names_in
from zsl.data.layouts.label_tables import read_label_table
from zsl.data.layouts.parts import part_of
from zsl.data.layouts.reader import File, Reader, anything, read_with
from zsl.data.names import name_key, named
from zsl.errors import AmbiguousInputError, UnreadableFileError, ZslError, listed

CUB_LISTS = ("images.txt", "image_class_labels.txt")
_ENDINGS = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES)
# A path, which has spaces only if it ends as an image does; a separator; and the rest of the line.
_BARE_ROW = re.compile(rf'"?([^\t",;|]+?\.(?:{_ENDINGS})|[^\s,;|"]+)"?(?:([\s,;|]+)(.*))?', re.IGNORECASE)


def read_label_file(file: LabelFile) -> Labels:
    try:
        return read_with(READERS, file)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if isinstance(error, ZslError) or file.json is None:
            raise
        raise UnreadableFileError(
            f"{file.path} starts as a known form of labels, but is not whole ({error!r}). Export it again."
        ) from error


def _rows(image: object, labels: Iterable[object], part: str = "") -> list[Row]:
    """A row for each of an image's labels, or one with none."""
    names = ["" if label is None else str(label).strip() for label in labels]
    return [Row(str(image), name, part) for name in names or [""]]


def is_cub(file: File) -> bool:
    return file.path.name in CUB_LISTS and all(file.path.with_name(name).is_file() for name in CUB_LISTS)


def _cub(file: LabelFile) -> Labels:
    """Lists that are joined by the number that starts each line."""

    def numbered(name: str) -> dict[str, str]:
        lines = filled_lines(path) if (path := file.path.with_name(name)).is_file() else {}
        rows = {at: re.fullmatch(r"(\d+)[\s,;]+(.+)", line) for at, line in lines.items()}
        if odd := [at for at, row in rows.items() if not row]:
            raise UnreadableFileError(f"{path}, row {odd[0]}: it must hold a number, a space, and one value.")
        return {name_key(row[1]): row[2] for row in rows.values() if row}

    images, labels, split = map(numbered, (*CUB_LISTS, "train_test_split.txt"))
    parts = {key: "train" if columns.truth_of(flag) else "test" for key, flag in split.items()}
    rows = [Row(image, labels.get(key, ""), parts.get(key, "")) for key, image in images.items()]
    return Labels(rows, f"{CUB_LISTS[0]} lists the images, and {CUB_LISTS[1]} their classes")


def _coco_names(file: LabelFile) -> dict[str, str]:
    """By id. Two categories of one name are told apart by their supercategories."""
    used = {str(mark["category_id"]) for mark in file.json.get("annotations", ())}
    categories = {str(each["id"]): each for each in file.json["categories"] if str(each["id"]) in used}
    pairs = {key: (each.get("name", key), each.get("supercategory")) for key, each in categories.items()}
    counts = Counter(name for name, _ in set(pairs.values()))
    return {
        key: f"{name} ({group})" if group and counts[name] > 1 else name
        for key, (name, group) in pairs.items()
    }


def _coco(file: LabelFile) -> Labels:
    names = _coco_names(file)
    labels: dict[str, list[str]] = {str(image["id"]): [] for image in file.json["images"]}
    for mark in file.json.get("annotations", ()):
        labels.setdefault(str(mark["image_id"]), []).append(names[str(mark["category_id"])])
    rows = []
    for image in file.json["images"]:
        part = "" if image.get("split") is None else str(image["split"])
        rows += _rows(image["file_name"], labels[str(image["id"])], part)
    return Labels(rows, "each image's class is the category of its annotation")


def is_fiftyone(file: LabelFile) -> bool:
    return file.has_keys("labels") and isinstance(file.json["labels"], dict)


def _fiftyone(file: LabelFile) -> Labels:
    names = {str(at): name for at, name in enumerate(file.json.get("classes") or ())}

    def name(target: Any) -> Any:
        target = target["label"] if isinstance(target, dict) else target
        is_number = names and name_key(target).isdecimal() and target not in names.values()
        return names[name_key(target)] if is_number else target

    labels = file.json["labels"].items()
    rows = [row for image, targets in labels for row in _rows(image, map(name, as_list(targets)))]
    return Labels(rows, "these are FiftyOne's labels")


def _is_coop(file: LabelFile) -> bool:
    entries = [file.json[key] for key in file.json if part_of(key)] if file.has_keys() else []
    return any(entries) and all(isinstance(row, list) for rows in entries for row in as_list(rows))


def _coop(file: LabelFile) -> Labels:
    rows = [
        Row(image, str(name), part)
        for part in filter(part_of, file.json)
        for image, _, name in file.json[part]
    ]
    return Labels(rows, "each entry is an image, its class's number, and its class")


def _predictions(file: LabelFile) -> Labels:
    pairs = [
        (each["image"], each["classes"][: each["known"] is not False]) for each in file.json["predictions"]
    ]
    rows = [row for image, best in pairs for row in _rows(image, (each["class"] for each in best))]
    return Labels(rows, "each image's class is its likeliest, unless `known` is false", predicted=True)


def _mapping(file: LabelFile) -> Labels:
    if not all(isinstance(label, str | int | None) for each in file.json.values() for label in as_list(each)):
        raise UnreadableFileError(
            f'{file.path} is in no form of labels that zsl reads, such as {{"1.jpg": "jay"}}.'
        )
    rows = [row for image, labels in file.json.items() for row in _rows(image, as_list(labels))]
    return Labels(rows, "each key is an image, and its value is the class")


def _is_label_studio(file: LabelFile) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and isinstance(first.get("data"), dict)


def _label_studio(file: LabelFile) -> Labels:
    """The full export. Its other two are tables. A model's `predictions` in it are not labels."""
    answers: list[dict[str, list[str]]] = [{} for _ in file.json]
    for task, own in zip(file.json, answers, strict=True):
        for annotation in task.get("annotations", task.get("completions", ())):
            for result in () if annotation.get("was_cancelled") else annotation["result"]:
                if names := names_in(result.get("value", {})):
                    own.setdefault(result["from_name"], []).extend(names)
    fields = sorted({field for own in answers for field in own})
    if len(fields := named(fields, [file.hints.class_column or ""]) or fields) > 1:
        raise AmbiguousInputError(
            f"{file.path}: {listed(fields)} could name the class. {columns.NAME_THE_COLUMN}"
        )
    field, data = next(iter(fields), ""), file.json[0]["data"]
    key, *_ = named(list(data), PATH_COLUMN) or sorted(data, key=lambda key: not names_a_file(str(data[key])))
    pairs = zip(file.json, answers, strict=True)
    rows = [row for task, own in pairs for row in _rows(task["data"][key], own.get(field, ()))]
    return Labels(rows, f"each task's class is its annotation {field!r}", class_column=field)


def _array(file: LabelFile) -> Labels:
    arrays = open_arrays(file.path)
    key = arrays.require((*LABEL_ARRAYS, "arr_0"))
    return Labels([Row("", label) for label in arrays.texts(key)], f"the labels are `{key}`")


def _has_header(file: LabelFile) -> bool:
    cells = [
        cell.strip('" ') for line in list(file.lines.values())[:10] for cell in re.split("[\t,;|]", line)
    ]
    return bool(named(cells, (*columns.class_columns(file.hints), *PATH_COLUMN, *IMAGE_ID_COLUMN)))


def listed_images(file: LabelFile) -> list[str]:
    """The paths or ids that start the lines of a list with no header. Empty for any other file."""
    rows = [row for row in map(_BARE_ROW.fullmatch, file.lines.values()) if row]
    if rows and names_a_file(rows[0][1]):
        return [row[1] for row in rows]
    ids = [row[1] for row in rows if "/" in row[1] or (row[3] and re.search(r"\d", row[1]))]
    return ids if len(file.lines) == len(ids) < 2 * len(set(ids)) and not _has_header(file) else []


def _bare_list(file: LabelFile) -> Labels:
    """An image and its label on each line. With no labels, an image's folder is its class."""
    matches = {at: _BARE_ROW.fullmatch(line) for at, line in file.lines.items()}
    has_labels, rows = any(match and match[3] for match in matches.values()), {}
    for at, match in matches.items():
        if not match:
            raise UnreadableFileError(f"{file.path}, row {at}: it must hold an image and its label.")
        label, *more = _cells(match[2], match[3]) if match[3] else [""]
        if more and readings(label) and not part_of(more[0]):  # it may be the corner of a box
            raise AmbiguousInputError(
                f"{file.path} has several values after each image, and no header to tell which is the class. "
                "Save it as CSV, with the columns path and label."
            )
        folder = Path(match[1].replace("\\", "/")).parent.name
        rows[at] = Row(match[1], label if has_labels else folder, next(filter(part_of, more), ""))
    ends = {part_of(row.label.rpartition(" ")[2]) if " " in row.label else "" for row in rows.values()}
    if all(ends) and len(ends) > 1:  # as in `1.jpg blue jay train`
        rows = {at: Row(row.image, *row.label.rsplit(maxsplit=1)) for at, row in rows.items()}
    source = "what follows it" if has_labels else "its folder"
    return Labels(list(rows.values()), f"each line starts with an image, whose class is {source}", list(rows))


def _cells(gap: str, rest: str) -> list[str]:
    """What follows an image. Spaces part only numbers, since a name may have some."""
    if separator := re.search(r"[\t,;|]", gap):
        blanks = [""] * (gap.count(separator[0]) - 1) * (separator[0] != "\t")
        return blanks + next(csv.reader([rest], delimiter=separator[0], skipinitialspace=True))
    return rest.split() if re.fullmatch(r"n?[-\d.\s]+", rest) else [rest.strip('"')]


def _is_label_a_line(file: LabelFile) -> bool:
    has_cells = any(re.search(r"[,;|\t]", line) or names_a_file(line) for line in file.lines.values())
    return bool(file.lines) and not has_cells and not _has_header(file)


def _label_a_line(file: LabelFile) -> Labels:
    return Labels([Row("", line.strip('"')) for line in file.lines.values()], "each line is a label")


READERS = (
    Reader(is_cub, _cub),
    Reader(lambda file: file.has_keys("images", "categories"), _coco),
    Reader(is_fiftyone, _fiftyone),
    Reader(lambda file: file.has_keys("predictions"), _predictions),
    Reader(_is_coop, _coop),
    Reader(LabelFile.has_keys, _mapping),
    Reader(_is_label_studio, _label_studio),
    Reader(lambda file: file.suffix in ARRAY_SUFFIXES, _array),
    Reader(listed_images, _bare_list),
    Reader(_is_label_a_line, _label_a_line),
    Reader(anything, read_label_table),
)
