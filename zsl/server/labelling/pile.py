"""The images of a folder, in a fixed random order, with their features as far as they are made."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zsl.data.layouts.folders import find_images
from zsl.errors import UnreadableFileError
from zsl.features import extract_blocks
from zsl.features.images.base import ImageFeatures
from zsl.features.images.extraction import Block

# The model learns from so many of the pile's images, a random sample, so that a screen takes no longer.
SAMPLE = 5000


class Pile:
    """An image's number is its place in the order of the hashes of the names.

    So the first images are a random sample, and the same one tomorrow, in another place or with more images.

    Attributes:
        read: how many images have had their turn. They are read in order.
        usable: whether an image has been read, and is neither unreadable nor a copy of an earlier one.
        keys, numbers: each usable image's content hash by its number, and the reverse.
        unreadable: what is wrong with each image that could not be read.
    """

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self.folder = folder
        self.names = sorted(names, key=lambda name: hashlib.sha256(os.fsencode(name)).digest())
        self.read = 0
        self.usable = np.zeros(len(names), bool)
        self.features = np.empty((len(names), 0), np.float32)
        self.keys: dict[int, str] = {}
        self.numbers: dict[str, int] = {}
        self.unreadable: list[str] = []

    @classmethod
    def of_folder(cls, folder: Path) -> "Pile":
        if not folder.is_dir():
            raise UnreadableFileError(f"There is no folder at {folder}. Give a folder of photographs.")
        if not (paths := find_images(folder)):
            raise UnreadableFileError(f"There are no images in {folder}. Give a folder of photographs.")
        return cls(folder, [path.relative_to(folder).as_posix() for path in paths])

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_read(self) -> bool:
        return self.read == len(self)

    def path(self, number: int) -> Path:
        return self.folder / self.names[number]

    def extract_next(self, count: int, extractor: ImageFeatures) -> list[Block]:
        """The features of the next `count` images, for `add`."""
        start = self.read
        paths = [self.folder / name for name in self.names[start : start + count]]
        blocks = list(extract_blocks(extractor, paths))
        if not self.folder.is_dir():
            raise UnreadableFileError(f"The folder {self.folder} is gone. Start again with its new place.")
        return [
            block._replace(
                places=[start + at for at in block.places],
                faults={start + at: fault for at, fault in block.faults.items()},
            )
            for block in blocks
        ]

    def add(self, block: Block) -> list[int]:
        """Take in the next images, whose places are their numbers. Returns the usable ones."""
        added = []
        for number, key, row in zip(block.places, block.digests, block.features, strict=True):
            if not self.features.shape[1]:
                self.features = np.empty((len(self), len(row)), np.float32)
            if self.numbers.setdefault(key, number) == number:
                self.keys[number], self.features[number], self.usable[number] = key, row, True
                added.append(number)
        self.unreadable += map(str, block.faults.values())
        self.read += len(block.places) + len(block.faults)
        return added
