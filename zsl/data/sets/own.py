"""A user's own images or features, joined by class name to their descriptions."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.dataset import Description, ImageData
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts import class_lists
from zsl.data.layouts.class_lists import NAME_THE_LIST, NameList, are_codes, read_name_list
from zsl.data.layouts.description_files import DescriptionFile, read_descriptions
from zsl.data.layouts.feature_files import FeatureFile, read_features
from zsl.data.layouts.folders import read_labelled_images
from zsl.data.layouts.image_finder import path_keys
from zsl.data.layouts.label_files import read_label_file
from zsl.data.layouts.label_rows import LabelFile, Row
from zsl.data.layouts.labelled_images import NAME_THE_LABELS
from zsl.data.layouts.parts import STAND_INS, select_part
from zsl.data.layouts.reader import Hints
from zsl.data.names import (
    NONE_OF_THESE,
    joining_notes,
    match_names,
    name_key,
    named,
    near_pairs,
    nearest_name,
    one_spelling,
)
from zsl.errors import (
    AmbiguousInputError,
    DataError,
    SettingError,
    UnknownNameError,
    ZslError,
    listed,
)

Location = str | os.PathLike[str] | None


def load_own(
    descriptions: Location = None,
    images: Location = None,
    features: Location = None,
    labels: Location = None,
    class_column: str | None = None,
    class_names: Location = None,
    texts_optional: bool = False,
    skip_unreadable: bool = False,
    part: str = "train",
    known: Sequence[object] = (),
    needs_labels: bool = True,
    only_known: bool = False,
) -> ImageData:
    """Read `images` or `features`, and `descriptions`, in any of the layouts of docs/reference/data.md.

    A described class with no images is an unseen class. With no `descriptions`, or a list of names alone,
    each class has the description `()`. Unlabelled images are returned apart from the labelled ones.

    Args:
        labels: A file of labels, for images or features that lack their own.
        class_column: The column of a table that names the class, where two could.
        class_names: A list that names class numbers, or the rows of a bare matrix.
        texts_optional: Whether a class may lack a description, for a model that reads names.
        skip_unreadable: Whether to leave out a listed image that is absent or has two labels.
        part: "train", "val" or "test", of a source that has such parts.
        known: A model's classes, which settle what the descriptions otherwise would.
        needs_labels: False allows images with one class, or with none.
        only_known: Whether `known` and the descriptions are all the classes. Other images are unlabelled.
    """
    data, faults = read_own(**locals())
    if faults:
        raise DataError(faults[0])
    return data


def read_own(
    descriptions: Location = None,
    images: Location = None,
    features: Location = None,
    labels: Location = None,
    class_column: str | None = None,
    class_names: Location = None,
    texts_optional: bool = False,
    skip_unreadable: bool = False,
    part: str = "train",
    known: Sequence[object] = (),
    needs_labels: bool = True,
    only_known: bool = False,
) -> tuple[ImageData, list[str]]:
    """The data of `load_own` as far as they can be joined, and every reason why they cannot be trained on."""
    if (images is None) == (features is None):
        raise SettingError("Give either data.images=FOLDER (or a table of paths) or data.features=FILE.npz.")
    if part not in STAND_INS:
        raise SettingError(f"part must be one of {listed(STAND_INS)}, not {part!r}.")
    source: Any = _path(features if images is None else images)
    texts, list_file = _path(descriptions), _path(class_names)
    class_list = read_name_list(list_file) if list_file else None
    column = None if class_column is None else str(class_column)  # Hydra may hand over a number
    hints = Hints(column, part=part, skip_unreadable=skip_unreadable, only_known=only_known)
    hints = replace(hints, known=[*known, *(_described_names(texts, hints) if texts else ())])
    rows = (_image_rows if features is None else _feature_rows)(source, _path(labels), hints)
    if not any(rows.labels) and (needs_labels or not rows.labels):
        where = "a folder for each class" if features is None else "an array `labels` or a column 'label'"
        raise DataError(
            f"{source} has no {'labels' if rows.labels else 'images'}. Give it {where}, "
            f"or give a table of labels as {NAME_THE_LABELS}."
        )
    rows = _with_names(rows, class_list, hints.known)
    described = DescriptionFile({}, {}, names_only=True)
    if texts:
        described = read_descriptions(
            texts, replace(hints, known=known if only_known else rows.classes or known), class_list
        )
    if described.class_list:
        rows = _with_names(rows, described.class_list, list(described.descriptions))
    if only_known:
        rows = _of_listed_classes(source, rows, [*described.descriptions, *map(str, known)])
    require_class_column(hints.class_column, rows.class_column, described.class_column)
    if texts_optional and (bare := _without_texts(rows.classes, described)):
        note = f"{texts} has no text for {listed(bare)}, so the name alone is used."
        described = replace(described, names_only=True, notes=[*described.notes, note])
    data = _joined(source, rows, described)
    data.about["descriptions"] = str(descriptions or "names")
    faults = list(description_faults(data.classes, described, texts or source))
    if needs_labels and len(data.classes) < 2:
        faults.append(
            f"{source} has only the class {listed(data.classes)}. Training needs images of two or more."
        )
    return data, faults


def require_class_column(chosen: str | None, *used: str | None) -> None:
    """Refuse a choice of class column that no table followed."""
    if chosen is not None and not named([name for name in used if name], [chosen]):
        raise UnknownNameError(f"No table has the class column {chosen!r}. Correct it, or leave it out.")


def joined_descriptions(classes: Sequence[str], described: DescriptionFile) -> dict[str, Description]:
    """The descriptions, sorted, and spelt as in `classes` where they are of one of those."""
    spelling = match_names(described.descriptions, classes)
    joined = {spelling.get(name, name): each for name, each in described.descriptions.items()}
    return {name: joined[name] for name in sorted(joined, key=name_key)}


def description_faults(classes: Sequence[str], described: DescriptionFile, path: Path) -> Iterator[str]:
    if described.names_only:
        return
    joined = joined_descriptions(classes, described)
    if missing := [name for name in classes if name not in joined]:
        spare = set(joined) - set(classes)
        near = {name: nearest_name(name, sorted(spare)) for name in missing[:5]}
        hints = "".join(f" Is {name!r} the same as {other!r}?" for name, other in near.items() if other)
        if are_codes(missing):
            hints += f" If a list names these numbers, give it as {NAME_THE_LIST}."
        yield (
            f"{path} has no description of {listed(missing)}. Describe each class that has images, "
            f"under the same name.{hints}"
        )
    for name, description in described.descriptions.items():
        if len(description) == 0:
            place = described.places[name]
            yield f"{place}: the description of {name!r} is empty. Write one, or remove the class."


@dataclass(frozen=True)
class _Rows:
    labels: list[str]  # "" for an unlabelled row
    notes: list[str]
    part: str | None
    class_column: str | None
    near: list[Path]  # folders that may hold a list of the classes' names
    images: Sequence[Path] = ()
    content: FeatureFile | None = None
    places: Sequence[int] = ()  # of the rows in `content`

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels) - {""})


def _path(location: object) -> Path | None:
    """Hydra hands over a folder named 2024 as a number, and Path's own method raises for `~draft`."""
    return None if location is None else Path(os.path.expanduser(str(location)))  # noqa: PTH111


def _described_names(path: Path, hints: Hints) -> list[str]:
    """What the descriptions can tell about the labels, before the labels have told anything about them."""
    with suppress(ZslError), warnings.catch_warnings():  # they are read again, and their faults named then
        warnings.simplefilter("ignore")
        return list(read_descriptions(path, hints).descriptions)
    return []


def _image_rows(path: Path, labels: Path | None, hints: Hints) -> _Rows:
    found = read_labelled_images(path, labels, hints)
    # The model must not depend on the order of a table's rows, or on the case of a folder's name.
    keys = {label: name_key(label) for label in set(found.labels.values())}
    images = sorted(found.labels, key=lambda file: (keys[found.labels[file]], name_key(file.name), file))
    names = [found.labels[file] for file in images]
    return _Rows(names, found.notes, found.part, found.class_column, found.near, images)


def _feature_rows(path: Path, labels: Path | None, hints: Hints) -> _Rows:
    content, source = read_features(path, hints), labels or path
    if labels is not None:
        content = _with_labels(path, content, LabelFile(labels, hints))
    names = content.labels or [""] * len(content.features)
    rows, part, notes = select_part(source, names, content.parts or (), hints.part, hints.known)
    notes, near = content.notes + notes, [source.parent]
    return _Rows(list(rows.values()), notes, part, content.class_column, near, (), content, list(rows))


def _with_labels(path: Path, content: FeatureFile, file: LabelFile) -> FeatureFile:
    """The features with the labels of another file: joined by the images' names, or else in order."""
    given, features = read_label_file(file), content.features
    rows, how = given.rows, "in their order"
    numbers = [int(row.image) if row.image.isdecimal() else -1 for row in rows]
    if content.files and (by_name := _by_image(rows, content.files, file.path)):
        rows, how = by_name, "by the images' names"
    elif (
        sorted(numbers) == list(range(1, len(rows) + 1)) and given.class_column is None
    ):  # as CUB numbers them
        rows = sorted(rows, key=lambda row: int(row.image))
    elif content.files and any(row.image for row in rows):
        raise AmbiguousInputError(
            f"{file.path} names images like {rows[0].image!r}, and {path} like {content.files[0]!r}. "
            "Name them alike, or leave the names out of one to join the rows in order."
        )
    if len(features) != len(rows) == features.shape[1] and path.suffix.lower() == ".mat":
        features = np.ascontiguousarray(features.T)
    if len(rows) != len(features):
        raise DataError(
            f"{file.path} has {len(rows)} labels, and {path} has {len(features)} rows. Give one a row."
        )
    if SEVERAL in (labels := [row.label for row in rows]):
        raise DataError(f"{file.path}: row {labels.index(SEVERAL)} (from 0) has several labels. Keep one.")
    parts = [row.part for row in rows]
    notes = [*content.notes, f"{file.path} labels the rows of {path} {how}: {given.note}."]
    parts = parts if any(parts) else content.parts or []
    return FeatureFile(features, labels, None, parts, notes, given.class_column, None, content.columns)


def _by_image(rows: list[Row], wanted: list[str], source: Path) -> list[Row] | None:
    """The rows of the images `wanted`, if both files name theirs alike: by paths, or by their ends."""
    theirs, ours = [path_keys(row.image) for row in rows], list(map(path_keys, wanted))
    for end in slice(None), slice(-2, None), slice(-1, None):
        row_of = {keys[end]: row for keys, row in zip(theirs, rows, strict=True)}
        if len(row_of) == len(rows) and any(keys[end] in row_of for keys in ours):
            if absent := [name for name, keys in zip(wanted, ours, strict=True) if keys[end] not in row_of]:
                raise DataError(f"{source} has no row for the image {listed(absent)}. Add it.")
            return [row_of[keys[end]] for keys in ours]
    return None


def _with_names(rows: _Rows, names: NameList | None, known: Sequence[object]) -> _Rows:
    """Name the labels that are numbers or synsets, unless the classes are described under those."""
    codes = rows.classes
    if not are_codes(codes) or len(match_names(codes, known)) == len(codes):
        return rows
    names = names or (rows.content.class_names if rows.content else None)
    if names is None and (beside := class_lists.list_beside(class_lists.CLASS_LISTS, rows.near)):
        names = read_name_list(beside)
    if names is None:
        return rows
    chosen = class_lists.names_of_codes(codes, names, known)
    note = f"{names.path} names the classes: {codes[0]} is {chosen[codes[0]]!r}, and so on."
    return replace(rows, labels=[chosen.get(label, "") for label in rows.labels], notes=[*rows.notes, note])


def _of_listed_classes(source: Path, rows: _Rows, classes: list[str]) -> _Rows:
    """Spell the labels as `classes` does, and drop the others, such as the folders of a pile by date."""
    spelling = match_names(rows.classes, [*classes, NONE_OF_THESE])
    others = [name for name in rows.classes if name not in spelling]
    without_images = [name for name in classes if not match_names([name], spelling)]
    if slip := next(near_pairs(others, without_images), None):
        raise AmbiguousInputError(
            f"{source} has {slip[0]!r}, and the list of classes {slip[1]!r}. Spell them alike, or list both."
        )
    counted = set(others) == set(
        map(str, range(len(set(classes))))
    )  # other numbers may name a pile's folders
    if others and not spelling and are_codes(others) and (rows.class_column or rows.content or counted):
        raise AmbiguousInputError(f"{source} has numbers for labels. Give their names as {NAME_THE_LIST}.")
    note = f"{source}: the list of classes lacks {listed(others)}, so those images are unlabelled."
    labels = [spelling.get(label, "") for label in rows.labels]
    return replace(rows, labels=labels, notes=rows.notes + [note] * bool(others))


def _without_texts(classes: list[str], described: DescriptionFile) -> list[str]:
    """The classes that lack a text. None of them, if the files rather seem not to fit each other."""
    joined = joined_descriptions(classes, described)
    missing = [name for name in classes if name not in joined]
    if not any(isinstance(each, tuple) and each for each in joined.values()):
        return []
    # A list such as {"0": "jay"} has the classes where the texts should be.
    texts = [text for each in joined.values() for text in each]
    if missing and missing == classes and (are_codes(classes) or match_names(classes, texts)):
        return []
    return [*missing, *(name for name, texts in joined.items() if len(texts) == 0)]


def _joined(source: Path, rows: _Rows, described: DescriptionFile) -> ImageData:
    written = list(filter(None, rows.labels))
    spelling = one_spelling(written, source)
    classes = sorted(set(spelling.values()), key=name_key)
    bare: dict[str, Description] = dict.fromkeys(classes, ()) if described.names_only else {}
    notes = [*rows.notes, *described.notes, *joining_notes(match_names(described.descriptions, classes))]
    if count := len(rows.labels) - len(written):
        notes.append(f"{source}: {count:,} of the {len(rows.labels):,} images are unlabelled.")
    data = ImageData(
        name="own",
        classes=classes,
        labels=np.array([spelling[label] for label in written], dtype=str),
        descriptions=bare | joined_descriptions(classes, described),
        attribute_names=described.attribute_names,
        about={"edition": f"{source}, {len(written):,} images"},
        notes=notes,
        part=rows.part,
    )
    pairs = list(zip(rows.images or rows.places, rows.labels, strict=True))
    labelled: list[Any] = [each for each, label in pairs if label]
    unlabelled: list[Any] = [each for each, label in pairs if not label]
    if rows.content is None:
        return replace(data, images=labelled, unlabelled_images=unlabelled)
    whole = rows.content.features  # a memory map stays one, where all its rows are taken
    features, pile = (whole if len(each) == len(whole) else whole[each] for each in (labelled, unlabelled))
    data = replace(data, features=features, feature_names=rows.content.columns)
    return replace(data, unlabelled_features=pile) if unlabelled else data
