"""Users' labelled images: a folder of class folders, or a table of paths and labels."""

import os
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

from zsl.data.formats.images import IMAGE_SUFFIXES, images_under
from zsl.data.formats.tables import Table, read_table
from zsl.data.names import CLASS_COLUMN, name_key, tidy
from zsl.errors import ZslError, ZslWarning, listed

_PATH_COLUMN = ("path", "file", "filename", "file name", "filepath", "file path", "image", "image path")
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")


def read_labelled_images(path: Path) -> dict[Path, str]:
    """Each image file's label, as the user spelt it. No image is opened."""
    if not path.exists():
        raise ZslError(f"There are no images at {path}: check the path.")
    if path.is_dir():
        return _from_folders(path)
    if path.suffix.lower() in (*IMAGE_SUFFIXES, *_ARCHIVES, ".npz", ".npy"):
        raise ZslError(
            f"{path} is neither a folder of class folders nor a table of paths and labels. "
            "Unpack an archive first, and give features as data.features."
        )
    return _from_table(path)


def labels_in(table: Table) -> list[str]:
    labels = table.texts(CLASS_COLUMN)
    if "" in labels:
        raise ZslError(f"{table.place(labels.index(''))}: the label is empty. Fill it in, or remove the row.")
    return labels


def _from_folders(folder: Path) -> dict[Path, str]:
    images = images_under(folder)
    labels = {image: image.relative_to(folder).parts[0] for image in images if image.parent != folder}
    if not labels:
        raise ZslError(
            f"{folder} has no class folders with images. Put each image in a folder named after its class, "
            "or give a table with the columns path and label."
        )
    if loose := [image.name for image in images if image.parent == folder]:
        message = f"{folder}: images in no class folder are left out: {listed(loose)}."
        warnings.warn(message, ZslWarning, stacklevel=2)
    return labels


def _from_table(path: Path) -> dict[Path, str]:
    table = read_table(path, [_PATH_COLUMN, CLASS_COLUMN])
    listing = cache(_listing)
    labels: dict[Path, str] = {}
    for row, (written, label) in enumerate(zip(table.texts(_PATH_COLUMN), labels_in(table), strict=True)):
        found = (_located(written, start, listing) for start in (path.parent, Path()))
        image = next(filter(None, found), None)
        if image is None:
            raise ZslError(
                f"{table.place(row)}: there is no image {written!r}. Give its path from the table's folder."
            )
        if name_key(labels.setdefault(image, label)) != name_key(label):
            raise ZslError(
                f"{table.place(row)}: {written!r} is labelled {label!r} here, "
                f"and {labels[image]!r} above. Keep one."
            )
    return labels


def _located(written: str, start: Path, listing: Callable[[Path], dict[str, list[str]]]) -> Path | None:
    """The file, even if the table comes from a system with backslashes, or one that ignores case."""
    if os.path.isfile(exact := start / os.path.expanduser(written)):  # noqa: PTH111, PTH113  (these never raise)
        return exact
    path = start
    for part in PureWindowsPath(written).parts:
        names = [part] if part == ".." else listing(path).get(tidy(part).casefold(), [])
        if len(names) != 1:
            return None
        path /= names[0]
    return path if path.is_file() else None


def _listing(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for entry in folder.iterdir() if folder.is_dir() else ():
        names.setdefault(tidy(entry.name).casefold(), []).append(entry.name)
    return names
