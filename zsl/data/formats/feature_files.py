"""Image features in NumPy files. A large one is mapped, and never read whole."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from zsl.errors import ZslError, listed

FEATURE_SUFFIXES = (".npz", ".npy")
MAP_ABOVE_BYTES = 2**28
_BLOCK_VALUES = 2**24


@dataclass(frozen=True)
class FeatureFile:
    features: np.ndarray  # float32, or a memory map of the file's own type
    labels: list[str] | None
    files: list[str] | None  # the image that each row was taken from


def read_features(path: Path) -> FeatureFile:
    """One finite row an image: an `.npy`, or an `.npz` with `features` and perhaps `labels` and `files`."""
    if path.suffix.lower() not in FEATURE_SUFFIXES:
        raise ZslError(f"{path} is not a features file: give an .npz or .npy file.")
    arrays = {"features": _read_npy(path)} if path.suffix.lower() == ".npy" else _read_npz(path)
    features = checked_features(arrays["features"], path)
    names = {key: _as_names(arrays[key], path, key) for key in ("labels", "files") if key in arrays}
    for key, values in names.items():
        if len(values) != len(features):
            raise ZslError(
                f"{path} has {len(features)} rows of `features` and {len(values)} `{key}`: give one a row."
            )
    return FeatureFile(features, names.get("labels"), names.get("files"))


def read_labelled_features(path: Path) -> tuple[np.ndarray, list[str]]:
    content = read_features(path)
    if content.labels is None:
        raise ZslError(f"{path} has no `labels`. Save it with np.savez(path, features=..., labels=...).")
    return content.features, content.labels


def read_label_array(path: Path) -> list[str]:
    return _as_names(_read_npy(path), path, "labels")


def checked_features(features: np.ndarray, path: Path) -> np.ndarray:
    """`features` if they are a finite matrix, as float32 unless they are too large to copy."""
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
    if isinstance(features, np.memmap) and features.nbytes > MAP_ABOVE_BYTES:
        return features
    return np.array(features, dtype=np.float32, order="C")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise ZslError(f"There is no file at {path}: check the path.")
    try:
        yield
    except ZslError:
        raise
    except (EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        if "Object arrays" in str(error) or "Python objects" in str(error):
            raise ZslError(
                f"{path} holds Python objects, which could run code. "
                "Save names as text: np.array(labels, dtype=str)."
            ) from error
        writer = "np.save" if path.suffix.lower() == ".npy" else "np.savez"
        raise ZslError(
            f"{path} is cut short or is not an {path.suffix} file. Write it with {writer}."
        ) from error


def _read_npy(path: Path) -> np.ndarray:
    with _reading(path):
        return np.lib.format.open_memmap(path, mode="r")


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    with _reading(path), np.lib.npyio.NpzFile(path, allow_pickle=False) as archive:  # type: ignore[arg-type]
        if "features" not in archive.files:
            raise ZslError(f"{path} has no array named `features`, only {listed(archive.files)}. Rename one.")
        arrays = {key: np.asarray(archive[key]) for key in ("labels", "files") if key in archive.files}
        member = archive.zip.getinfo("features.npy")
        if member.file_size > MAP_ABOVE_BYTES and member.compress_type == zipfile.ZIP_STORED:
            return arrays | {"features": _mapped(path, member)}
        if 3 * member.file_size > psutil.virtual_memory().available:  # the array, and its float32 copy
            raise ZslError(
                f"{path} is compressed, and too large to unpack in memory. Save it with np.savez or np.save, "
                "which zsl reads piece by piece."
            )
        return arrays | {"features": np.asarray(archive["features"])}


def _mapped(path: Path, member: zipfile.ZipInfo) -> np.ndarray:
    """NumPy does not map an `.npz`, though `np.savez` stores each array in it as a plain `.npy`."""
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)  # the lengths of the zip entry's name and extra field
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        short_header = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if short_header else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read(file)
        if dtype.hasobject:
            raise ValueError("Python objects")
        return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")


def _as_names(values: np.ndarray, path: Path, key: str) -> list[str]:
    if values.size != max(values.shape, default=1):
        raise ZslError(f"{path}: `{key}` has shape {values.shape}. Give one name or number a row.")
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    if values.dtype.kind != "f":
        return [str(value) for value in values.ravel().tolist()]
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise ZslError(f"{path}: row {bad[0]} (from 0) of `{key}` is NaN or infinity. Remove or repair it.")
    return [f"{value:.15g}" for value in values.ravel().tolist()]  # class numbers, as MATLAB stores them
