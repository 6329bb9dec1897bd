"""A user's own images or features, joined by class name to their descriptions."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np

from zsl.data.dataset import Description, ImageData
from zsl.data.layouts.class_lists import (
    CLASS_LISTS,
    NAME_THE_LIST,
    NameList,
    are_codes,
    list_beside,
    named_labels,
    read_name_list,
)
from zsl.data.layouts.columns import Reading
from zsl.data.layouts.description_files import DescriptionFile, read_descriptions
from zsl.data.layouts.feature_files import read_features
from zsl.data.layouts.image_finder import stem_key
from zsl.data.layouts.label_tables import read_label_list
from zsl.data.layouts.labelled_images import read_labelled_images
from zsl.data.names import joining_notes, match_names, name_key, nearest_name, one_spelling, tidy
from zsl.errors import ZslError, ZslWarning, listed

Location = str | os.PathLike[str]


def load_own(
    descriptions: Location | None = None,
    images: Location | None = None,
    features: Location | None = None,
    labels: Location | None = None,
    class_column: str | None = None,
    class_names: Location | None = None,
    texts_optional: bool = False,
    skip_unreadable: bool = False,
    part: str = "train",
    known: Sequence[object] = (),
    needs_labels: bool = True,
) -> ImageData:
    """`images` or `features`, with `descriptions`, in any of the layouts of docs/reference/data.md.

    A described class with no images is an unseen class. With no `descriptions`, or a list of names alone,
    each class has the description `()`. `labels` is a file, for images or features without their own.
    `class_column` settles which column of a table is the class. `class_names` is a list that names class
    numbers, or the rows of a bare matrix. `texts_optional` is for a model that reads names: a class that the
    descriptions leave out has `()` too.
    """
    data, faults = read_own(
        descriptions,
        images,
        features,
        labels,
        class_column,
        class_names,
        texts_optional,
        skip_unreadable,
        part,
        known,
        needs_labels,
    )
    if faults:
        raise ZslError(faults[0])
    return data


def read_own(
    descriptions: Location | None = None,
    images: Location | None = None,
    features: Location | None = None,
    labels: Location | None = None,
    class_column: str | None = None,
    class_names: Location | None = None,
    texts_optional: bool = False,
    skip_unreadable: bool = False,
    part: str = "train",
    known: Sequence[object] = (),
    needs_labels: bool = True,
) -> tuple[ImageData, list[str]]:
    """The data as far as they can be joined, and every reason why they cannot be trained on.

    To test a model, `part` is "test", and its `known` classes settle what descriptions otherwise would.
    """
    if (images is None) == (features is None):
        raise ZslError("Give either data.images=FOLDER (or a table of paths) or data.features=FILE.npz.")
    source = _path(features if images is None else images)
    texts = None if descriptions is None else _path(descriptions)
    class_list = None if class_names is None else read_name_list(_path(class_names))
    reading = Reading(class_column, cache(lambda: _described_names(texts, class_column) if texts else known))
    read = _read_images if features is None else _read_rows
    rows = _with_names(
        read(source, None if labels is None else _path(labels), reading, part), class_list, reading
    )
    reading.known = lambda: sorted(set(rows.labels))
    described = (
        read_descriptions(texts, reading, class_list) if texts else DescriptionFile({}, {}, names_only=True)
    )
    reading.known = lambda: list(described.descriptions)
    rows = _with_names(rows, described.class_list, reading) if described.class_list else rows
    reading.require_choice_followed()
    if texts_optional and (bare := _without_texts(sorted(set(rows.labels)), described)):
        reading.notes.append(f"{texts} has no text for {listed(bare)}, so the name alone is used.")
        described = replace(described, names_only=True)
    data = _joined(source, rows, described, reading.notes)
    data.about["descriptions"] = str(descriptions or "names")
    faults = list(description_faults(data.classes, described, texts or source))
    if needs_labels and len(data.classes) < 2:
        only = listed(data.classes)
        faults.append(f"{source} has only the class {only}. Training needs images of two or more.")
    return data, faults


@dataclass(frozen=True)
class _Rows:
    labels: list[str]
    near: list[Path]  # folders that may hold a list of the classes' names
    images: list[Path] | None = None
    features: np.ndarray | None = None
    class_list: NameList | None = None
    columns: list[str] | None = None


def _read_images(path: Path, labels: Path | None, reading: Reading, part: str) -> _Rows:
    found = read_labelled_images(path, labels, reading, part)
    return _Rows(list(found.labels.values()), found.folders, images=list(found.labels))


def _described_names(path: Path, class_column: str | None) -> list[str]:
    """What the descriptions can tell about the labels, before the labels have told anything about them."""
    with suppress(ZslError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(read_descriptions(path, Reading(class_column)).descriptions)
    return []


def _with_names(rows: _Rows, given: NameList | None, reading: Reading) -> _Rows:
    """Labels that are numbers or synsets get their names, from a list given, in the file, or beside it."""
    if not are_codes(rows.labels):
        return rows
    if given is None and len(match_names(set(rows.labels), reading.known())) == len(set(rows.labels)):
        return rows
    beside = list_beside(CLASS_LISTS, rows.near)
    names = given or rows.class_list or (read_name_list(beside) if beside else None)
    return rows if names is None else replace(rows, labels=named_labels(rows.labels, names, reading))


def _without_texts(classes: list[str], described: DescriptionFile) -> list[str]:
    """The classes that lack a text. None of them, if the files rather seem not to fit each other."""
    joined = joined_descriptions(classes, described)
    missing = [name for name in classes if name not in joined]
    if not any(isinstance(each, tuple) and each for each in joined.values()):
        return []
    # A list such as {"0": "jay"} has the classes where the texts should be.
    texts = [text for each in joined.values() for text in each]
    if missing == classes and (are_codes(classes) or match_names(classes, texts)):
        return []
    return [*missing, *(name for name, texts in joined.items() if len(texts) == 0)]


def _joined(source: Path, rows: _Rows, described: DescriptionFile, notes: list[str]) -> ImageData:
    written, files = rows.labels, rows.images
    if files is not None:
        # The model must not depend on the order of a table's rows, or on the case of a folder's name.
        label_of = dict(zip(files, written, strict=True))
        files = sorted(label_of, key=lambda file: (name_key(label_of[file]), name_key(file.name), file))
        written = [label_of[file] for file in files]
    spelling = one_spelling(written, source)
    classes = sorted(set(spelling.values()), key=name_key)
    bare: dict[str, Description] = dict.fromkeys(classes, ()) if described.names_only else {}
    return ImageData(
        name="own",
        classes=classes,
        labels=np.array([spelling[label] for label in written]),
        descriptions=bare | joined_descriptions(classes, described),
        images=files,
        features=rows.features,
        feature_names=rows.columns,
        attribute_names=described.attribute_names,
        about={"edition": f"{source}, {len(written):,} images"},
        notes=[*notes, *joining_notes(match_names(described.descriptions, classes))],
    )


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


def _path(location: object) -> Path:
    """Hydra hands over a folder named 2024 as a number, and Path's own method raises for `~draft`."""
    return Path(os.path.expanduser(str(location)))  # noqa: PTH111


def _read_rows(path: Path, labels: Path | None, reading: Reading, part: str) -> _Rows:
    content = read_features(path, reading, part)
    features, source = content.features, labels or path
    names, files = (content.labels, None) if labels is None else read_label_list(labels, reading)
    if names is None:
        raise ZslError(
            f"{path} has no labels. Save it with np.savez(path, features=..., labels=...), give a table a "
            "column 'label', or add data.labels=FILE or --labels FILE."
        )
    if files and content.files and (by_name := _by_image(names, files, content.files, source)):
        names = by_name
        reading.notes.append(f"{source} is joined to the rows of {path} by the images' names.")
    elif files and content.files:
        message = f"{source} and {path} do not name their images alike, so their rows are joined in order."
        warnings.warn(message, ZslWarning, stacklevel=2)
    elif labels is not None:
        reading.notes.append(f"{source} labels the rows of {path} in their order.")
    if len(features) != len(names) == features.shape[1] and path.suffix.lower() == ".mat":
        features = np.ascontiguousarray(features.T)
    if len(names) != len(features):
        raise ZslError(
            f"{source} has {len(names)} labels, and {path} has {len(features)} rows. Give one a row."
        )
    if blank := [name for name in set(names) if not tidy(name)]:
        raise ZslError(f"{source}: the label of row {names.index(blank[0])} (from 0) is empty. Fill it in.")
    return _Rows(
        names, [source.parent], None, features, None if labels else content.class_names, content.columns
    )


def _by_image(labels: list[str], files: list[str], wanted: list[str], source: Path) -> list[str] | None:
    """The labels of the images `wanted`, if both files name theirs alike: by paths, or by their ends."""
    for key in name_key, _folder_and_stem, stem_key:
        label_of = dict(zip(map(key, files), labels, strict=True))
        if len(label_of) == len(files) and any(key(file) in label_of for file in wanted):
            if absent := [file for file in wanted if key(file) not in label_of]:
                raise ZslError(f"{source} has no row for the image {listed(absent)}. Add it.")
            return [label_of[key(file)] for file in wanted]
    return None


def _folder_and_stem(name: str) -> str:
    return f"{name_key(PureWindowsPath(name).parent.name)}/{stem_key(name)}"
