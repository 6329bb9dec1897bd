"""Users' labelled images, in the layouts that docs/reference/data.md lists. No image is opened."""

import re
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES, refuse_pickle
from zsl.data.formats.images import IMAGE_SUFFIXES, files_under, images_under
from zsl.data.formats.records import ARROW_SUFFIXES
from zsl.data.layouts.columns import PATH_COLUMN, Reading, UnlabelledError
from zsl.data.layouts.label_lists import CUB_LISTS
from zsl.data.layouts.label_tables import bare_labels, leads_to_images, read_label_list, read_label_table
from zsl.data.layouts.packed_images import packed_column, packed_labels
from zsl.data.layouts.parts import of_part, part_of, parts_among
from zsl.data.names import column_key, match_names, name_key
from zsl.errors import ZslError, ZslWarning, listed

_NAME_THE_LABELS = "data.labels=FILE, or --labels FILE"
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt", ".json", ".jsonl", ".parquet", ".mat")
_LABEL_FILES = ("labels", "imagelabels", "annotations", "classes", "metadata")
# Folders that hold the data and are no class.
_WRAPPER = re.compile(
    r"images?|imgs?|jpe?g(images)?|photos|pictures|data(set)?|ilsvrc|clsloc|.*objectcategories"
)
_NO_PHOTOGRAPHS = re.compile(r"annotations?|masks?|segmentations?|segmim|trimaps")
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
        return LabelledImages(_from_label_file(labels, path, reading), [labels.parent, path, *_above(path)])
    if path.is_dir():
        images, said = images_under(path), len(reading.notes)
        try:
            return _from_folder([path], images, reading, part)
        except UnlabelledError:
            if part != "test":
                raise
            del reading.notes[said:]
            with suppress(ZslError):  # a challenge keeps the labels of its test part to itself
                return _from_folder([path], images, reading, "val")
            raise
    refuse_pickle(path)
    if path.suffix.lower() in (*IMAGE_SUFFIXES, *_ARCHIVES, *ARRAY_SUFFIXES):
        is_features = path.suffix.lower() in ARRAY_SUFFIXES  # which `zsl fit` never takes for images
        advice = "Give features as data.features." if is_features else "Unpack an archive, and give a folder."
        raise ZslError(f"{path} is neither a folder of class folders nor a table of labels. {advice}")
    found = packed_labels([path], reading) if packed_column(path) else read_label_table(path, None, reading)
    return LabelledImages(found, [path.parent, *_above(path.parent)])


def _from_folder(way: list[Path], images: list[Path], reading: Reading, part: str) -> LabelledImages:
    """`way` leads from the folder that the user gave down to the one to read now."""
    folder = way[-1]
    near = [*reversed(way), *_above(way[0])]
    if not images:
        return LabelledImages(_from_shards(folder, reading, part), near)
    depth = len(folder.parts)
    below = {image: folder / image.parts[depth] for image in images if len(image.parts) > depth + 1}
    names = {top.name for top in below.values()}
    are_known = bool(names) and len(match_names(names, reading.known())) == len(names)
    if table := _own_table(folder, are_known, reading):
        return LabelledImages(read_label_table(table, folder, reading), near)
    if not below:
        return LabelledImages(_from_flat_folder(way, images, reading, part), near)
    if not are_known and (inner := _inner_folder(folder, below, reading, part)):
        return _from_folder([*way, inner], [image for image in below if below[image] == inner], reading, part)
    if loose := [image.name for image in images if image not in below]:
        message = f"{folder}: images in no class folder are left out: {listed(loose)}."
        warnings.warn(message, ZslWarning, stacklevel=2)
    if not are_known and _are_initials(below, depth):
        reading.notes.append(f"{folder}: the classes are the folders under each letter.")
        return LabelledImages({image: " ".join(image.parts[depth + 1 : -1]) for image in below}, near)
    if not are_known and (tables := [file for file in _tables_in(folder) if _may_label(file, reading)]):
        message = f"{listed(tables)} is not read. If it labels the images, give it as {_NAME_THE_LABELS}."
        warnings.warn(message, ZslWarning, stacklevel=2)
    reading.notes.append(f"{folder}: each folder in it is a class.")
    return LabelledImages({image: top.name for image, top in below.items()}, near)


def _above(folder: Path) -> list[Path]:
    """The folders of the same data set above one such as `ILSVRC/Data/CLS-LOC/train`."""
    steps = pairwise([folder.resolve(), *folder.resolve().parents])
    return [step[1] for step in takewhile(lambda step: part_of(step[0].name) or _is_wrapper(step[0]), steps)]


def _are_initials(below: dict[Path, Path], depth: int) -> bool:
    """As in SUN397 and Places365: `a/abbey/1.jpg`."""
    return all(
        len(image.parts) > depth + 2 and re.match(r"([a-z])/\1[a-z]", "/".join(image.parts[depth:]))
        for image in below
    )


def _is_wrapper(folder: Path) -> bool:
    return bool(_WRAPPER.fullmatch(column_key(folder.name))) or folder.name == folder.resolve().parent.name


def _own_table(folder: Path, are_known: bool, reading: Reading) -> Path | None:
    """CUB's lists, or the table of Hugging Face's image folders if it has labels and not only captions.

    Folders that `are_known` classes go before labels that are not.
    """
    if all((folder / name).is_file() for name in CUB_LISTS):
        return None if are_known else folder / CUB_LISTS[0]
    for path in (folder / name for name in _METADATA if (folder / name).is_file()):
        table = reading.table(path, PATH_COLUMN)
        if table.has("file_name") and table.has(label := (str(reading.class_column), "label", "class")):
            return None if are_known and not match_names(set(table.cells(label)), reading.known()) else path
    return None


def _inner_folder(folder: Path, below: dict[Path, Path], reading: Reading, part: str) -> Path | None:
    """The part to read, or a lone folder such as `images/`; None if the folders are classes."""
    tops = sorted(set(below.values()))
    photographs = [top for top in tops if not _NO_PHOTOGRAPHS.fullmatch(column_key(top.name))]
    if len(photographs) == 1 and (_is_wrapper(lone := photographs[0]) or part_of(lone.name)):
        if beside := [f"{top.name}/" for top in tops if top != lone]:
            reading.notes.append(f"The images are those of {lone}/. Left out: {listed(beside)}.")
        return lone
    if len(tops) == 1 and len({image.parent for image in below} - {*tops}) > 1:
        return tops[0]
    parts = parts_among(tops)
    inside = {image.parent for image, top in below.items() if top in parts}
    # Among vehicles, "train" is a class: it has no folders of its own, or else it is described.
    is_split = 2 * len(parts) >= len(tops) or 1 < len(set(parts.values())) < len(inside)
    if not is_split or len(inside) < 2 or match_names([top.name for top in parts], reading.known()):
        return None
    if len(chosen := of_part(parts, part)) != 1:
        raise ZslError(f"{folder} has the parts {listed(top.name for top in parts)}. Give the folder of one.")
    others = listed(f"{top.name}/" for top in tops if top != chosen[0])
    use = "Training on" if part == "train" else "Testing on"
    reading.notes.append(f"{use} {chosen[0]}/ alone. Left out: {others}.")
    return chosen[0]


def _from_flat_folder(way: list[Path], images: list[Path], reading: Reading, part: str) -> dict[Path, str]:
    """Images with no class folders: their labels are in a file nearby, or else in their own names."""
    folder = way[-1]
    own_part = next(filter(None, (part_of(each.name) for each in reversed(way))), None)
    for place in [*reversed(way), *(_above(way[0]) if own_part else [])]:
        parts = parts_among(files := _tables_in(place))
        if own_part:  # ids may start again in each part
            tables = [file for file in parts if parts[file] == own_part]
        else:
            tables = of_part(parts, part) or of_part(parts, "train")
        if not tables and (place == folder or own_part in (None, "train")):
            tables = [f for f in files if column_key(f.stem) in _LABEL_FILES and f.name != "classes.txt"]
        if len(tables) == 1:
            return _from_label_file(tables[0], folder, reading)
        if tables:
            raise ZslError(
                f"{listed(tables)} could hold the labels of {folder}. Name the one with {_NAME_THE_LABELS}."
            )
    names = {image: _NAMED_FILE.fullmatch(image.stem) for image in images}
    labels = {image: name[1].strip("._ -") for image, name in names.items() if name}
    counts = Counter(map(name_key, labels.values()))
    if len(labels) == len(images) and len(counts) > 1 and min(counts.values()) > 1:
        example = f"{images[0].name} is of {labels[images[0]]!r}"
        reading.notes.append(f"{folder}: the class is the start of each file's name, so that {example}.")
        return labels
    raise _no_labels(folder)


def _tables_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.iterdir()) if file.suffix.lower() in _TABLE_SUFFIXES]


def _may_label(file: Path, reading: Reading) -> bool:
    """Whether it is a table that has classes, and names images that are there."""
    with suppress(ZslError):
        table = reading.table(file, PATH_COLUMN)
        return table.has(reading.class_names()) and leads_to_images(file)
    return False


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
    return packed_labels(shards, reading)


def _no_labels(folder: Path) -> ZslError:
    return UnlabelledError(
        f"{folder} has no class folders with images. Put each image in a folder named after its class, "
        f"or give a table with the columns path and label as {_NAME_THE_LABELS}."
    )
