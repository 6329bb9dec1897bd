"""Remembering image files in a model that may be handed over, and so must not tell where they lie.

A saved model holds a file's name and size, and a short hash of each folder above it. That names no folder,
yet it leads to the file wherever those folders can be listed.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

HIDDEN = "?"  # a hidden path is "?size/hash/…/hash/name"


def hidden(file: str | None) -> str | None:
    """The form in which an absolute path is saved."""
    if file is None or file.startswith(HIDDEN):
        return file
    *folders, name = file.replace("\\", "/").split("/")[1:] or [file]
    return "/".join([f"{HIDDEN}{_size(Path(file))}", *map(_hash, folders), name])


def located(files: Iterable[str | None], near: Sequence[Path]) -> list[str | None]:
    """Each file's path, looked for under the folders `near` and those above them; or else its name alone."""
    starts = list(dict.fromkeys(above for folder in near for above in (folder, *folder.parents)))

    @cache
    def subfolders(folder: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        try:
            for entry in os.scandir(folder):
                if entry.is_dir():
                    found.setdefault(_hash(entry.name), []).append(folder / entry.name)
        except OSError:
            pass
        return found

    @cache
    def folders_ending_in(route: tuple[str, ...]) -> list[Path]:
        if not route:
            return starts
        return [
            each for above in folders_ending_in(route[:-1]) for each in subfolders(above).get(route[-1], ())
        ]

    def locate(file: str | None) -> str | None:
        if file is None or not file.startswith(HIDDEN):
            return file
        size, *route, name = file.removeprefix(HIDDEN).split("/")
        for skipped in range(len(route) + 1):  # the folders above the data may have changed
            for folder in folders_ending_in(tuple(route[skipped:])):
                if (found := _size(folder / name)) and size in (found, ""):
                    return str(folder / name)
        return name

    return list(map(locate, files))


def _hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:4]


def _size(file: Path) -> str:
    try:
        return str(file.stat().st_size)
    except (OSError, ValueError):
        return ""
