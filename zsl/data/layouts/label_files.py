"""Files of labels. Each reader gives the same rows: an image as written, its label, and its part."""

import ast
import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from zsl.data.formats.array_files import ARRAY_SUFFIXES, LABEL_ARRAYS, open_arrays
from zsl.data.formats.images import IMAGE_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.tables import Table
from zsl.data.formats.texts import filled_lines
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts import columns
from zsl.data.layouts.columns import IMAGE_ID_COLUMN, PART_COLUMN, PATH_COLUMN
from zsl.data.layouts.image_finder import ImageFinder, is_address, names_a_file, path_keys
from zsl.data.layouts.parts import marks_of_no_label, part_of
from zsl.data.layouts.reader import File, Reader, anything, read_with
from zsl.data.names import column_key, match_names, name_key, named
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError, ZslError, listed

CUB_LISTS = ("images.txt", "image_class_labels.txt")
# Columns that labelling tools and zsl add, which are neither classes nor features.
_LABEL_STUDIO = ("annotator", "created at", "updated at", "lead time", "agreement")
BOOKKEEPING = (*_LABEL_STUDIO, "rank", "probability", "known")
_NAMES_IMAGES = re.compile(
    r"(rel(ative)?|full|local|source|original)?((image|img|photo|pic(ture)?|scan|file)(file)?(name|path)?|path)"
)
_FOLDER_COLUMN = ("relative path", "folder", "subfolder", "folder name", "directory", "dir", "subdir", "path")
_ENDINGS = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES)
# A path, which has spaces only if it ends as an image does; a separator; and the rest of the line.
_BARE_ROW = re.compile(rf'"?([^\t",;|]+?\.(?:{_ENDINGS})|[^\s,;|"]+)"?(?:([\s,;|]+)(.*))?', re.IGNORECASE)


class Row(NamedTuple):
    image: str  # "" where only the order tells whose label it is
    label: str
    part: str = ""


class Labels(NamedTuple):
    rows: list[Row]
    note: str  # what was taken for what
    numbers: list[int] | None = None  # of the rows in the file
    class_column: str | None = None
    predicted: bool = False  # by `zsl predict`


@dataclass(frozen=True)
class LabelFile(File):
    folder: Path | None = None  # of the images, if they are not under the file's own

    @cached_property
    def finder(self) -> ImageFinder:
        return ImageFinder(self.path, self.folder)

    @cached_property
    def table(self) -> Table:
        return columns.table_at(self.path, self.hints, (*PATH_COLUMN, *IMAGE_ID_COLUMN))

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)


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


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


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
    names, marks = _coco_names(file), file.json.get("annotations", ())
    labels: dict[str, list[str]] = {str(image["id"]): [] for image in file.json["images"]}
    for mark in marks:
        labels.setdefault(str(mark["image_id"]), []).append(names[str(mark["category_id"])])
    rows = [
        row
        for each in file.json["images"]
        for row in _rows(
            each["file_name"],
            labels[str(each["id"])],
            "" if each.get("split") is None else str(each["split"]),
        )
    ]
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
    rows = [row for image, targets in labels for row in _rows(image, map(name, _each(targets)))]
    return Labels(rows, "these are FiftyOne's labels")


def _is_coop(file: LabelFile) -> bool:
    entries = [file.json[key] for key in file.json if part_of(key)] if file.has_keys() else []
    return any(entries) and all(isinstance(row, list) for rows in entries for row in _each(rows))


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
    if not all(isinstance(label, str | int | None) for each in file.json.values() for label in _each(each)):
        raise UnreadableFileError(
            f'{file.path} is in no form of labels that zsl reads, such as {{"1.jpg": "jay"}}.'
        )
    rows = [row for image, labels in file.json.items() for row in _rows(image, _each(labels))]
    return Labels(rows, "each key is an image, and its value is the class")


def _is_label_studio(file: LabelFile) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and isinstance(first.get("data"), dict)


def _names_in(value: Any) -> list[str]:
    """The labels in a list, or in one of Label Studio's answers. Of a path in a taxonomy, its end."""
    if isinstance(value, dict):
        kinds = [kind for kind in value if re.fullmatch(r"choices|taxonomy|\w*labels", kind)]
        return [str(_each(answer)[-1]) for kind in kinds for answer in value[kind]]
    return [name for each in value for name in _names_in(each)] if isinstance(value, list) else [str(value)]


def _label_studio(file: LabelFile) -> Labels:
    """The full export. Its other two are tables. A model's `predictions` in it are not labels."""
    answers: list[dict[str, list[str]]] = [{} for _ in file.json]
    for task, own in zip(file.json, answers, strict=True):
        for annotation in task.get("annotations", task.get("completions", ())):
            for result in () if annotation.get("was_cancelled") else annotation["result"]:
                if names := _names_in(result.get("value", {})):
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


def image_column(file: LabelFile) -> str | None:
    """The column of paths or file names; only if there is none, the column of ids."""
    table = file.table
    header = [name for name in table.columns if name and table.columns.count(name) == 1]
    starts = {name: list(filter(None, table.cells(name)))[:20] for name in header}
    ids = named(header, IMAGE_ID_COLUMN)
    paths = named(
        header, [*PATH_COLUMN, *(name for name in header if _NAMES_IMAGES.fullmatch(column_key(name)))]
    )
    files = [name for name in header if any(map(names_a_file, starts[name]))]
    web = [name for name in files if is_address(starts[name][0])]
    if ids:
        files = [name for name in files if name not in web or not _saved_by_id(file, name, ids[0])]
    local = sorted(named(files, paths), key=web.__contains__)
    classes = named(header, set(columns.class_columns(file.hints)) - {"name"})
    words = (name for name in header if name not in classes and not columns.has_numbers(starts[name]))
    distinct = (name for name in words if len(header) > 1 and len(set(table.cells(name))) == len(table))
    return next(iter(local or paths or files or ids or distinct), None)


def _saved_by_id(file: LabelFile, addresses: str, ids: str) -> bool:
    """Whether downloads go by their ids, as iNaturalist's do, whose addresses all end in `medium.jpg`.

    Beside addresses that end in names of their own, a mere number is taken for the number of the row.
    """
    cells = list(filter(None, file.table.cells(addresses)))
    have_names = 2 * len({path_keys(cell)[-1] for cell in cells}) > len(cells)
    are_numbers = all(map(str.isdecimal, file.table.cells(ids)))
    return not (have_names and are_numbers) and not file.finder.finds_any(cells[:20])


def _table(file: LabelFile) -> Labels:
    table, images = file.table, image_column(file)
    if odd := [name for name in table.columns if names_a_file(name) and "." in name]:
        raise UnreadableFileError(
            f"{file.path} has no header above the image {odd[0]!r}. Add one: path and label."
        )
    header = [name for name in table.columns if name and name != images]
    if table.has("annotator") and file.hints.class_column is None:  # Label Studio's answer, not its input
        header = named(header, ["choice"]) or header
    column = columns.class_column(table.path, header, table.cells, file.hints)
    _refuse_own_names(file, header, column)
    part_column, parts = columns.parts_in(table, [images, column])
    others = [
        name
        for name in header
        if not named([name], (str(part_column), *PART_COLUMN, *PATH_COLUMN, *BOOKKEEPING))
    ]
    others = [name for name in others if not columns.is_id_name(name)] or others
    labels, source = (
        (labels_in(table, column), f"the column {column!r}") if column else _unnamed_labels(file, others)
    )
    if table.has("known") and column != table.name_of("known"):
        labels = [label if is_known else "" for label, is_known in zip(labels, _known(table), strict=True)]
    written = [""] * len(table) if images is None else _paths(file, images)
    rows = dict(zip(table.row_numbers, map(Row, written, labels, parts), strict=True))
    if predicted := table.has("rank") and table.has("known"):
        ranks = zip(table.row_numbers, map(name_key, table.cells("rank")), strict=True)
        rows = {at: rows[at] for at, rank in ranks if not rank.isdecimal() or rank == "1"}
    note = f"the image is the column {images!r}, and " * bool(images) + f"the class is {source}"
    note += ", unless `known` is false" * predicted
    return Labels(list(rows.values()), note, list(rows), column, predicted)


def _refuse_own_names(file: LabelFile, header: list[str], column: str | None) -> None:
    """A `name` that hardly repeats, beside a `breed` that does, may be each animal's own."""
    table, hints = file.table, file.hints
    if column is None or hints.class_column or not named([column], ["name"]):
        return
    repeating = [
        name for name in named(header, columns.CLASS_COLUMN) if _repeats(set(table.cells(name)), table)
    ]
    if repeating and column not in repeating and not match_names(set(table.cells(column)), hints.known):
        raise AmbiguousInputError(
            f"{file.path}: the column {column!r} or {repeating[0]!r} could name the class. "
            + columns.NAME_THE_COLUMN
        )


def _repeats(values: set[str], table: Table) -> bool:
    """As labels do. Captions and measurements hardly do."""
    return len(values) <= max(2, 0.8 * len(table))


def _paths(file: LabelFile, images: str) -> list[str]:
    """The cells of the column `images`, each after its folder where a column of folders leads to them."""
    names = file.table.texts(images)
    for column in named([name for name in file.table.columns if name != images], _FOLDER_COLUMN):
        folders = [cell.strip() if cell.strip("./\\") else "" for cell in file.table.cells(column)]
        paths = [f"{folder}/{name}" if folder else name for folder, name in zip(folders, names, strict=True)]
        if any(
            path != name and file.finder.fits_whole(path) for path, name in zip(paths, names, strict=True)
        ):
            return paths
    return names


def _known(table: Table) -> list[bool]:
    """The column `known` of `zsl predict`, which is blank where the model could not tell."""
    blanks = marks_of_no_label(table.cells("known"), ())
    flags = [cell in blanks or columns.truth_of(cell) for cell in table.cells("known")]
    if None in flags:
        raise DataError(f"{table.place(flags.index(None))}: `known` must be true or false. Correct it.")
    return list(map(bool, flags))


def labels_in(table: Table, column: str) -> list[str]:
    """The labels of a column. A list of one is that label, and a longer one is `SEVERAL`."""
    cells = table.cells(column) if SEVERAL in table.cells(column) else table.texts(column)
    lists = {cell: _only_label(cell) for cell in set(cells) if re.match(r"""\{["']|\[[][{"'\d]""", cell)}
    return [lists.get(cell, cell) for cell in cells]


def _only_label(cell: str) -> str:
    try:
        names = set(_names_in(ast.literal_eval(cell)))  # which takes Python's quotes as well as JSON's
    except (LookupError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return SEVERAL if cell[-1] in "]}" else cell
    return "".join(names) if len(names) == 1 or cell == "[]" else SEVERAL


def _unnamed_labels(file: LabelFile, others: list[str]) -> tuple[list[str], str]:
    """The labels of a table with no column named like a class, and words for where they stand."""
    table = file.table
    if not others:
        return [""] * len(table), "not given"
    if boxes := named(others, ["prediction string"]):  # ImageNet on Kaggle
        return [cell.partition(" ")[0] for cell in table.texts(boxes[0])], f"the first word of {boxes[0]!r}"
    values = {cell for name in others for cell in table.cells(name)} - {""}
    if len(others) == 1 and (_repeats(values, table) or match_names(values, file.hints.known)):
        return labels_in(table, others[0]), f"the column {others[0]!r}"
    if len(others) == 1 or None in map(columns.truth_of, values):
        raise columns.no_class_column(table.path, table.columns)
    ticks = {cell for cell in values if columns.truth_of(cell)}
    rows = zip(*map(table.cells, others), strict=True)
    marked = ([name for name, cell in zip(others, row, strict=True) if cell in ticks] for row in rows)
    labels = [SEVERAL if len(names) > 1 else "".join(names) for names in marked]
    return labels, f"the one of {listed(others)} that holds 1"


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
    Reader(anything, _table),
)
