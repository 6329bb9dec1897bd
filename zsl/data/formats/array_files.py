"""The named arrays of a NumPy, PyTorch, safetensors, MATLAB or HDF5 file. No code of the file's is run."""

import math
import pickle
import struct
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from zsl.data.formats.sizes import require_file, require_room, unpacked_size
from zsl.data.names import named
from zsl.errors import DataError, UnreadableFileError, ZslError, listed

MAP_ABOVE_BYTES = 2**28
_BLOCK_VALUES = 2**24
Loaders = dict[str, Callable[[], np.ndarray]]


@dataclass(frozen=True)
class ArrayFile:
    """An array is read only when it is asked for. Those with no name are `arr_0`, `arr_1` and so on."""

    path: Path
    loaders: Loaders

    def find(self, names: Sequence[str]) -> str | None:
        """The first of `names` that the file has, as the file spells it."""
        return next(iter(named(list(self.loaders), names)), None)

    def require(self, names: Sequence[str]) -> str:
        if (key := self.find(names)) is None:
            present = listed(self.loaders)
            raise UnreadableFileError(
                f"{self.path} has no array named `{names[0]}`, only {present}. Rename one."
            )
        return key

    def __getitem__(self, key: str) -> np.ndarray:
        with _reading(self.path):
            return self.loaders[key]()

    def texts(self, key: str) -> list[str]:
        """An array of names or numbers, one a row."""
        values = self[key]
        if values.size != max(values.shape, default=1):
            raise UnreadableFileError(
                f"{self.path}: `{key}` has shape {values.shape}. Give one name or number a row."
            )
        require_room(self.path, 16 * values.size, copies=5)  # as Python's strings
        if values.dtype.kind == "S":
            values = np.char.decode(values, "utf-8", "replace")
        if values.dtype.kind != "f":
            return [str(value).strip() for value in values.ravel().tolist()]
        # Class numbers, as MATLAB stores them. NaN is a missing one.
        return [f"{value:.15g}" if math.isfinite(value) else "" for value in values.ravel().tolist()]


def checked_features(features: np.ndarray, path: Path) -> np.ndarray:
    """The features, if they are a finite matrix, as float32 unless they are too large to copy."""
    if features.ndim > 2 and features.size == len(features) * max(features.shape[1:]):
        features = features.reshape(len(features), max(features.shape[1:]))  # (n, d, 1, 1), from a pooling
    if features.ndim != 2 or features.dtype.kind not in "biuf" or not features.size:
        raise DataError(
            f"{path}: `features` must be numbers, one row an image, "
            f"and is {features.dtype} of shape {features.shape}."
        )
    step = max(_BLOCK_VALUES // features.shape[1], 1)
    for start in range(0, len(features), step):
        with np.errstate(over="ignore"):
            finite = np.isfinite(features[start : start + step].astype(np.float32, copy=False)).all(axis=1)
        if not finite.all():
            raise DataError(
                f"{path}: row {start + finite.argmin()} (from 0) of `features` holds NaN or infinity. "
                "Remove or repair it."
            )
    if isinstance(features, np.memmap) and features.nbytes > MAP_ABOVE_BYTES:
        return features
    return np.array(features, dtype=np.float32, order="C")


def open_arrays(path: Path) -> ArrayFile:
    with _reading(path):
        return ArrayFile(path, _FORMATS[path.suffix.lower()][0](path))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    require_file(path)
    try:
        yield
    except ZslError:
        raise
    except Exception as error:  # each format's library has errors of its own for a damaged file
        kind, advice = path.suffix, _FORMATS[path.suffix.lower()][1]
        is_pickle = isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error)
        if is_pickle or "Python objects" in str(error):
            raise UnreadableFileError(
                f"{path} holds Python objects, which could run code. {advice}"
            ) from error
        raise UnreadableFileError(f"{path} is cut short or is not a whole {kind} file. {advice}") from error


def _npy(path: Path) -> Loaders:
    with path.open("rb") as file:
        _npy_header(path, file, path.stat().st_size)
    return {"arr_0": partial(np.lib.format.open_memmap, path, mode="r")}


def _npz(path: Path) -> Loaders:
    with zipfile.ZipFile(path) as archive:
        return {
            each.filename.removesuffix(".npy"): partial(_member, path, each) for each in archive.infolist()
        }


def _member(path: Path, member: zipfile.ZipInfo) -> np.ndarray:
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        shape, fortran, dtype = _npy_header(path, stream, member.file_size)
        if member.file_size > MAP_ABOVE_BYTES and member.compress_type == zipfile.ZIP_STORED:
            # NumPy does not map an `.npz`, though `np.savez` stores each array in it as a plain `.npy`.
            with path.open("rb") as file:
                file.seek(member.header_offset + 26)  # the lengths of the entry's name and extra field
                start = file.seek(sum(struct.unpack("<HH", file.read(4))), 1) + stream.tell()
            return np.memmap(path, dtype, "r", start, shape, "F" if fortran else "C")
        require_room(path, member.file_size, advice="Save it with np.savez, which zsl reads piece by piece.")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _npy_header(path: Path, stream: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    short = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read(stream)
    if dtype.hasobject:
        raise ValueError("Python objects")
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise UnreadableFileError(
            f"{path} is cut short: it claims an array of shape {shape}, which is too large for it."
        )
    return shape, fortran, dtype


def _torch(path: Path) -> Loaders:
    import torch

    is_zip = zipfile.is_zipfile(path)
    require_room(path, unpacked_size(path) if is_zip else path.stat().st_size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the pickle protocol of a file that is then refused
        content = torch.load(path, map_location="cpu", weights_only=True)
    if isinstance(content, dict) and content.get("format") == "zsl":
        raise UnreadableFileError(f"{path} is a saved model, and holds no data.")
    if not isinstance(content, dict):
        parts = content if isinstance(content, list | tuple) and len(content) in (2, 3) else [content]
        content = {f"arr_{at}": part for at, part in enumerate(parts)}
    for part in (part for part in ("train", "val", "test") if isinstance(content.get(part), dict)):
        content |= {f"{part}_{key}": value for key, value in content.pop(part).items()}
    if isinstance(numbers := content.pop("class_to_idx", None), dict):  # torchvision's
        by_number = {number: name for name, number in numbers.items()}
        if set(by_number) == set(range(len(numbers))):
            content.setdefault("classes", [by_number[number] for number in range(len(numbers))])
    return {str(key): partial(_from_torch, path, value) for key, value in content.items()}


def _from_torch(path: Path, value: Any) -> np.ndarray:
    import torch

    items = value if isinstance(value, list | tuple) else [value]
    require_room(path, _claimed(value))
    if not all(isinstance(item, torch.Tensor) for item in items):
        return np.array(value)
    tensor = value if isinstance(value, torch.Tensor) else torch.stack(list(items))
    tensor = tensor.detach().to_dense()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _claimed(item: Any, depth: int = 0) -> int:
    """An expanded or sparse tensor, or a list that repeats one item, is far larger than its file."""
    if isinstance(item, list | tuple):
        if depth == 2:
            raise TypeError("too deep a list")
        distinct = {id(each): each for each in item}.values()
        return len(item) * max((_claimed(each, depth + 1) for each in distinct), default=0)
    return 4 * (item.numel() if hasattr(item, "numel") else len(item) if isinstance(item, str) else 1)


def _safetensors(path: Path) -> Loaders:
    from safetensors.torch import load_file

    require_room(path, path.stat().st_size)
    return {key: partial(_from_torch, path, tensor) for key, tensor in load_file(path).items()}


def _matlab(path: Path) -> Loaders:
    import h5py
    from scipy.io import loadmat, whosmat

    def load(key: str, shape: tuple[int, ...]) -> np.ndarray:
        require_room(path, 8 * math.prod(shape), copies=2)
        array = loadmat(path, variable_names=[key])[key]
        if array.dtype == object:  # a cell array
            return np.array([str(np.squeeze(cell)) for cell in array.ravel()]).reshape(array.shape)
        return array.toarray() if hasattr(array, "toarray") else array

    if h5py.is_hdf5(path):  # version 7.3, which stores each array transposed
        return {key: lambda load=load: load().T for key, load in _hdf5(path).items()}  # type: ignore[misc]
    return {key: partial(load, key, shape) for key, shape, _ in whosmat(path)}


def _hdf5(path: Path) -> Loaders:
    import h5py

    keys: list[str] = []
    with h5py.File(path, "r") as file:
        file.visit(keys.append)  # which follows no link to another file
        kept = [key for key in keys if not key.startswith("#") and isinstance(file[key], h5py.Dataset)]
    return {key.replace("/", "_"): partial(_dataset, path, key) for key in kept}


def _dataset(path: Path, key: str) -> np.ndarray:
    import h5py

    with h5py.File(path, "r") as file:
        dataset = file[key]
        is_cells = h5py.check_ref_dtype(dataset.dtype)
        require_room(path, math.prod(dataset.shape) * dataset.dtype.itemsize)
        parts = [file[reference] for reference in dataset[()].ravel()] if is_cells else [dataset]
        require_room(path, sum(math.prod(part.shape) * part.dtype.itemsize for part in parts))
        if any(part.external or part.is_virtual for part in parts):
            raise UnreadableFileError(
                f"{path}: `{key}` stands for other files. Save the numbers themselves in it."
            )
        if is_cells:  # MATLAB's texts: references to UTF-16 codes
            return np.array([part[()].astype("<u2").tobytes().decode("utf-16-le") for part in parts])
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8", "replace")[()], dtype=str)
        return np.asarray(dataset[()])


_AS_TEXT = "and names as text: np.array(labels, dtype=str)."
_TORCH = _torch, "Write it with torch.save, from tensors and lists of names alone."
_HDF5 = _hdf5, "Fetch or write it again."
_FORMATS: dict[str, tuple[Callable[[Path], Loaders], str]] = {
    ".npz": (_npz, f"Write it with np.savez, {_AS_TEXT}"),
    ".npy": (_npy, f"Write it with np.save, {_AS_TEXT}"),
    ".pt": _TORCH,
    ".pth": _TORCH,
    ".safetensors": (_safetensors, "Fetch or write it again."),
    ".mat": (_matlab, "Fetch or write it again."),
    ".h5": _HDF5,
    ".hdf5": _HDF5,
}
ARRAY_SUFFIXES = tuple(_FORMATS)
CLASS_NAME_ARRAYS = ("classes", "class names", "allclasses names", "label names", "target names")
LABEL_ARRAYS = ("labels", "label", "y", "targets", "target", "label list")


def refuse_pickle(path: Path) -> None:
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib", ".p"):
        raise UnreadableFileError(f"{path} is a pickle, which could run code. Save its arrays with np.savez.")
