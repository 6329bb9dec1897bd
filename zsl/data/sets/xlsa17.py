"""The benchmark format of Xian et al. (2017): `res101.mat` and `att_splits.mat`, with their own splits."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zsl.data.dataset import Description, ImageData, Split
from zsl.data.formats.array_files import ArrayFile, checked_features, open_arrays
from zsl.data.layouts.class_lists import read_name_list
from zsl.data.layouts.description_files import read_descriptions
from zsl.data.layouts.reader import Hints
from zsl.data.names import joining_notes, match_names
from zsl.data.sets.own import description_faults, joined_descriptions
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError, listed

_PROPOSED = ("trainval_loc", "test_seen_loc", "test_unseen_loc")
_VALIDATION = ("train_loc", "val_loc")


def load_xlsa17(
    folder: str | os.PathLike[str],
    descriptions: str | os.PathLike[str] | None = None,
    splits_file: str | None = None,
    class_names: str | os.PathLike[str] | None = None,
) -> ImageData:
    """The data set in `folder`, with the split `proposed` and, where the file has it, `validation`.

    `descriptions`, in any format that zsl reads and joined by class name, replace the attributes.
    `splits_file` is `att_splits.mat`, or else the folder's one other `*_splits.mat`. `class_names` is a list
    of the classes in the order of their numbers, for a file that has no names.
    """
    root, notes = Path(str(folder)).expanduser(), []
    splits_path, features_path = _splits_path(root, splits_file), root / "res101.mat"
    content = _opened(splits_path, ("att", *_PROPOSED))
    images = _opened(features_path, ("features", "labels"))
    notes.append(f"The splits are those of {splits_path}.")
    numbers, vectors = images["labels"], content["att"]
    if class_names is not None:
        names = read_name_list(Path(str(class_names)).expanduser()).in_order().names
    elif "allclasses_names" in content.loaders:
        names = content.texts("allclasses_names")
    else:
        by_row = vectors.shape[-1] != numbers.max() == len(vectors)
        names = [str(number + 1) for number in range(len(vectors) if by_row else vectors.shape[-1])]
        notes.append(
            f"It has no class names, so they are 1 to {len(names)}. data.class_names=FILE gives some."
        )
    if len(set(names)) != len(names):
        raise DataError(f"{class_names or splits_path} repeats a class's name. Give each class its own.")
    labels = np.array(names)[_from_one(numbers, len(names), f"{features_path}: `labels`")]
    features = checked_features(
        _rows(images["features"], len(labels), f"{features_path}: `features`"), features_path
    )
    rows = {
        key: _from_one(content[key], len(labels), f"{splits_path}: `{key}`")
        for key in (*_PROPOSED, *_VALIDATION)
        if key in content.loaders
    }
    classes = [name for name, present in zip(names, np.isin(names, labels), strict=True) if present]
    splits = [_split("proposed", classes, labels, [rows[key] for key in _PROPOSED], splits_path)]
    if all(key in rows for key in _VALIDATION):
        splits.append(_split("validation", classes, labels, _validation_rows(rows), splits_path))
    return ImageData(
        name="xlsa17",
        classes=classes,
        labels=labels,
        descriptions=_attributes(names, vectors, splits_path)
        if descriptions is None
        else _own_descriptions(classes, Path(str(descriptions)).expanduser(), notes),
        features=features,
        splits={split.name: split for split in splits},
        about={
            "edition": f"{root.resolve().name}, {len(labels):,} images",
            "descriptions": str(descriptions or "attributes"),
        },
        notes=notes,
    )


def _attributes(names: list[str], matrix: np.ndarray, path: Path) -> dict[str, Description]:
    rows = _rows(matrix, len(names), f"{path}: `att`")
    if rows.dtype.kind not in "biuf" or not np.isfinite(rows).all():
        raise DataError(f"{path}: `att` must be finite numbers. Repair it.")
    return dict(zip(names, rows.astype(np.float64), strict=True))


def _own_descriptions(classes: list[str], path: Path, notes: list[str]) -> dict[str, Description]:
    described = read_descriptions(path, Hints(known=classes))
    notes += described.notes + joining_notes(match_names(described.descriptions, classes))
    if fault := next(description_faults(classes, described, path), None):
        raise DataError(fault)
    return joined_descriptions(classes, described)


def _validation_rows(rows: dict[str, np.ndarray]) -> list[np.ndarray]:
    """`train_loc` and `val_loc` include test images, which tuning must not see."""
    train, validation = (np.intersect1d(rows[key], rows["trainval_loc"]) for key in _VALIDATION)
    held_out = train[4::5]
    return [np.setdiff1d(train, held_out), held_out, validation]


def _split(name: str, classes: list[str], labels: np.ndarray, rows: list[np.ndarray], path: Path) -> Split:
    train, test_seen, test_unseen = rows
    unseen = set(labels[test_unseen])
    if leaked := sorted(unseen & set(labels[train])):
        raise DataError(
            f"{path}: the {name} split has both training and unseen images of {listed(leaked)}. "
            "Check that res101.mat belongs to the same data set."
        )
    if len(np.intersect1d(train, test_seen)):
        raise DataError(f"{path}: the {name} split tests on training images. Remove them from one list.")
    return Split(name, [label for label in classes if label in unseen], train, test_seen, test_unseen)


def _rows(matrix: np.ndarray, count: int, what: str) -> np.ndarray:
    """The format has a column an item. Files rewritten from Python often have a row instead."""
    if matrix.ndim != 2 or count not in matrix.shape:
        raise DataError(f"{what} has shape {matrix.shape}, and must have {count} columns.")
    return matrix.T if matrix.shape[1] == count else matrix


def _from_one(numbers: np.ndarray, most: int, what: str) -> np.ndarray:
    numbers = numbers.ravel()
    if numbers.dtype.kind not in "iuf" or not np.isin(numbers, np.arange(1, most + 1)).all():
        raise DataError(
            f"{what} must be whole numbers from 1 to {most}. Check that both files are of one data set."
        )
    return numbers.astype(np.int64) - 1


def _splits_path(root: Path, given: str | None) -> Path:
    found = sorted(root.glob("*_splits*.mat"))
    if given is not None or (root / "att_splits.mat") in found or not found:
        return root / (given or "att_splits.mat")
    if len(found) > 1:
        raise AmbiguousInputError(
            f"{root} has {listed(file.name for file in found)}. Choose one with data.splits_file=."
        )
    return found[0]


def _opened(path: Path, required: Sequence[str]) -> ArrayFile:
    if not path.is_file() or path.suffix.lower() != ".mat":
        raise UnreadableFileError(
            f"There is no {path}. Set data.folder to the folder with res101.mat and att_splits.mat."
        )
    arrays = open_arrays(path)
    if missing := [key for key in required if key not in arrays.loaders]:
        raise UnreadableFileError(
            f"{path} is cut short, or is not in the xlsa17 format: it has no {listed(missing)}."
        )
    return arrays
