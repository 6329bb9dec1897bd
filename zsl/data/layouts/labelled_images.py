"""Users' labelled images, in the layouts that docs/layouts.md lists. No image is opened."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES, refuse_pickle
from zsl.data.formats.images import IMAGE_SUFFIXES, files_under, images_under
from zsl.data.formats.records import ARROW_SUFFIXES
from zsl.data.layouts.columns import PATH_COLUMN, Reading
from zsl.data.layouts.label_tables import CUB_LISTS, bare_labels, read_label_list, read_label_table
from zsl.data.layouts.packed_images import packed_column, unpack_images
from zsl.data.layouts.parts import of_part, part_of, parts_among
from zsl.data.names import column_key, match_names, name_key, named
from zsl.errors import ZslError, ZslWarning, listed

_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt", ".json", ".jsonl", ".parquet", ".mat")
_LABEL_FILES = ("labels", "imagelabels", "annotations", "classes")
# Folders that hold the data and are no class.
_WRAPPER = re.compile(
    r"images?|imgs?|jpe?g(images)?|photos|pictures|data(set)?|ilsvrc|clsloc|.*objectcategories"
)
_NAMED_FILE = re.compile(
    r"(?!(?:img|dsc[fn]?|pxl|image|photo|frame|screenshot)[._ -])(\D+)[._ -]\d+", re.IGNORECASE
)


@dataclass(frozen=True)
class LabelledImages:
    labels: dict[Path, str]  # as the user spelt them
    folders: list[Path]  # where a list of the classes' names may lie, the nearest first


def read_labelled_images(
    path: Path, labels: Path | None = None, reading: Reading | None = None, part: str = "train"
) -> LabelledImages:
    """From a folder or a table; or from a folder and `labels`. Of train/, val/ and test/, `part` is read."""
    reading = reading or Reading()
    if not path.exists():
        raise ZslError(f"There are no images at {path}: check the path.")
    if labels is not None:
        if not path.is_dir():
            raise ZslError(
                f"{path} is no folder. Labels of their own go with a folder of images, or features."
            )
        return LabelledImages(_from_label_file(labels, path, reading), [labels.parent, path])
    if path.is_dir():
        return _from_folder([path], images_under(path), reading, part)
    refuse_pickle(path)
    if path.suffix.lower() in (*IMAGE_SUFFIXES, *_ARCHIVES, *ARRAY_SUFFIXES):
        raise ZslError(
            f"{path} is neither a folder of class folders nor a table of paths and labels. "
            "Unpack an archive first, and give features as data.features."
        )
    found = unpack_images([path], reading) if packed_column(path) else read_label_table(path, None, reading)
    return LabelledImages(found, [path.parent])


def _from_folder(way: list[Path], images: list[Path], reading: Reading, part: str) -> LabelledImages:
    """`way` leads from the folder that the user gave down to the one to read now."""
    folder = way[-1]
    near = [*reversed(way), way[0] / ".."] if part_of(way[0].name) or _is_wrapper(way[0]) else way[::-1]
    if not images:
        return LabelledImages(_from_shards(folder, reading, part), near)
    if table := _own_table(folder, reading):
        return LabelledImages(read_label_table(table, folder, reading), near)
    depth = len(folder.parts)
    below = {image: folder / image.parts[depth] for image in images if len(image.parts) > depth + 1}
    if inner := _inner_folder(folder, below, reading, part):
        return _from_folder([*way, inner], [image for image in below if below[image] == inner], reading, part)
    if not below:
        return LabelledImages(_from_flat_folder(way, images, reading), near)
    if loose := [image.name for image in images if image not in below]:
        message = f"{folder}: images in no class folder are left out: {listed(loose)}."
        warnings.warn(message, ZslWarning, stacklevel=2)
    reading.notes.append(f"{folder}: each folder in it is a class.")
    return LabelledImages({image: top.name for image, top in below.items()}, near)


def _is_wrapper(folder: Path) -> bool:
    return bool(_WRAPPER.fullmatch(column_key(folder.name))) or folder.name == folder.resolve().parent.name


def _own_table(folder: Path, reading: Reading) -> Path | None:
    """CUB's lists, or the table of Hugging Face's image folders if it has labels and not only captions."""
    if all((folder / name).is_file() for name in CUB_LISTS):
        return folder / CUB_LISTS[0]
    for table in (folder / name for name in _METADATA if (folder / name).is_file()):
        columns = reading.table(table, PATH_COLUMN).columns
        if named(columns, ["file_name"]) and named(columns, (str(reading.class_column), "label", "class")):
            return table
    return None


def _inner_folder(folder: Path, below: dict[Path, Path], reading: Reading, part: str) -> Path | None:
    """The part to read, or a lone folder such as `images/`; None if the folders are classes."""
    tops = sorted(set(below.values()))
    if len(tops) == 1 and (_is_wrapper(tops[0]) or part_of(tops[0].name)):
        return tops[0]
    parts = parts_among(tops)
    inside = {image.parent for image, top in below.items() if top in parts}
    # Among vehicles, "train" is a class: it has no folders of its own, or else it is described.
    if (
        2 * len(parts) < len(tops)
        or len(inside) < 2
        or match_names([top.name for top in parts], reading.known())
    ):
        return None
    if len(chosen := of_part(parts, part)) != 1:
        raise ZslError(f"{folder} has the parts {listed(top.name for top in parts)}. Give the folder of one.")
    others = listed(f"{top.name}/" for top in tops if top != chosen[0])
    use = "Training on" if part == "train" else "Testing on"
    reading.notes.append(f"{use} {chosen[0]}/ alone. Left out: {others}.")
    return chosen[0]


def _from_flat_folder(way: list[Path], images: list[Path], reading: Reading) -> dict[Path, str]:
    """Images with no class folders: their labels are in a file nearby, or else in their own names."""
    folder = way[-1]
    own_part = next(filter(None, (part_of(each.name) for each in reversed(way))), None)
    places = [*reversed(way), way[0] / ".."] if part_of(way[0].name) else way[::-1]
    for place in places:
        files = [file for file in sorted(place.iterdir()) if file.suffix.lower() in _TABLE_SUFFIXES]
        general = [
            file
            for file in files
            if _is_label_file(file) and (place == folder or own_part in (None, "train"))
        ]
        if len(tables := of_part(parts_among(files), own_part or "train") or general) == 1:
            return _from_label_file(tables[0], folder, reading)
        if tables:
            raise ZslError(
                f"{listed(tables)} could hold the labels of {folder}. "
                "Name the one with data.labels=FILE, or --labels FILE."
            )
    names = {image: _NAMED_FILE.fullmatch(image.stem) for image in images}
    labels = {image: name[1].strip("._ -") for image, name in names.items() if name}
    counts = Counter(map(name_key, labels.values()))
    if len(labels) == len(images) and len(counts) > 1 and min(counts.values()) > 1:
        example = f"{images[0].name} is of {labels[images[0]]!r}"
        reading.notes.append(f"{folder}: the class is the start of each file's name, so that {example}.")
        return labels
    raise _no_labels(folder)


def _is_label_file(file: Path) -> bool:
    return file.name != "classes.txt" and column_key(file.stem) in _LABEL_FILES


def _from_label_file(path: Path, folder: Path, reading: Reading) -> dict[Path, str]:
    lines = None if path.suffix.lower() in ARRAY_SUFFIXES else bare_labels(path, reading)
    if path.suffix.lower() not in ARRAY_SUFFIXES and (lines is None or len(set(lines)) == len(lines)):
        return read_label_table(path, folder, reading)
    # As in Oxford's flowers and ImageNet's validation set, only the order joins them.
    labels, images = read_label_list(path, reading)[0], images_under(folder)
    by_number = sorted(images, key=lambda image: re.sub(r"\d+", lambda run: run[0].zfill(30), str(image)))
    if len(labels) != len(images) or by_number != sorted(images, key=str):
        raise ZslError(
            f"{path} has {len(labels):,} labels and no file names, which does not tell whose they are among "
            f"the {len(images):,} images of {folder}. Give a table with the columns path and label."
        )
    reading.notes.append(f"{path} labels the images of {folder} in the order of their names.")
    return dict(zip(by_number, labels, strict=True))


def _from_shards(folder: Path, reading: Reading, part: str) -> dict[Path, str]:
    files = [file for file in files_under(folder) if file.suffix.lower() in ARROW_SUFFIXES]
    if not (shards := [file for file in files if not file.name.startswith("cache-") and packed_column(file)]):
        raise _no_labels(folder)
    # The part is in the name of the file, or of its folder.
    parts = parts_among(shards) or {shard: own for shard in shards if (own := part_of(shard.parent.name))}
    if len(set(parts.values())) > 1:
        if not (shards := of_part(parts, part)):
            raise ZslError(f"{folder} has no {part} part. Give one of its files, or their folder.")
        reading.notes.append(f"Of the parts of {folder}, only {parts[shards[0]]!r} is read.")
    return unpack_images(shards, reading)


def _no_labels(folder: Path) -> ZslError:
    return ZslError(
        f"{folder} has no class folders with images. Put each image in a folder named after its class, "
        "or give a table with the columns path and label as data.labels=FILE, or --labels FILE."
    )
