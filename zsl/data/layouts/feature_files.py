"""Image features in a file of arrays or in a table. A large NumPy file is mapped, and never read whole."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from zsl.data.formats.array_files import (
    ARRAY_SUFFIXES,
    CLASS_NAME_ARRAYS,
    LABEL_ARRAYS,
    checked_features,
    open_arrays,
    refuse_pickle,
)
from zsl.data.formats.matrices import TEXT_SUFFIXES
from zsl.data.formats.numbers import readings
from zsl.data.formats.records import columns_of, list_columns, packed_column, read_arrow
from zsl.data.formats.tables import WORKBOOK_SUFFIXES, Table, table_of
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts import columns
from zsl.data.layouts.class_lists import NameList
from zsl.data.layouts.columns import CLASS_COLUMN, IMAGE_ID_COLUMN, PART_COLUMN, PATH_COLUMN, has_numbers
from zsl.data.layouts.image_finder import is_address, names_a_file
from zsl.data.layouts.label_files import is_cub, listed_images
from zsl.data.layouts.label_rows import LabelFile
from zsl.data.layouts.label_tables import BOOKKEEPING, image_column
from zsl.data.layouts.parts import STAND_INS
from zsl.data.layouts.reader import File, Hints, Reader, anything, read_with
from zsl.data.names import named
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError, ZslError, listed

FEATURE_SUFFIXES = (*ARRAY_SUFFIXES, ".csv", ".tsv", ".parquet")
_TABLES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet")
_FEATURES = (
    *("features", "feature", "feats", "feat", "image features", "feature list"),
    *("embeddings", "embedding", "image embeddings", "x", "data", "arr_0"),
)
_FILES = ("files", "image files", "paths", "image paths", "filenames", "path", "file")
_IDS = ("ids", "image ids", "image names", *IMAGE_ID_COLUMN)
_FEW_NUMBERS = 15  # a table of images may have this many measurements too
_ABOUT_IMAGES = ("width", "height", "xmin", "ymin", "xmax", "ymax", "latitude", "longitude", "lat", "lon")


@dataclass(frozen=True)
class FeatureFile:
    features: np.ndarray  # float32, or a memory map of the file's own type
    labels: list[str] | None = None
    files: list[str] | None = None  # the image that each row was taken from
    parts: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    class_column: str | None = None
    class_names: NameList | None = None  # of labels that are numbers
    columns: list[str] | None = None  # where a table names them


def read_features(path: Path, hints: Hints | None = None) -> FeatureFile:
    """One finite row an image. Of arrays such as `X_train` and `X_test`, those of the wanted part."""
    refuse_pickle(path)
    if path.suffix.lower() not in (*ARRAY_SUFFIXES, *_TABLES):
        raise UnreadableFileError(
            f"{path} is not a features file. Give one of {listed(FEATURE_SUFFIXES, 20)}."
        )
    content = read_with(READERS, File(path, hints or Hints()))
    return replace(content, features=checked_features(content.features, path))


def holds_features(path: Path) -> bool:
    """Whether a file is one of features, and not one that labels images."""
    file = LabelFile(path, Hints())
    if not path.is_file() or file.suffix not in _TABLES or is_cub(file):
        return file.suffix in ARRAY_SUFFIXES and not path.is_dir()
    if file.suffix == ".parquet" and (list_columns(path) or packed_column(path)):
        return bool(list_columns(path))
    with path.open("rb") as lines:  # so that a large table is not parsed twice
        fractions = [len(re.findall(rb"\d\.\d*[1-9]", line)) for line in islice(lines, 5)]
    if file.suffix in TEXT_SUFFIXES and max(fractions, default=0) > _FEW_NUMBERS:
        return True
    try:
        if (images := listed_images(file)[:20]) and (
            names_a_file(images[0]) or file.finder.finds_any(images)
        ):
            return False
        if file.matrix is not None:
            return True
        table = file.table
        starts = [table.cells(name)[:20] for name in _measurements(table, (*_ABOUT_IMAGES, *BOOKKEEPING))]
        if not table.has(CLASS_COLUMN) and None not in (columns.truth_of(x) for each in starts for x in each):
            return False  # a column for each class
        images = table.cells(column)[:20] if (column := image_column(file)) else []
        has_images = any(map(is_address, images)) or file.finder.finds_any(images)
        return len(starts) > (_FEW_NUMBERS if has_images else 1)
    except ZslError:  # the reader of labels will say what is wrong
        return False


def _measurements(table: Table, taken: tuple[str | None, ...]) -> list[str]:
    unfit = named(table.columns, (*filter(None, taken), *CLASS_COLUMN, *PART_COLUMN))
    others = (name for name in table.columns if name not in unfit and not columns.is_id_name(name))
    return [name for name in others if has_numbers(table.cells(name))]


def _arrays(file: File) -> FeatureFile:
    path, arrays = file.path, open_arrays(file.path)
    parts = () if "features" in arrays.loaders else STAND_INS[file.hints.part]
    choices = [[f"{{}}_{part}", f"{part}_{{}}", f"{{}}{part}", f"{part}{{}}"] for part in parts] + [["{}"]]

    def find(names: tuple[str, ...], forms: list[str]) -> str | None:
        return arrays.find([form.format(name) for name in names for form in forms])

    forms = next((forms for forms in choices if find(_FEATURES, forms)), ["{}"])
    wanted = (*LABEL_ARRAYS, "arr_1"), _FILES + _IDS * file.hints.needs_labels, ("split", "splits")
    keys = [*(find(names, forms) for names in wanted), arrays.find(CLASS_NAME_ARRAYS)]
    others = [key for key in arrays.loaders if key not in keys]
    key = find(_FEATURES, forms) or (others[0] if len(others) == 1 else arrays.require(_FEATURES))
    labels, files, split, names = (None if each is None else arrays.texts(each) for each in keys)
    features, notes = arrays[key], []
    if labels and features.ndim == 2 and len(features) != len(labels) == features.shape[1]:
        features, notes = features.T, [f"{path}: `{key}` has a column for each image."]
    for name, values in zip(keys, (labels, files), strict=False):
        if values is not None and len(values) != len(features) and name in (keys[0], "files"):
            raise DataError(
                f"{path} has {len(features)} rows of `{key}` and {len(values)} `{name}`: give one a row."
            )
    files, split = (each if each and len(each) == len(features) else None for each in (files, split))
    if labels is not None and (key, keys[0]) != ("features", "labels"):
        notes.append(f"{path}: the features are `{key}`, and the labels are `{keys[0]}`.")
    return FeatureFile(features, labels, files, split, notes, None, NameList(path, names) if names else None)


def _list_column(file: File) -> FeatureFile:
    path, lists = file.path, list_columns(file.path)
    if len(chosen := named(lists, _FEATURES)[:1] or lists) > 1:
        raise AmbiguousInputError(f"{path}: {listed(lists)} could hold the features. Name one 'features'.")
    content = read_arrow(path)
    column = content[chosen[0]].combine_chunks()
    if column.null_count or len(set(column.value_lengths().to_pylist())) != 1:
        raise DataError(f"{path}: the column {chosen[0]!r} must have as many numbers in each row.")
    rest = table_of(path, columns_of(content.drop_columns(lists)) or {"": [""] * len(column)})
    features = column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return _with_columns(rest, file.hints, features)


def _matrix(file: File) -> FeatureFile:
    matrix = np.asarray(file.matrix)
    columns.warn_of_ids(file.path, [str(at + 1) for at in range(matrix.shape[1])], matrix)
    return FeatureFile(matrix, notes=[f"{file.path} has no header, so all its columns are features."])


def _table(file: File) -> FeatureFile:
    table = columns.table_at(file.path, file.hints, PATH_COLUMN)
    if sum("." in name and bool(readings(name)) for name in table.columns) > len(table.columns) / 2:
        raise DataError(f"{file.path} seems to have no header. Add one, with the name 'label' for the class.")
    return _with_columns(table, file.hints)


def _with_columns(table: Table, hints: Hints, features: np.ndarray | None = None) -> FeatureFile:
    """The labels, files and parts of a table, and its other numbers unless the `features` are given."""
    first = {
        name: str(cell) for name, cell in zip(table.columns, table.rows[0], strict=True) if cell != SEVERAL
    }
    images = [name for name in first if names_a_file(first[name])]
    files = next(iter(images + named(list(first), (*PATH_COLUMN, *IMAGE_ID_COLUMN))), None)
    header = [name for name in table.columns if name != files]
    label = columns.class_column(table.path, header, table.cells, hints) if hints.needs_labels else None
    if (
        label is None and table.has("y") and not table.has("x")
    ):  # beside `x`, or with fractions, it is a feature
        values = (value for cell in table.cells("y") for value in readings(cell).values())
        label = table.name_of("y") if all(map(float.is_integer, values)) else None
    split, parts = columns.parts_in(table, [files, label])
    notes, names = (
        [f"{table.path}: the class is the column {label!r}."] * bool(label and hints.needs_labels),
        [],
    )
    if features is None:
        if not (names := _measurements(table, (files, label, split))):
            raise DataError(f"{table.path} has no columns of numbers, and so no features.")
        if all(map(str.isdecimal, names)):  # as pandas writes a bare array
            names.sort(key=int)
        note = f"{table.path}: the features are {len(names):,} columns, {names[0]!r} to {names[-1]!r}."
        unused = sorted(set(table.columns) - {"", files, label, split, *names})
        notes.append(note + f" Left out: {listed(unused)}." * bool(unused))
        columns.warn_of_ids(table.path, names, features := table.numbers(names))
    labels, paths = (
        table.texts(name) if name else None for name in (label if hints.needs_labels else None, files)
    )
    return FeatureFile(
        features, labels, paths, parts, notes, label, None, None if all(map(str.isdecimal, names)) else names
    )


READERS = (
    Reader(lambda file: file.suffix in ARRAY_SUFFIXES, _arrays),
    Reader(lambda file: file.suffix == ".parquet" and list_columns(file.path), _list_column),
    Reader(lambda file: file.matrix is not None, _matrix),
    Reader(anything, _table),
)
