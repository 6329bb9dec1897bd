"""Joining the rows of a file of labels to the images that they mean."""

import os
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from zsl.data.formats.images import images_under
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts.image_finder import is_address
from zsl.data.layouts.label_files import read_label_file
from zsl.data.layouts.label_rows import LabelFile
from zsl.data.layouts.parts import STAND_INS, is_split, part_of, select_part
from zsl.data.names import column_key, name_key
from zsl.errors import AmbiguousInputError, DataWarning, UnreadableFileError, listed

NAME_THE_LABELS = "data.labels=FILE, or --labels FILE"


@dataclass(frozen=True)
class LabelledImages:
    labels: dict[Path, str]  # as the user spelt them, and "" for an unlabelled image
    notes: list[str] = field(default_factory=list)
    part: str | None = None
    class_column: str | None = None
    near: list[Path] = field(default_factory=list)  # folders that may hold a list of names, nearest first


def labelled_by(file: LabelFile) -> LabelledImages:
    """The images of the wanted part. One that is absent or has two labels is an error, unless skipped."""
    content, hints = read_label_file(file), file.hints
    written, labels, parts = ([row[at] for row in content.rows] for at in range(3))
    found = file.finder.find(content.rows) if any(written) and not any(parts) else None
    if found and not (part_of(file.path.name) or content.predicted):
        parts = _parts_by_folder(found, labels)
    chosen, part, notes = select_part(file.path, labels, parts, hints.part, hints.known)
    notes = [f"{file.path}: {content.note}.", *notes]
    if not any(written):
        in_order = _in_order(file, labels, content.class_column)
        found = [[in_order[at]] for at in chosen]
        notes.append(f"{file.path} labels the images of {file.folder} in the order of their names.")
    elif found is None or any(parts):  # only the chosen rows settle which file a row means
        found = file.finder.find([content.rows[at] for at in chosen])

    def place(at: int) -> str:
        return f"{file.path}, row {content.numbers[at]}" if content.numbers else str(file.path)

    faults, rows_of = {}, defaultdict(list)
    for at, files in zip(chosen, found, strict=True):
        if len(files) == 1:
            rows_of[files[0]].append(at)
        else:
            fault = f"could be {listed(files)}" if files else "is not found"
            faults[at] = f"{place(at)}: the image {written[at]!r} {fault}."
    if faults and not rows_of:
        advice = f"Give paths from the file's folder, or the images' folder with {NAME_THE_LABELS}."
        if any(map(is_address, written)) or _has_addresses(file):
            advice = "zsl fetches no images: download them first, named as their addresses end."
        raise UnreadableFileError(f"{next(iter(faults.values()))} {advice}")
    labelled = {}
    for image, rows in rows_of.items():
        names = list({name_key(chosen[at]): chosen[at] for at in rows if chosen[at]}.values())
        if len(names) > 1 or SEVERAL in names:
            several = f"the labels {listed(names)}" if len(names) > 1 else "several labels"
            faults[rows[-1]] = f"{place(rows[-1])}: the image {written[rows[-1]]!r} has {several}."
        else:
            labelled[image] = "".join(names)
    if (stops := [faults[at] for at in faults if chosen[at]]) and not hints.skip_unreadable:
        more = f" So it is with {len(stops) - 1:,} more." * (len(stops) > 1)
        raise UnreadableFileError(
            f"{stops[0]}{more} Correct that, or go on without them: --skip-unreadable, "
            "or data.skip_unreadable=true."
        )
    for fault in dict.fromkeys(faults.values()):
        warnings.warn(f"Skipped. {fault}", DataWarning, stacklevel=2)
    kept = set(map(name_key, {"", SEVERAL, *labelled.values()}))
    if lost := sorted(label for label in set(chosen.values()) if name_key(label) not in kept):
        warnings.warn(f"No image is left of the class {listed(lost, 20)}.", DataWarning, stacklevel=2)
    if hints.only_known and part is None:
        taken = {image.resolve() for image in rows_of}
        labelled |= {image: "" for image in _rest_of_pile(file) if image.resolve() not in taken}
    return LabelledImages(labelled, notes, part, content.class_column, [file.path.parent])


def _parts_by_folder(found: list[list[Path]], labels: list[str]) -> list[str]:
    """The parts of a table that lists images both in `train/` and in `test/`. A class's folder is no part."""
    ways = [files[0].absolute().parts[:-1] if len(files) == 1 else () for files in found]
    shared = len(os.path.commonprefix(list(filter(None, ways))))  # noqa: RUF071  (of folders, not letters)
    parts = []
    for way, label in zip(ways, labels, strict=True):
        folders = [
            name for name in way[shared:] if part_of(name) in STAND_INS and name_key(name) != name_key(label)
        ]
        parts.append(part_of(folders[0]) if folders else "")
    return parts if is_split(parts) else [""] * len(parts)


def holds_masks(folder: str) -> bool:
    return bool(re.fullmatch(r"annotations?|masks?|segmentations?|segmim|trimaps", column_key(folder)))


def _rest_of_pile(file: LabelFile) -> list[Path]:
    """The images of the folder that the file labels in part. None, where some may be kept for testing."""
    if file.folder is None:
        return []
    images, depth = images_under(file.folder), len(file.folder.parts)
    folders = {name for image in images for name in image.parts[depth:-1]}
    names = {*folders, *(each.name for each in file.path.parent.iterdir())}
    is_tested = {"val", "test"} & set(map(part_of, names))
    return [] if is_tested or any(map(holds_masks, folders)) else images


def _has_addresses(file: LabelFile) -> bool:
    return any("://" in line for line in file.lines.values())


def _in_order(file: LabelFile, labels: list[str], class_column: str | None) -> list[Path]:
    """The images that labels without names belong to, as in Oxford's flowers, if their order is clear."""
    images = images_under(file.folder) if file.folder else []
    by_number = sorted(images, key=lambda image: re.sub(r"\d+", lambda run: run[0].zfill(30), str(image)))
    has_more = class_column is not None and len(list(filter(None, file.table.columns))) > 1
    are_ids = {image.stem for image in images} >= set(labels) and len(set(labels)) == len(labels)
    if (
        has_more
        or are_ids
        or not labels
        or len(labels) != len(images)
        or by_number != sorted(images, key=str)
    ):
        raise AmbiguousInputError(
            f"{file.path} has {len(labels):,} labels and no file names, which does not tell whose they are "
            f"among {len(images):,} images. Give a table with the columns path and label."
        )
    return by_number
