"""The benchmark format of Xian et al. (2017): `res101.mat` and `att_splits.mat`, with their own splits."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from zsl.data.dataset import Description, ImageData, Split
from zsl.data.formats.description_files import read_descriptions
from zsl.data.formats.feature_files import checked_features
from zsl.data.sets.own import description_faults, joined_descriptions
from zsl.errors import ZslError, listed

_PROPOSED = ("trainval_loc", "test_seen_loc", "test_unseen_loc")
_VALIDATION = ("train_loc", "val_loc")


def load_xlsa17(
    folder: str | os.PathLike[str], descriptions: str | os.PathLike[str] | None = None
) -> ImageData:
    """The data set in `folder`, with the split `proposed` and, where the file has it, `validation`.

    `descriptions`, in any format that zsl reads and joined by class name, replace the attributes.
    """
    root = Path(str(folder)).expanduser()
    splits_path, features_path = root / "att_splits.mat", root / "res101.mat"
    content = _read_mat(splits_path, ("att", "allclasses_names", *_PROPOSED), _VALIDATION)
    images = _read_mat(features_path, ("features", "labels"))
    names = [str(np.squeeze(name)).strip() for name in content["allclasses_names"].ravel()]
    if len(set(names)) != len(names):
        raise ZslError(f"{splits_path}: `allclasses_names` repeats a name. Give each class its own.")
    labels = np.array(names)[_from_one(images["labels"], len(names), f"{features_path}: `labels`")]
    features = checked_features(
        _rows(images["features"], len(labels), f"{features_path}: `features`"), features_path
    )
    rows = {
        key: _from_one(content[key], len(labels), f"{splits_path}: `{key}`")
        for key in (*_PROPOSED, *_VALIDATION)
        if key in content
    }
    classes = [name for name, present in zip(names, np.isin(names, labels), strict=True) if present]
    splits = [_split("proposed", classes, labels, [rows[key] for key in _PROPOSED], splits_path)]
    if all(key in rows for key in _VALIDATION):
        splits.append(_split("validation", classes, labels, _validation_rows(rows), splits_path))
    return ImageData(
        name="xlsa17",
        classes=classes,
        labels=labels,
        descriptions=_attributes(names, content["att"], splits_path)
        if descriptions is None
        else _own_descriptions(classes, Path(str(descriptions)).expanduser()),
        features=features,
        splits={split.name: split for split in splits},
        about={
            "edition": f"{root.resolve().name}, {len(labels):,} images",
            "descriptions": str(descriptions or "attributes"),
        },
    )


def _attributes(names: list[str], matrix: np.ndarray, path: Path) -> dict[str, Description]:
    rows = _rows(matrix, len(names), f"{path}: `att`")
    if rows.dtype.kind not in "biuf" or not np.isfinite(rows).all():
        raise ZslError(f"{path}: `att` must be finite numbers. Repair it.")
    return dict(zip(names, rows.astype(np.float64), strict=True))


def _own_descriptions(classes: list[str], path: Path) -> dict[str, Description]:
    described = read_descriptions(path)
    if fault := next(description_faults(classes, described, path), None):
        raise ZslError(fault)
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
        raise ZslError(
            f"{path}: the {name} split has both training and unseen images of {listed(leaked)}. "
            "Check that res101.mat belongs to the same data set."
        )
    if len(np.intersect1d(train, test_seen)):
        raise ZslError(f"{path}: the {name} split tests on training images. Remove them from one list.")
    return Split(name, [label for label in classes if label in unseen], train, test_seen, test_unseen)


def _rows(matrix: np.ndarray, count: int, what: str) -> np.ndarray:
    """The format has a column an item. Files rewritten from Python often have a row instead."""
    if matrix.ndim != 2 or count not in matrix.shape:
        raise ZslError(f"{what} has shape {matrix.shape}, and must have {count} columns.")
    return matrix.T if matrix.shape[1] == count else matrix


def _from_one(numbers: np.ndarray, most: int, what: str) -> np.ndarray:
    numbers = numbers.ravel()
    if numbers.dtype.kind not in "iuf" or not np.isin(numbers, np.arange(1, most + 1)).all():
        raise ZslError(
            f"{what} must be whole numbers from 1 to {most}. Check that both files are of one data set."
        )
    return numbers.astype(np.int64) - 1


def _read_mat(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise ZslError(
            f"There is no {path}. Set data.folder to the folder with res101.mat and att_splits.mat."
        )
    keys = [*required, *optional]
    try:
        content = _read_hdf5(path, keys) if h5py.is_hdf5(path) else loadmat(path, variable_names=keys)
    except (MatReadError, IndexError, OSError, TypeError, ValueError, zlib.error) as error:
        raise ZslError(f"{path} is cut short or is not a MATLAB file. Fetch it again.") from error
    if missing := [key for key in required if key not in content]:
        raise ZslError(f"{path} has no {listed(missing)}, so it is not in the xlsa17 format.")
    return content


def _read_hdf5(path: Path, keys: Sequence[str]) -> dict[str, np.ndarray]:
    """Version 7.3, which stores each array transposed, and a text as a reference to its UTF-16 codes."""
    with h5py.File(path, "r") as file:
        content = {key: file[key][()].T for key in keys if key in file}
        for key, array in content.items():
            if h5py.check_ref_dtype(file[key].dtype):
                codes = [file[reference][()].astype("<u2") for reference in array.ravel()]
                content[key] = np.array([text.tobytes().decode("utf-16-le") for text in codes])
    return content
