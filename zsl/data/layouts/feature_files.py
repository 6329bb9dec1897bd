"""Image features in a file of arrays or in a table. A large NumPy file is mapped, and never read whole."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zsl.data.formats import array_files
from zsl.data.formats.array_files import ARRAY_SUFFIXES, CLASS_NAME_ARRAYS, LABEL_ARRAYS, ArrayFile
from zsl.data.formats.images import IMAGE_SUFFIXES
from zsl.data.formats.matrices import TEXT_SUFFIXES, read_matrix
from zsl.data.formats.numbers import readings
from zsl.data.formats.records import columns_of, list_columns, read_arrow
from zsl.data.formats.tables import WORKBOOK_SUFFIXES, Table, table_of
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts.class_lists import NameList
from zsl.data.layouts.columns import (
    CLASS_COLUMN,
    IMAGE_ID_COLUMN,
    PART_COLUMN,
    PATH_COLUMN,
    Reading,
    class_column,
    has_numbers,
    is_id_name,
    labels_in,
    warn_of_ids,
)
from zsl.data.names import named
from zsl.errors import ZslError, ZslWarning, listed

FEATURE_SUFFIXES = (*ARRAY_SUFFIXES, ".csv", ".tsv", ".parquet")
_FEATURES = (
    *("features", "feature", "feats", "feat", "image features", "feature list"),
    *("embeddings", "embedding", "image embeddings", "x", "data", "arr_0"),
)
_FILES = ("files", "image files", "paths", "image paths", "filenames", "path", "file")
_IDS = ("ids", "image ids", "image names", *IMAGE_ID_COLUMN)
_BLOCK_VALUES = 2**24


@dataclass(frozen=True)
class FeatureFile:
    features: np.ndarray  # float32, or a memory map of the file's own type
    labels: list[str] | None
    files: list[str] | None  # the image that each row was taken from
    class_names: NameList | None = None  # of labels that are numbers
    columns: list[str] | None = None  # where a table names them


def read_features(path: Path, reading: Reading | None = None, part: str = "train") -> FeatureFile:
    """One finite row an image. Of arrays such as `X_train` and `X_test`, those of `part` are taken."""
    reading, suffix = reading or Reading(), path.suffix.lower()
    array_files.refuse_pickle(path)
    if suffix in ARRAY_SUFFIXES:
        return _from_arrays(array_files.open_arrays(path), reading, part)
    if suffix not in (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet"):
        raise ZslError(f"{path} is not a features file. Give one of {listed(FEATURE_SUFFIXES, most=20)}.")
    if suffix == ".parquet" and (lists := list_columns(path)):
        return _from_list_column(path, lists, reading)
    if (matrix := read_matrix(path)) is not None:
        reading.notes.append(f"{path} has no header, so all of its {matrix.shape[1]:,} columns are features.")
        warn_of_ids(path, [str(at + 1) for at in range(matrix.shape[1])], matrix)
        return FeatureFile(checked_features(matrix, path), None, None)
    return _from_table(reading.table(path, PATH_COLUMN), reading)


def read_labelled_features(path: Path) -> tuple[np.ndarray, list[str]]:
    content = read_features(path)
    if content.labels is None:
        raise ZslError(f"{path} has no `labels`. Save it with np.savez(path, features=..., labels=...).")
    return content.features, content.labels


def checked_features(features: np.ndarray, path: Path) -> np.ndarray:
    """`features` if they are a finite matrix, as float32 unless they are too large to copy."""
    if features.ndim > 2 and features.size == len(features) * max(features.shape[1:]):
        features = features.reshape(len(features), max(features.shape[1:]))  # (n, d, 1, 1), from a pooling
    if features.ndim != 2 or features.dtype.kind not in "biuf" or not features.size:
        raise ZslError(
            f"{path}: `features` must be numbers, one row an image, "
            f"and is {features.dtype} of shape {features.shape}."
        )
    step = max(_BLOCK_VALUES // features.shape[1], 1)
    for start in range(0, len(features), step):
        with np.errstate(over="ignore"):
            finite = np.isfinite(features[start : start + step].astype(np.float32, copy=False)).all(axis=1)
        if not finite.all():
            raise ZslError(
                f"{path}: row {start + finite.argmin()} (from 0) of `features` holds NaN or infinity. "
                "Remove or repair it."
            )
    if isinstance(features, np.memmap) and features.nbytes > array_files.MAP_ABOVE_BYTES:
        return features
    return np.array(features, dtype=np.float32, order="C")


def _from_arrays(arrays: ArrayFile, reading: Reading, part: str) -> FeatureFile:
    path = arrays.path

    def find(names: tuple[str, ...]) -> str | None:
        return arrays.find([form.format(name) for name in names for form in forms])

    forms = _name_forms(arrays, part)
    labels_key, files_key = find((*LABEL_ARRAYS, "arr_1")), find(_FILES + _IDS * reading.needs_labels)
    names_key = arrays.find(CLASS_NAME_ARRAYS)
    others = [key for key in arrays.loaders if key not in (labels_key, files_key, names_key)]
    key = find(_FEATURES) or (others[0] if len(others) == 1 else arrays.require(_FEATURES))
    labels, files, names = (_texts_if_any(arrays, each) for each in (labels_key, files_key, names_key))
    features = arrays[key]
    if labels and features.ndim == 2 and len(features) != len(labels) == features.shape[1]:
        features = features.T
        reading.notes.append(f"{path}: `{key}` has a column for each image.")
    features = checked_features(features, path)
    if files_key != "files" and files and len(files) != len(features):
        files = None
    for name, values in (labels_key, labels), (files_key, files):
        if values is not None and len(values) != len(features):
            raise ZslError(
                f"{path} has {len(features)} rows of `{key}` and {len(values)} `{name}`: give one a row."
            )
    if labels is not None and (key, labels_key) != ("features", "labels"):
        reading.notes.append(f"{path}: the features are `{key}`, and the labels are `{labels_key}`.")
    return FeatureFile(features, labels, files, NameList(path, names) if names else None)


def _name_forms(arrays: ArrayFile, part: str) -> list[str]:
    """How the arrays to read are named: as `X_test` or `val_features`, or plainly."""
    for each in () if "features" in arrays.loaders else ("test", "val") if part == "test" else (part,):
        forms = [f"{{}}_{each}", f"{each}_{{}}", f"{{}}{each}", f"{each}{{}}"]
        if arrays.find([form.format(name) for name in _FEATURES for form in forms]):
            return forms
    return ["{}"]


def _texts_if_any(arrays: ArrayFile, key: str | None) -> list[str] | None:
    """An array that only has a likely name, such as `y`, may be something else altogether."""
    try:
        return None if key is None else arrays.texts(key)
    except ZslError as error:
        if key in ("labels", "files"):
            raise
        warnings.warn(f"`{key}` is left out. {error}", ZslWarning, stacklevel=2)
        return None


def _from_list_column(path: Path, lists: list[str], reading: Reading) -> FeatureFile:
    if len(lists := named(lists, _FEATURES)[:1] or lists) > 1:
        raise ZslError(f"{path}: the columns {listed(lists)} could hold the features. Name one 'features'.")
    content = read_arrow(path)
    column = content[lists[0]].combine_chunks()
    if column.null_count or len(set(column.value_lengths().to_pylist())) != 1:
        raise ZslError(f"{path}: the column {lists[0]!r} must have as many numbers in each row.")
    features = column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
    rest = columns_of(content.drop_columns(lists)) or {"": [""] * len(features)}
    reading.notes.append(f"{path}: the features are the column {lists[0]!r}.")
    _, labels, files = _labels_and_files(table_of(path, rest), reading)
    return FeatureFile(checked_features(features, path), labels, files)


def _from_table(table: Table, reading: Reading) -> FeatureFile:
    if sum("." in name and bool(readings(name)) for name in table.columns) > len(table.columns) / 2:
        raise ZslError(f"{table.path} seems to have no header. Add one, with the name 'label' for the class.")
    taken, labels, files = _labels_and_files(table, reading)
    unfit = {*taken, *named(table.columns, (*CLASS_COLUMN, *PART_COLUMN))}
    others = [name for name in table.columns if name not in unfit and not is_id_name(name)]
    if not (columns := [name for name in others if has_numbers(table.cells(name))]):
        raise ZslError(f"{table.path} has no columns of numbers, and so no features.")
    if is_numbered := all(name.isdecimal() for name in columns):  # as pandas writes a bare array
        columns.sort(key=int)
    note = f"{table.path}: the features are {len(columns):,} columns, {columns[0]!r} to {columns[-1]!r}."
    unused = [name for name in table.columns if name and name not in {*taken, *columns}]
    reading.notes.append(note + f" Left out: {listed(unused)}." * bool(unused))
    features = table.numbers(columns)
    warn_of_ids(table.path, columns, features)
    return FeatureFile(
        checked_features(features, table.path), labels, files, None, None if is_numbered else columns
    )


def _labels_and_files(table: Table, reading: Reading) -> tuple[list[str], list[str] | None, list[str] | None]:
    """The columns that hold them, and their values."""
    first = {name: cell for name, cell in zip(table.columns, table.rows[0], strict=True) if cell != SEVERAL}
    images = [name for name, cell in first.items() if Path(str(cell)).suffix.lower() in IMAGE_SUFFIXES]
    files = next(iter(images + named(list(first), (*PATH_COLUMN, *IMAGE_ID_COLUMN))), None)
    header = [name for name in table.columns if name != files]
    labels = class_column(table.path, header, table.cells, reading) if reading.needs_labels else None
    # Beside `x`, or with fractions, `y` is a measurement.
    if labels is None and table.has("y") and not table.has("x"):
        is_whole = all(value.is_integer() for cell in table.cells("y") for value in readings(cell).values())
        labels = table.name_of("y") if is_whole else None
    taken = [name for name in (labels, files) if name is not None]
    if labels := labels if reading.needs_labels else None:
        reading.notes.append(f"{table.path}: the class is the column {labels!r}.")
    return taken, labels_in(table, labels) if labels else None, None if files is None else table.texts(files)
