"""Classes described by numbers: the columns of a table that are attributes, and bare matrices."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zsl.data.formats.array_files import CLASS_NAME_ARRAYS, ArrayFile, open_arrays
from zsl.data.formats.sizes import require_room
from zsl.data.formats.tables import Table
from zsl.data.layouts.class_lists import (
    NAME_THE_LIST,
    ORDERED_LISTS,
    NameList,
    are_codes,
    counted,
    list_beside,
    read_name_list,
    text_list,
)
from zsl.data.layouts.columns import CLASS_COLUMN, RANKS, Reading, has_numbers, is_id_name
from zsl.data.names import name_key, named
from zsl.errors import ZslError, ZslWarning, listed

_MATRICES = (
    "att",
    "attributes",
    "attribute",
    "class vectors",
    "vectors",
    "embeddings",
    "descriptions",
    "arr_0",
)
_ATTRIBUTE_LISTS = ("predicates.txt", "attributes.txt", "attribute_names.txt")


def without_ids(source: Path, names: Sequence[str], kept: Sequence[str], reading: Reading) -> list[str]:
    """`kept` are the attributes that a model was trained with, whatever they are named."""
    ids = [name for name in names if is_id_name(name) and not named([name], kept)]
    if said := [name for name in ids if name]:
        reading.notes.append(f"{source}: {listed(said)} is named like an id, and is left out.")
    return [name for name in names if name not in ids]


def attribute_columns(table: Table, column: str, kept: Sequence[str], reading: Reading) -> list[str]:
    """All but the class's `column`, ids and remarks."""
    names = without_ids(table.path, [name for name in table.columns if name != column], kept, reading)
    remarks = [name for name in names if not has_numbers(table.cells(name))]
    other_names = named(remarks, (*CLASS_COLUMN, *RANKS))
    other_names += [name for name in named(names, ("class", "label")) if name not in (*other_names, *kept)]
    if other_names:
        reading.notes.append(f"{table.path}: {listed(other_names)} is no attribute, and is left out.")
    names, remarks = ([name for name in each if name not in other_names] for each in (names, remarks))
    if 0 < 2 * len(remarks) < len(names):  # with more, it is rather a table of texts under a wrong header
        message = (
            f"{table.path}: columns without numbers are no attributes, and are left out: {listed(remarks)}."
        )
        warnings.warn(message, ZslWarning, stacklevel=2)
        return [name for name in names if name not in remarks]
    return names


def stored_matrix(path: Path) -> tuple[np.ndarray, NameList | None, bool]:
    """The class vectors in a file of arrays, any names with them, and whether a column is usually a class."""
    arrays = open_arrays(path)
    names = arrays.find((*CLASS_NAME_ARRAYS, "names", "labels"))
    others = [key for key in arrays.loaders if key != names]
    if (key := arrays.find(_MATRICES) or (others[0] if len(others) == 1 else None)) is None:
        if names is None and (vectors := _vector_a_class(arrays)) is not None:
            return vectors, NameList(path, others), False
        raise ZslError(f"{path} has no array named `attributes`, only {listed(arrays.loaders)}. Rename one.")
    matrix = arrays[key]
    if (
        matrix.ndim != 2
        or matrix.dtype.kind not in "biuf"
        or not matrix.size
        or not np.isfinite(matrix).all()
    ):
        raise ZslError(f"{path}: `{key}` must be a matrix of finite numbers, with a row for each class.")
    by_column = key == "att" and path.suffix.lower() == ".mat"  # as in the xlsa17 benchmark
    return np.array(matrix, np.float64), NameList(path, arrays.texts(names)) if names else None, by_column


def _vector_a_class(arrays: ArrayFile) -> np.ndarray | None:
    """Where each array is a vector, under its class's name."""
    vectors: list[np.ndarray] = []
    for key in arrays.loaders:
        vectors.append(vector := np.squeeze(arrays[key]))
        if (
            vector.shape != (vectors[0].size,)
            or vector.dtype.kind not in "biuf"
            or not np.isfinite(vector).all()
        ):
            return None
        require_room(arrays.path, 8 * vector.size * len(arrays.loaders))
    return np.array(vectors, np.float64) if vectors else None


def named_rows(
    path: Path, matrix: np.ndarray, names: NameList | None, by_column: bool, reading: Reading
) -> tuple[NameList, np.ndarray]:
    """The classes of a bare matrix, and a row for each: by a list, or else by the labels' numbers."""
    if names is None and (beside := list_beside(ORDERED_LISTS, _near(path))):
        names = read_name_list(beside)
    sides = [1, 0] if by_column else [0, 1]
    if names is None:
        if not (labels := reading.known()) or not are_codes(labels) or name_key(labels[0])[0] == "n":
            raise ZslError(
                f"{path} does not name its classes. List them in its order, and give {NAME_THE_LIST}."
            )
        highest = max(int(name_key(label)) for label in labels) + ("0" in map(name_key, labels))
        side = next((side for side in sides if matrix.shape[side] >= highest), sides[0])
        names = NameList(path, counted(matrix.shape[side], labels, path))
        whose = f"the class numbers {names.names[0]} to {names.names[-1]}"
    elif len(names.names) in matrix.shape:
        side = next(side for side in sides if matrix.shape[side] == len(names.names))
        whose = f"the classes of {names.path}"
    else:
        raise ZslError(
            f"{path} has {len(matrix)} rows of {matrix.shape[1]} numbers, and {names.path} lists "
            f"{len(names.names)} classes. Give a list with a line for each row as {NAME_THE_LIST}."
        )
    reading.notes.append(
        f"{path}: its {matrix.shape[side]} {('rows', 'columns')[side]} are {whose}, in order."
    )
    return names.in_order(), matrix.T if side else matrix


def names_beside(path: Path, count: int, reading: Reading) -> list[str]:
    """The attributes' names, if a list of that many lies by the matrix."""
    for folder in _near(path):
        if (found := list_beside(_ATTRIBUTE_LISTS, [folder])) and len(
            set(names := text_list(found).in_order().names)
        ) == count:
            reading.notes.append(f"{found} names the attributes.")
            return names
    return []


def _near(path: Path) -> list[Path]:
    """CUB has its matrix in `attributes/`, its classes above that, and its attributes above those."""
    if path.resolve().parent.name.lower() == "attributes":
        return list(path.resolve().parents)[:3]
    return [path.parent]
