"""Finding the image that a row of labels means: by its path, by the end of its path, or by its id."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from zsl.data.formats.images import IMAGE_SUFFIXES, images_under
from zsl.data.layouts.parts import part_of
from zsl.data.names import name_key, tidy

Keys = tuple[str, ...]
_UPLOAD = re.compile(r"(\bupload/(?:.*/)?)[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio puts a hash before the name


class Fit(NamedTuple):
    """The files that a path could mean."""

    path: str
    dropped: Keys  # the folders at its start that no file has
    files: list[Path]
    is_exact: bool = False


class ImageFinder:
    """For the rows of `table`. The images are in `folder`, or else under the table's own folder."""

    def __init__(self, table: Path, folder: Path | None = None) -> None:
        self.table, self.folder, self.root = table, folder, folder or table.parent
        self._listing, self._fitting = cache(_listing), cache(self._fit)

    def find(self, rows: Sequence[tuple[str, str, str]]) -> list[list[Path]]:
        """For each image as written, with its label and part, the files that it could be.

        A file that is absent must not be taken for its namesake. So no row may drop more of its folders
        than another needs to, and a file that two paths fit only in part belongs to neither. Nor is one taken
        from a folder whose namesakes most rows passed over, such as one of masks or thumbnails.
        """
        fits = [self._fitting(written) for written, _, _ in rows]
        matches = [(fit.dropped, self._preferred(fit, *row[1:])) for fit, row in zip(fits, rows, strict=True)]
        votes = Counter[Path]()
        for fit, (_, files) in zip(fits, matches, strict=True):
            for folder in {file.parent for file in fit.files} if len(files) == 1 else ():
                votes[folder] += 1 if folder == files[0].parent else -1
        for fit, (_, files) in zip(fits, matches, strict=True):
            if len(fit.files) == 1 and not fit.is_exact and votes[files[0].parent] < 0:
                files.clear()
        moves = {dropped for dropped, files in matches if files}
        claims = defaultdict(set)
        for (written, _, _), (dropped, files) in zip(rows, matches, strict=True):
            if any(dropped[:length] in moves for length in range(len(dropped))):
                files.clear()
            elif len(files) == 1:
                claims[files[0]].add(written)
        return [
            [] if dropped and len(files) == 1 and len(claims[files[0]]) > 1 else files
            for dropped, files in matches
        ]

    def finds_any(self, cells: Sequence[str]) -> bool:
        return any(self._fitting(cell).files for cell in cells)

    def fits_whole(self, written: str) -> bool:
        """Whether a file has this path with all its folders."""
        fit = self._fitting(written)
        return bool(fit.files) and not fit.dropped

    def _fit(self, written: str) -> Fit:
        if not (path := _as_path(written)):
            return Fit(path, (), [])
        exact = (self._at(start, path) for start in (self.root, self.table.parent, Path()))
        # A bare name means an image under the root before one in the working folder.
        if file := next(exact) or ("/" in path and next(filter(None, exact), None)):
            return Fit(path, (), [file], is_exact=True)
        dropped, files = self._by_end(path)
        if not files:
            dropped, files = self._by_end(path := _UPLOAD.sub(r"\1", path))
        return Fit(path, dropped, files or list(filter(None, exact))[:1])

    def _preferred(self, fit: Fit, label: str, part: str) -> list[Path]:
        files, path = list(fit.files), Path(fit.path)
        preferences: list[Callable[[Path], bool]] = [
            lambda file: file.suffix.lower() == path.suffix.lower(),
            lambda file: file.stem == path.stem,
            lambda file: part_of(part) in filter(None, map(part_of, file.relative_to(self.root).parts[:-1])),
            lambda file: name_key(file.parent.name) == name_key(label),
        ]
        for prefers in preferences if len(files) > 1 else ():
            files = list(filter(prefers, files)) or files
        return files

    def _at(self, start: Path, path: str) -> Path | None:
        """The file, even if the table comes from a system that ignores letter case."""
        if os.path.isfile(file := start / os.path.expanduser(path)):  # noqa: PTH111, PTH113  (never raise)
            return file
        for name in Path(path).parts:
            if (
                len(names := [name] if name in ("..", "/") else self._listing(start).get(_folded(name), []))
                != 1
            ):
                return None
            start /= names[0]
        return start if start.is_file() else None

    def _by_end(self, path: str) -> tuple[Keys, list[Path]]:
        keys, is_absolute = path_keys(path), re.match("/|[a-zA-Z]:/", path)
        start = next((at for at in range(len(keys)) if keys[at:] in self._ends), None)
        files = [] if start is None else self._ends[keys[start:]]
        if start and not is_absolute:  # only another machine's path may lead there by other folders
            files = [file for file in files if len(file.relative_to(self.root).parts) <= len(keys) - start]
        if start and part_of(keys[start - 1]):  # test/1.jpg is not train/1.jpg
            files = [file for file in files if not part_of(file.absolute().parts[start - len(keys) - 1])]
        return keys[: start or 0], list(files)

    @cached_property
    def _ends(self) -> dict[Keys, list[Path]]:
        """The images under each end of their paths. `train.csv` never means one in `test/`: ids repeat."""
        own = "" if self.folder else part_of(self.table.name)
        others = {"train", "test", "predict"} - {own} if own in ("train", "test") else set()
        ends, depth = defaultdict(list), len(self.root.parts)
        for image in images_under(self.root):
            if len(image.parts) == depth + 1 or part_of(image.parts[depth]) not in others:
                keys = path_keys(image.absolute().as_posix())
                for start in range(len(keys)):
                    ends[keys[start:]].append(image)
        return ends


def path_keys(path: str) -> Keys:
    """The folders and the stem of a path, as they compare whatever their case and the image's suffix."""
    *folders, name = [part for part in _as_path(path).split("/") if part not in ("", ".")] or [""]
    stem, dot, suffix = name.rpartition(".")
    return *map(_folder_key, folders), name_key(stem if dot + suffix.lower() in IMAGE_SUFFIXES else name)


def is_address(text: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+-]+://", text))


def names_a_file(text: str) -> bool:
    return "." + _as_path(text).rpartition(".")[2].lower() in IMAGE_SUFFIXES


def _as_path(written: str) -> str:
    """With forward slashes; of a web address or one of Label Studio's, the path in it."""
    if local := re.search(r"/data/local-files/?\?d=(.*)", written):
        written = "/" + unquote(local[1], errors="surrogateescape")
    elif is_address(written):
        written = unquote(urlsplit(written).path)
    elif written.startswith("/data/upload/"):
        written = unquote(written)
    return written.replace("\\", "/")


_folder_key = lru_cache(2**12)(name_key)


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _listing(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for entry in folder.iterdir() if os.access(folder, os.R_OK) and folder.is_dir() else ():
        names[_folded(entry.name)].append(entry.name)
    return names
