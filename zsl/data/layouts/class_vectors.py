"""Classes described by a bare matrix, whose rows and columns are named by lists beside it."""

from pathlib import Path

import numpy as np

from zsl.data.formats.array_files import CLASS_NAME_ARRAYS, open_arrays
from zsl.data.formats.sizes import require_room
from zsl.data.layouts import class_lists
from zsl.data.layouts.class_lists import NAME_THE_LIST, NameList, list_beside
from zsl.data.layouts.reader import File
from zsl.data.names import name_key
from zsl.errors import AmbiguousInputError, DataError, listed

_MATRICES = ("att", "attributes", "attribute", "class vectors", "vectors", "embeddings", "descriptions")
_ATTRIBUTE_LISTS = ("predicates.txt", "attributes.txt", "attribute_names.txt")


def stored_matrix(path: Path) -> tuple[np.ndarray, NameList | None]:
    """The class vectors in a file of arrays, and any names with them."""
    arrays = open_arrays(path)
    names_key = arrays.find((*CLASS_NAME_ARRAYS, "names", "labels"))
    names, others = names_key and arrays.texts(names_key), [key for key in arrays.loaders if key != names_key]
    if key := arrays.find((*_MATRICES, "arr_0")) or (others[0] if len(others) == 1 else None):
        # The xlsa17 benchmark's `att` has a column for each class.
        matrix = arrays[key].T if key == "att" and path.suffix.lower() == ".mat" else arrays[key]
    else:  # a vector under each class's name
        require_room(path, 8 * len(others) * (arrays[others[0]].size if others else 0))
        if names or len({arrays[key].shape for key in others}) != 1:
            raise DataError(f"{path} has no array named `attributes`, only {listed(others)}. Rename one.")
        matrix, names = np.array([np.squeeze(arrays[key]) for key in others]), others
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not (matrix.size and np.isfinite(matrix).all()):
        raise DataError(f"{path} must hold a matrix of finite numbers, with a row for each class.")
    return np.array(matrix, np.float64), NameList(path, names) if names else None


def named_rows(file: File, matrix: np.ndarray, names: NameList | None) -> tuple[NameList, np.ndarray]:
    """The classes of a matrix, and a row for each: by a list, or else by the labels' numbers."""
    path, labels = file.path, [name_key(label) for label in file.hints.known]
    if names is None and (beside := list_beside(class_lists.ORDERED_LISTS, _near(path))):
        names = class_lists.read_name_list(beside)
    if names is None:
        if not labels or not all(map(str.isdecimal, labels)):
            raise AmbiguousInputError(
                f"{path} does not name its classes. List them in its order, and give {NAME_THE_LIST}."
            )
        highest = max(map(int, labels)) + ("0" in labels)
        count = next((count for count in matrix.shape if count >= highest), len(matrix))
        names = NameList(path, class_lists.counted(count, labels, path))
    if len(names.names) not in matrix.shape:
        raise DataError(
            f"{path} has {len(matrix)} rows of {matrix.shape[1]} numbers, and {names.path} lists "
            f"{len(names.names)} classes. Give a list with a line for each row as {NAME_THE_LIST}."
        )
    return names.in_order(), matrix if len(matrix) == len(names.names) else matrix.T


def attributes_beside(path: Path, count: int) -> list[str]:
    """The attributes' names, if a list of that many lies by the matrix."""
    lists = filter(None, (list_beside(_ATTRIBUTE_LISTS, [folder]) for folder in _near(path)))
    found = (class_lists.text_list(each).in_order().names for each in lists)
    return next((names for names in found if len(set(names)) == len(names) == count), [])


def _near(path: Path) -> list[Path]:
    """CUB has its matrix in `attributes/`, its classes above that, and its attributes above those."""
    return list(path.resolve().parents)[:3] if path.resolve().parent.name == "attributes" else [path.parent]
