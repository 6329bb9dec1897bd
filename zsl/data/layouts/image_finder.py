"""Finding the image that a row of labels means: by its path, by the end of its path, or by its id."""

import os
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from zsl.data.formats.images import IMAGE_SUFFIXES, images_under
from zsl.data.layouts.parts import part_of
from zsl.data.names import name_key, tidy


class ImageFinder:
    """For the rows of `table`. The images are in `folder`, or else under the table's own folder."""

    def __init__(self, table: Path, folder: Path | None = None) -> None:
        self.table, self.folder = table, folder
        self._starts = [table.parent, Path()] if folder is None else [folder, table.parent, Path()]
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str, label: str = "") -> list[Path]:
        """The images that it could mean: one, unless it is absent or ambiguous."""
        if not written or is_address(written):
            return []
        if image := next(filter(None, (self._at(start, written) for start in self._starts)), None):
            return [image]
        *folders, name = PureWindowsPath(written).parts or [""]
        tail = [name_key(folder) for folder in folders]
        found = [
            image
            for image in self._by_stem.get(stem_key(name), [])
            if not tail or list(map(name_key, image.parts[-len(tail) - 1 : -1])) == tail
        ]
        found = [image for image in found if image.suffix.lower() == Path(name).suffix.lower()] or found
        return [image for image in found if name_key(image.parent.name) == name_key(label)] or found

    def _at(self, start: Path, written: str) -> Path | None:
        """The file, even if the table comes from a system with backslashes, or one that ignores case."""
        if os.path.isfile(exact := start / os.path.expanduser(written)):  # noqa: PTH111, PTH113  (never raise)
            return exact
        path = start
        for part in PureWindowsPath(written).parts:
            names = [part] if part == ".." else self._listing(path).get(tidy(part).casefold(), [])
            if len(names) != 1:
                return None
            path /= names[0]
        return path if path.is_file() else None

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = defaultdict(list)
            for entry in folder.iterdir() if folder.is_dir() else ():
                names[tidy(entry.name).casefold()].append(entry.name)
        return self._listings[folder]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        """Ids often start again in each part, so `train.csv` never means an image in `test/`."""
        root, own = self.folder or self.table.parent, None if self.folder else part_of(self.table.name)
        other_parts = {"train", "test", "unlabelled"} - {own} if own in ("train", "test") else set()
        part_of_folder = cache(lambda folder: set(map(part_of, folder.relative_to(root).parts[:1])))
        images = defaultdict(list)
        for image in images_under(root):
            if not other_parts & part_of_folder(image.parent):
                images[stem_key(image.name)].append(image)
        return images


def stem_key(name: str) -> str:
    """What an image's path, its file's name and its id share."""
    path = PureWindowsPath(name)
    return name_key(path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name)


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://", "s3://", "gs://", "ftp://"))
