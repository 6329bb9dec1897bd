"""Photographs sorted into a folder a class, and the corrections that the user then makes by moving them.

A hidden manifest records where each image was put, by its content. An image that is still there holds only
the model's guess, and is not learned as a label. Any other is the user's. Sorting again leaves those alone,
and so it does a guess that she has edited, renamed or copied.
It also records which moves were learned, since learning one again would undo a later correction.
"""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from pathvalidate import sanitize_filename

from zsl.data.formats.images import images_under
from zsl.errors import UnreadableFileError
from zsl.files import atomic_write, text_file

MANIFEST = ".zsl-sort.json"
FORMAT_VERSION = 1
DOUBTFUL, UNKNOWN = "_doubtful", "_unknown"
_RECORDED = "classes", "placed", "written", "learned", "learner"


class Step(NamedTuple):
    """What becomes of one image."""

    source: Path
    digest: str
    destination: Path
    is_there: bool = False  # since an earlier sort
    is_users: bool = False  # the user moved it there


class Filed(NamedTuple):
    """An image within the sorted folder."""

    path: Path
    digest: str  # of the original, if this is its copy with other tags
    folder: str
    is_as_written: bool  # neither renamed nor edited, nor a copy that the user made


@dataclass
class SortedFolder:
    root: Path
    classes: dict[str, Any] = field(default_factory=dict)  # by the name of the folder
    placed: dict[str, str] = field(default_factory=dict)  # the folder that each image was put in, by digest
    written: dict[str, str] = field(default_factory=dict)  # the digest of each file, by its path from `root`
    learned: dict[str, str] = field(default_factory=dict)  # the folder that it was last learned from
    learner: str = ""  # the name of that model's file

    @staticmethod
    def open(root: Path) -> "SortedFolder":
        if not (root / MANIFEST).exists():
            return SortedFolder(root)
        try:
            content = json.loads((root / MANIFEST).read_bytes())
            if content["format_version"] == FORMAT_VERSION:
                return SortedFolder(root, *(content[name] for name in _RECORDED))
        except (ValueError, KeyError, TypeError) as error:
            raise UnreadableFileError(f"{root / MANIFEST} is damaged. Sort into a new folder.") from error
        raise UnreadableFileError(f"{root} was sorted by a newer zsl. Upgrade zsl.")

    def save(self) -> None:
        content = {"format_version": FORMAT_VERSION} | {name: getattr(self, name) for name in _RECORDED}
        with text_file(self.root / MANIFEST) as file:
            json.dump(content, file)

    def folder_of(self, name: Any) -> str:
        """The folder of a class: one plain name, which no other class has in any letter case."""
        for folder, other in self.classes.items():
            if other == name and folder == _plain(folder):
                return folder
        taken = {folder.casefold() for folder in self.classes}
        plain = _plain(str(name))
        folder = next(each for each in _numbered(plain) if each.casefold() not in taken)
        self.classes[folder] = name
        return folder

    @cached_property
    def filed(self) -> list[Filed]:
        """The images that were in its subfolders when it was first asked."""
        folders = sorted(each for each in self.root.glob("[!.]*") if each.is_dir())
        found = []
        for folder in folders:
            for path in filter(Path.exists, images_under(folder)):  # a link's original may be gone
                digest, written = _digest(path), self.written.get(self._name(path))
                is_another = not path.is_symlink() and (digest in self.placed or digest in self.learned)
                original = digest if is_another or written is None else written
                found.append(Filed(path, original, folder.name, digest == written))
        return found

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_guess(self, image: Filed) -> bool:
        return self.placed.get(image.digest) == image.folder

    def was_learned(self, image: Filed) -> bool:
        return self.learned.get(image.digest) == image.folder

    def mark_learned(self, images: Sequence[Filed], learner: str) -> None:
        """Moved ones are the user's from now on, so that one which is moved back is a correction too."""
        guesses = {image.digest for image in self.filed if self.is_guess(image)}
        for digest in {image.digest for image in images} - guesses:
            self.placed.pop(digest, None)
        self.written = {name: digest for name, digest in self.written.items() if digest in self.placed}
        self.learned |= {image.digest: image.folder for image in images}
        self.learner = learner
        self.save()

    def plan(self, images: Iterable[tuple[Path, str]]) -> list[Step]:
        """The steps that bring each image to its folder. Nothing is written."""
        earlier = defaultdict(list)
        for image in sorted(self.filed, key=self.is_guess, reverse=True):
            earlier[image.digest].append(image)
        touched = {image.digest for image in self.filed if self.is_guess(image) and not image.is_as_written}
        taken = {str(path).casefold() for path in self.root.glob("*/*")}
        steps = []
        for source, folder in images:
            digest = _digest(source)
            copy = earlier[digest].pop() if earlier[digest] else None
            if copy and (copy.folder == folder or not self.is_guess(copy) or digest in touched):
                steps.append(Step(source, digest, copy.path, True, not self.is_guess(copy)))
                continue
            paths = (self.root / folder / f"{stem}{source.suffix}" for stem in _numbered(source.stem))
            destination = next(path for path in paths if str(path).casefold() not in taken)
            taken.add(str(destination).casefold())
            steps.append(Step(source, digest, destination))
        return steps

    def carry_out(self, steps: Sequence[Step], link: bool = False) -> None:
        """Copy or link the images. The manifest comes first, so that a stop leaves no guess unmarked."""
        places = {step.digest: step.destination.parent.name for step in steps if not step.is_there}
        for image in filter(self.is_guess, self.filed):
            if image.is_as_written and places.get(image.digest, image.folder) != image.folder:
                image.path.unlink()  # a copy of ours, which would pass for a correction in its old folder
                del self.written[self._name(image.path)]
        self.placed |= places
        self.written |= {self._name(step.destination): step.digest for step in steps if not step.is_there}
        self.save()
        for step in steps:
            if step.is_there:
                continue
            step.destination.parent.mkdir(exist_ok=True)
            if link:
                step.destination.symlink_to(step.source.resolve())
            else:
                with atomic_write(step.destination) as partial:
                    shutil.copyfile(step.source, partial)
                shutil.copystat(step.source, step.destination)


def _plain(name: str) -> str:
    """A leading dot would hide the folder or lead out of it, and a leading underscore marks our own."""
    return sanitize_filename(name, "_", max_len=200).lstrip("._ ").rstrip(". ") or "class"


def _numbered(name: str) -> Iterator[str]:
    return chain([name], (f"{name} ({number})" for number in count(2)))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:32]
