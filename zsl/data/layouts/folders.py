"""Folders of images, and how each kind labels them. No image is opened."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES, refuse_pickle
from zsl.data.formats.images import files_under, is_hidden, is_image
from zsl.data.formats.records import columns_of, packed_column, read_arrow, unpack_images
from zsl.data.formats.tables import table_of
from zsl.data.layouts.columns import CLASS_COLUMN, class_column, no_class_column
from zsl.data.layouts.label_files import is_cub, is_fiftyone, read_label_file
from zsl.data.layouts.label_rows import LabelFile
from zsl.data.layouts.labelled_images import NAME_THE_LABELS, LabelledImages, holds_masks, labelled_by
from zsl.data.layouts.parts import (
    STAND_INS,
    MissingPartError,
    marks_of_no_label,
    part_of,
    parts_among,
    select_part,
)
from zsl.data.layouts.reader import Hints, Reader, anything, read_with
from zsl.data.names import column_key, match_names, name_key, named
from zsl.errors import AmbiguousInputError, DataError, DataWarning, UnreadableFileError, ZslError, listed

_TABLES = (".csv", ".tsv", ".xlsx", ".txt", ".json", ".jsonl", ".parquet", ".mat")
# Files that accompany images. Any other kind may be a picture that zsl cannot read.
_SIDECARS = re.compile(
    r"\.(arrow|md|rst|bib|xml|xmp|aae|ya?ml|toml|ini|cfg|html|log|db|py|pyc|ipynb|sh|pt|cache|identifier)"
)
_LABEL_FILE = re.compile(r"((image)?labels|_?annotations|_classes|metadata)\..*", re.IGNORECASE)
_WRAPPER = re.compile(
    r"images?|imgs?|jpe?g(images)?|photos|pictures|data(set)?|ilsvrc|clsloc|.*objectcategories|labell?ed"
)
_CAMERAS = "img|dsc[fn]?|pxl|dji|gopr|cimg|imgp|pict|sam|_mg|image|photo|frame|screenshot"
_NAMED_FILE = re.compile(rf"(?!(?:{_CAMERAS})[._ -])(\D+)[._ -]\d+", re.I)


def read_labelled_images(path: Path, labels: Path | None, hints: Hints) -> LabelledImages:
    """The images of a folder or of a file of labels, or those of a folder that `labels` names."""
    if not path.exists():
        raise UnreadableFileError(f"There are no images at {path}: check the path.")
    if path.is_dir():
        folder = Folder((path,), files_under(path), hints)
        found = _read(folder) if labels is None else _by_file(folder, labels)
        _warn_of_other_files(path, folder.files)
        return replace(found, near=[*found.near, path, *_above(path)])
    refuse_pickle(path)
    if labels or is_image(path) or path.suffix.lower() in (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar"):
        raise DataError(f"{path} is no folder of images. Unpack an archive, and give a folder.")
    if path.suffix.lower() in ARRAY_SUFFIXES:
        raise DataError(f"{path} holds arrays, and no images. Give features as data.features.")
    found = _packed([path], hints) if packed_column(path) else labelled_by(LabelFile(path, hints))
    return replace(found, near=[path.parent, *_above(path.parent)])


def find_images(path: Path) -> list[Path]:
    """The images in a folder at any depth, or inside a Parquet file, or the one at `path`."""
    if not path.is_dir():
        return unpack_images(path) if packed_column(path) else [path]
    _warn_of_other_files(path, files := files_under(path))
    return list(filter(is_image, files))


def _by_type(files: list[Path]) -> str:
    counts = Counter(file.suffix.lower() or "without a suffix" for file in files)
    return ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common())


def _may_be_picture(file: Path) -> bool:
    suffix = file.suffix.lower()
    return not (
        suffix in _TABLES or _SIDECARS.fullmatch(suffix) or file.name.upper() in ("README", "LICENSE")
    )


def _warn_of_other_files(folder: Path, files: list[Path]) -> None:
    if others := [file for file in files if not is_image(file) and _may_be_picture(file)]:
        message = f"{folder}: files that are no images that zsl reads are passed over: {_by_type(others)}."
        warnings.warn(message, DataWarning, stacklevel=2)


@dataclass(frozen=True)
class Folder:
    way: tuple[Path, ...]  # from the folder that the user gave down to this one
    files: list[Path]  # at any depth
    hints: Hints

    @property
    def path(self) -> Path:
        return self.way[-1]

    @cached_property
    def pictures(self) -> dict[str, list[Path]]:
        """By the name of the folder in this one that they are under, and "" for the loose ones."""
        groups, depth = defaultdict(list), len(self.path.parts)
        for file in filter(_may_be_picture, self.files):
            groups[file.parts[depth] if len(file.parts) > depth + 1 else ""].append(file)
        return dict(groups)

    @cached_property
    def tops(self) -> list[Path]:
        """The folders in this one that hold pictures, but for those of unlabelled ones."""
        marks = marks_of_no_label(self.pictures.keys() - {""}, self.hints.known)
        return [self.path / name for name in self.pictures if name and name not in marks]

    @cached_property
    def has_known_classes(self) -> bool:
        return 0 < len(self.tops) == len(match_names([top.name for top in self.tops], self.hints.known))

    @property
    def part(self) -> str:
        return next(filter(None, (part_of(each.name) for each in reversed(self.way))), "")

    def inner(self, top: Path) -> "Folder":
        depth = len(top.parts)
        return Folder(
            (*self.way, top), [file for file in self.files if file.parts[:depth] == top.parts], self.hints
        )

    def images(self, name: str) -> list[Path]:
        return list(filter(is_image, self.pictures.get(name, ())))


def _read(folder: Folder) -> LabelledImages:
    found = read_with(READERS, folder)
    piles = [name for name in folder.pictures if name and folder.path / name not in folder.tops]
    pile = {image: "" for name in piles for image in folder.images(name)}
    notes = [f"{folder.path}: the images in {listed(piles)} are unlabelled."] * bool(pile)
    return replace(
        found, labels=pile | found.labels, notes=found.notes + notes, near=[*found.near, folder.path]
    )


def _above(folder: Path) -> list[Path]:
    """The folders of the same data set above one such as `ILSVRC/Data/CLS-LOC/train`."""
    steps = pairwise([folder.resolve(), *folder.resolve().parents])
    return [step[1] for step in takewhile(lambda step: part_of(step[0].name) or _is_wrapper(step[0]), steps)]


def _is_wrapper(folder: Path) -> bool:
    return bool(_WRAPPER.fullmatch(column_key(folder.name))) or folder.name == folder.resolve().parent.name


def _tables_in(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.iterdir() if file.suffix.lower() in _TABLES and not is_hidden(file.name)
    )


def _by_file(folder: Folder, *files: Path) -> LabelledImages:
    if len(files) > 1:
        raise AmbiguousInputError(
            f"{listed(files)} could label {folder.path}. Name one with {NAME_THE_LABELS}."
        )
    return labelled_by(LabelFile(files[0], folder.hints, folder.path))


def _by_part(folder: Folder, parts: dict[Path, str], read: Callable[..., LabelledImages]) -> LabelledImages:
    """The wanted part. For testing, the validation part stands in where the test part has no labels."""
    found = None
    for part in STAND_INS[folder.hints.part]:
        chosen = [path for path in parts if parts[path] == part]
        if chosen and not (found and any(found.labels.values())):
            others = listed(path.name for path in folder.tops or parts if path not in chosen)
            note = f"{folder.path}: only the part {part!r} is read. Left out: {others}."
            found = replace(inner := read(*chosen), part=part, notes=[note, *inner.notes])
    if found is None:
        raise MissingPartError(f"{folder.path} has no {folder.hints.part} part. Give one of {listed(parts)}.")
    return found


def _shards(folder: Folder) -> list[Path]:
    """Hugging Face's Parquet and Arrow files, with the images inside."""
    files = [] if any(map(is_image, folder.files)) else folder.files
    return [file for file in files if not file.name.startswith("cache-") and packed_column(file)]


def _read_shards(folder: Folder) -> LabelledImages:
    shards = _shards(folder)
    parts = parts_among(shards) or {shard: part for shard in shards if (part := part_of(shard.parent.name))}
    if len(set(parts.values())) < 2:
        return _packed(shards, folder.hints)
    return _by_part(folder, parts, lambda *chosen: _packed(list(chosen), folder.hints))


def _packed(shards: list[Path], hints: Hints) -> LabelledImages:
    labels: dict[Path, str] = {}
    for shard in shards:
        content = read_arrow(shard).drop_columns([packed_column(shard)])
        table = table_of(shard, columns_of(content) or {"label": [""] * len(content)})
        if (column := class_column(shard, table.columns, table.cells, hints)) is None:
            raise no_class_column(shard, table.columns)
        labels.update(zip(unpack_images(shard), table.texts(column), strict=True))
    marks = marks_of_no_label(labels.values(), hints.known)
    note = f"{shards[0]}: the class is the column {column!r}. The images are copied to the cache folder."
    return LabelledImages(
        {image: "" if name in marks else name for image, name in labels.items()}, [note], None, column
    )


def _own_files(folder: Folder) -> list[Path]:
    """The labels that are part of a layout: CUB's, CoOp's, FiftyOne's or Hugging Face's."""

    def belongs(file: LabelFile) -> bool:
        if file.path.stem != "metadata" or file.suffix not in (".csv", ".jsonl", ".parquet"):
            name = file.path.name
            is_fiftyones = name == "labels.json" and is_fiftyone(file)
            return is_fiftyones or name.startswith("split_zhou") or (name == "images.txt" and is_cub(file))
        column = (folder.hints.class_column or "label", "label", "class")
        if not (file.table.has("file_name") and file.table.has(column)):  # it may hold only captions
            return False
        return not folder.has_known_classes or bool(
            match_names(set(file.table.cells(column)), file.hints.known)
        )

    return [path for path in _tables_in(folder.path) if belongs(LabelFile(path, folder.hints))]


def _lone_folder(folder: Folder) -> Path | None:
    """A folder such as `images/`, which holds the data and is no class."""
    tops = [top for top in folder.tops if folder.images(top.name)]
    if folder.has_known_classes or len(lone := [t for t in tops if not holds_masks(t.name)]) != 1:
        return None
    subfolders = {image.parent for image in folder.pictures[lone[0].name]} - {lone[0]}
    holds_classes = len(folder.tops) == 1 and len(subfolders) > 1
    return lone[0] if holds_classes or _is_wrapper(lone[0]) or part_of(lone[0].name) else None


def _read_lone_folder(folder: Folder) -> LabelledImages:
    found = _read(folder.inner(lone := _lone_folder(folder) or folder.path))
    others = [top.name for top in folder.tops if top != lone]
    notes = [f"The images are those of {lone}. Left out: {listed(others)}."] * bool(others)
    return replace(
        found, labels=dict.fromkeys(folder.images(""), "") | found.labels, notes=notes + found.notes
    )


def _has_parts(folder: Folder) -> bool:
    """Among vehicles, "train" is a class: it has no folders of its own, or else it is described."""
    parts = parts_among(folder.tops)
    inside = {image.parent for top in parts for image in folder.pictures[top.name]}
    is_split = len(set(parts.values())) > 1 or (2 * len(parts) >= len(folder.tops) and len(inside) > 1)
    return is_split and not match_names([top.name for top in parts], folder.hints.known)


def _read_parts(folder: Folder) -> LabelledImages:
    def read(*tops: Path) -> LabelledImages:
        if len(tops) > 1:
            raise AmbiguousInputError(f"{listed(tops)} are of the same part. Give one of them.")
        return _read(folder.inner(tops[0]))

    return _by_part(folder, parts_among(folder.tops), read)


def _read_class_folders(folder: Folder) -> LabelledImages:
    depth = len(folder.path.parts)
    below = {file: file.parts[depth:-1] for top in folder.tops for file in folder.pictures[top.name]}
    # SUN397 and Places365 have `a/abbey/1.jpg`.
    by_letter = all(re.match(r"([a-z])/\1[a-z]", "/".join(way)) for way in below.values())
    by_letter &= not folder.has_known_classes
    names = {file: " ".join(way[1:]) if by_letter else way[0] for file, way in below.items()}
    labels = _images_of(names, folder.hints)
    masks = _masks_among(labels, below)
    labels = {image: label for image, label in labels.items() if image not in masks}
    inner = {image: part_of(below[image][1]) for image in labels if len(below[image]) > 1 and not by_letter}
    parts = (inner if "train" in inner.values() else {}) | _parts_beside(folder, labels)
    images = list(labels)
    rows, part, notes = select_part(
        folder.path,
        list(labels.values()),
        [parts.get(image, "") for image in images],
        folder.hints.part,
        [*set(labels.values())],
    )
    if masks:
        notes.append(
            f"{folder.path}: {len(masks):,} masks of other images are left out, such as {min(masks)}."
        )
    empty = [top.name for top in folder.path.iterdir() if top.is_dir() and top.name not in folder.pictures]
    if empty := sorted(name for name in empty if not is_hidden(name)):
        notes.append(f"{folder.path}: {listed(empty)} holds no images.")
    note = f"{folder.path}: each folder {'under a letter' if by_letter else 'in it'} is a class."
    found = dict.fromkeys(folder.images(""), "") | {images[at]: label for at, label in rows.items()}
    return LabelledImages(found, [note, *notes], part)


def _masks_among(labels: dict[Path, str], below: dict[Path, tuple[str, ...]]) -> set[Path]:
    """`jay/masks/1.png` and `jay/1_mask.png`, where the class also has an image `1`."""
    stems = {image: re.sub(r"(?i)[ _-]mask([ _-]\d+)?$", "", image.stem) for image in labels}
    marked = {
        image for image in labels if stems[image] != image.stem or any(map(holds_masks, below[image][1:]))
    }
    pictures = {(label, image.stem) for image, label in labels.items() if image not in marked}
    return {image for image in marked if (labels[image], stems[image]) in pictures}


def _images_of(labels: dict[Path, str], hints: Hints) -> dict[Path, str]:
    """The files that zsl can read. A class that would be lost with the others is an error."""
    images = {file: label for file, label in labels.items() if is_image(file)}
    lost = set(labels.values()) - set(images.values())
    if lost := set(match_names(lost, hints.known)) if hints.only_known else lost:
        files = [file for file, label in labels.items() if label in lost]
        raise UnreadableFileError(
            f"The class {listed(sorted(lost))} has no image that zsl reads, only {_by_type(files)}, such as "
            f"{files[0]}. Convert them to JPEG or PNG, or move them away."
        )
    return images


def _parts_beside(folder: Folder, labels: dict[Path, str]) -> dict[Path, str]:
    """The parts that tables beside class folders give their images. A table of other classes is an error."""
    usual, parts = _files_near(folder), {}
    places = [folder.path] if folder.part else folder.way
    inner = [meta for place in places if (meta := place / "meta").is_dir()]  # as in Food-101
    tables = [table for place in (*places, *inner) for table in _tables_in(place)]
    for path in dict.fromkeys(usual + tables):
        file, pairs = LabelFile(path, folder.hints, folder.path), set()
        with suppress(ZslError):  # most files there are no labels at all
            content = read_label_file(file)
            rows = [] if content.predicted else content.rows
            marks = marks_of_no_label((row.label for row in rows), folder.hints.known)
            for row, found in zip(rows, file.finder.find(rows), strict=True):
                if len(found) == 1 and found[0] in labels:
                    pairs |= set() if row.label in marks else {(row.label, labels[found[0]])}
                    if part := row.part or part_of(path.name):
                        parts[found[0]] = part
        differ = any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True))
        of_classes = differ and (
            path in usual or file.json or named([content.class_column or ""], CLASS_COLUMN)
        )
        if of_classes and not folder.has_known_classes:
            raise AmbiguousInputError(
                f"{path} gives the images other classes than the folders in {folder.path} do. To use it, "
                f"give it as {NAME_THE_LABELS}. To use the folders, describe their classes or move it away."
            )
    return {} if folder.part else parts


def _files_near(folder: Folder) -> list[Path]:
    """The files whose names say that they label this folder, such as `train.csv` or `labels.csv`."""
    own, wanted = folder.part, folder.hints.part
    for place in [*reversed(folder.way), *(_above(folder.way[0]) if own else [])]:
        parts = parts_among(tables := _tables_in(place))
        for part in [own] if own else [*STAND_INS[wanted], "train"]:
            if found := [table for table in parts if parts[table] == part]:
                return found
        found = [table for table in tables if _LABEL_FILE.fullmatch(table.name)]
        if folder.hints.only_known:  # a pile's metadata, such as dates and places, are no labels
            found = [table for table in found if table.stem.lower() != "metadata"]
        if place != folder.path and own not in ("", "train"):  # ids may start again in each part
            found = [
                t for t in found if any(row.part for row in read_label_file(LabelFile(t, folder.hints)).rows)
            ]
        if found:
            return found
    return []


def _read_files_near(folder: Folder) -> LabelledImages:
    part = folder.part if folder.part in ("val", "test") else folder.hints.part
    return _by_file(replace(folder, hints=replace(folder.hints, part=part)), *_files_near(folder))


def _classes_in_names(folder: Folder) -> dict[Path, str]:
    """Each file's class, if all are named like `jay_1.jpg`, as in Oxford Pets."""
    names = {file: _NAMED_FILE.fullmatch(file.stem) for file in folder.pictures.get("", ())}
    labels = {file: name[1].strip("._ -") for file, name in names.items() if name}
    counts, known = Counter(map(name_key, labels.values())), folder.hints.known
    are_classes = match_names(set(labels.values()), known) if known else min(counts.values(), default=0) > 1
    return labels if are_classes and len(counts) > 1 and labels.keys() >= set(folder.images("")) else {}


def _read_names(folder: Folder) -> LabelledImages:
    labels = _images_of(_classes_in_names(folder), folder.hints)
    image, label = next(iter(labels.items()))
    return LabelledImages(
        labels, [f"{folder.path}: a file's name gives its class, so {image.name} is of {label!r}."]
    )


READERS = (
    Reader(_shards, _read_shards),
    Reader(_own_files, lambda folder: _by_file(folder, *_own_files(folder))),
    Reader(_lone_folder, _read_lone_folder),
    Reader(_has_parts, _read_parts),
    Reader(lambda folder: folder.tops, _read_class_folders),
    Reader(_files_near, _read_files_near),
    Reader(lambda folder: not folder.hints.only_known and _classes_in_names(folder), _read_names),
    Reader(anything, lambda folder: LabelledImages(dict.fromkeys(folder.images(""), ""))),
)
