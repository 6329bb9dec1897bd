"""A user's own images or features, joined by class name to their descriptions."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from zsl.data.dataset import Description, ImageData
from zsl.data.formats.description_files import DescriptionFile, read_descriptions
from zsl.data.formats.feature_files import read_features, read_label_array
from zsl.data.formats.labelled_images import labels_in, read_labelled_images
from zsl.data.formats.tables import read_table
from zsl.data.names import (
    CLASS_COLUMN,
    joining_notes,
    match_names,
    name_key,
    nearest_name,
    one_spelling,
    tidy,
)
from zsl.errors import ZslError, listed

Location = str | os.PathLike[str]


def load_own(
    descriptions: Location | None = None,
    images: Location | None = None,
    features: Location | None = None,
    labels: Location | None = None,
) -> ImageData:
    """`images` or `features`, with `descriptions`. A described class with no images is an unseen class.

    `labels`, an `.npy` file or a table, is for features that come without their own.
    With no `descriptions`, or a list of names alone, each class has the description `()`.
    """
    data, faults = read_own(descriptions, images, features, labels)
    if faults:
        raise ZslError(faults[0])
    return data


def read_own(
    descriptions: Location | None = None,
    images: Location | None = None,
    features: Location | None = None,
    labels: Location | None = None,
) -> tuple[ImageData, list[str]]:
    """The data as far as they can be joined, and every reason why they cannot be trained on."""
    if (images is None) == (features is None):
        raise ZslError("Give either data.images=FOLDER (or a table of paths) or data.features=FILE.npz.")
    if labels is not None and features is None:
        raise ZslError(
            "data.labels goes with data.features. Give a table of paths and labels as data.images."
        )
    described = DescriptionFile({}, {}) if descriptions is None else read_descriptions(_path(descriptions))
    source, files, rows = _path(features if images is None else images), None, None
    if images is None:
        rows, written = _labelled_rows(source, labels)
    else:
        label_of = read_labelled_images(source)
        # The model must not depend on the order of a table's rows, or on the case of a folder's name.
        files = sorted(label_of, key=lambda file: (name_key(label_of[file]), name_key(file.name), file))
        written = [label_of[file] for file in files]
    spelling = one_spelling(written, source)
    classes = sorted(set(spelling.values()), key=name_key)
    faults = [] if descriptions is None else list(description_faults(classes, described, _path(descriptions)))
    data = ImageData(
        name="own",
        classes=classes,
        labels=np.array([spelling[label] for label in written]),
        descriptions=joined_descriptions(classes, described) or dict.fromkeys(classes, ()),
        images=files,
        features=rows,
        attribute_names=described.attribute_names,
        about={"edition": f"{source}, {len(written):,} images", "descriptions": str(descriptions or "names")},
        notes=joining_notes(match_names(described.descriptions, classes)),
    )
    if len(classes) < 2:
        faults.append(f"{source} has only the class {listed(classes)}. Training needs images of two or more.")
    return data, faults


def joined_descriptions(classes: Sequence[str], described: DescriptionFile) -> dict[str, Description]:
    """The descriptions, sorted, and spelt as in `classes` where they are of one of those."""
    spelling = match_names(described.descriptions, classes)
    joined = {spelling.get(name, name): each for name, each in described.descriptions.items()}
    return {name: joined[name] for name in sorted(joined, key=name_key)}


def description_faults(classes: Sequence[str], described: DescriptionFile, path: Path) -> Iterator[str]:
    joined = joined_descriptions(classes, described)
    if missing := [name for name in classes if name not in joined]:
        spare = set(joined) - set(classes)
        near = {name: nearest_name(name, sorted(spare)) for name in missing[:5]}
        hints = "".join(f" Is {name!r} the same as {other!r}?" for name, other in near.items() if other)
        if {"train", "training"} & set(map(name_key, missing)):
            hints += " If that folder holds the class folders, give it as data.images."
        yield (
            f"{path} has no description of {listed(missing)}. Describe each class that has images, "
            f"under the same name.{hints}"
        )
    for name, description in described.descriptions.items():
        if len(description) == 0:
            place = described.places[name]
            yield f"{place}: the description of {name!r} is empty. Write one, or remove the class."


def _path(location: object) -> Path:
    return Path(str(location)).expanduser()  # the command line hands over a folder named 2024 as a number


def _labelled_rows(path: Path, labels: Location | None) -> tuple[np.ndarray, list[str]]:
    content = read_features(path)
    if labels is None:
        source, names = path, content.labels
    elif (source := _path(labels)).suffix.lower() == ".npy":
        names = read_label_array(source)
    else:
        names = labels_in(read_table(source, [CLASS_COLUMN]))
    if names is None:
        raise ZslError(
            f"{path} has no labels. Save it with np.savez(path, features=..., labels=...), "
            "or add data.labels=FILE."
        )
    if len(names) != len(content.features):
        raise ZslError(
            f"{source} has {len(names)} labels, and {path} has {len(content.features)} rows. Give one a row."
        )
    if blank := [name for name in set(names) if not tidy(name)]:
        raise ZslError(f"{source}: the label of row {names.index(blank[0])} (from 0) is empty. Fill it in.")
    return content.features, names
