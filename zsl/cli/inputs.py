"""The images and feature files that a command is given, as features, a block at a time."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

import numpy as np
from tqdm import tqdm

from zsl.cli.columns import printable
from zsl.data.formats.images import open_image
from zsl.data.formats.records import packed_column, unpack_images
from zsl.data.layouts.feature_files import FEATURE_SUFFIXES, holds_features, read_features
from zsl.data.layouts.folders import find_images
from zsl.data.layouts.reader import Hints
from zsl.data.names import positions_of
from zsl.errors import DataError, DataWarning, UnknownNameError, UnreadableFileError, ZslError, listed

if TYPE_CHECKING:  # an exported model needs no torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.data.dataset import ImageData

FEW_IMAGES = 16  # need no progress bar
ROWS_A_BLOCK = 4096


class Block(NamedTuple):
    names: list[str]  # an image's path, or a row's name
    features: np.ndarray
    places: Sequence[int]  # among the images, or in the file, counting those that were skipped


@dataclass(frozen=True)
class GivenRows:
    """Features that were extracted before."""

    file: Path
    features: np.ndarray
    names: Sequence[str] | None = None
    columns: list[str] | None = None
    may_be_turned: bool = False  # MATLAB has a column an image, which nothing shows if there are no labels

    def in_order_of(self, model: "ZeroShotEstimator") -> "GivenRows":
        """A table's columns are matched by name, if the model was trained on named ones."""
        count, width = self.features.shape
        if self.may_be_turned and width != count == getattr(model, "n_features_in_", None):
            return replace(self, features=self.features.T.copy())
        wanted = model.feature_columns_
        if not (wanted and self.columns):
            return self
        places = {name: positions_of(self.columns, [name]) for name in wanted}
        if missing := [name for name in wanted if not places[name]]:
            raise UnknownNameError(
                f"{self.file} has no column {listed(missing)}, which the model was trained on."
            )
        return replace(self, features=self.features[:, [places[name][0] for name in wanted]], columns=wanted)

    def check_width(self, model: "ZeroShotEstimator") -> None:
        width, wanted = self.features.shape[1], getattr(model, "n_features_in_", None)
        if wanted not in (None, width):
            raise DataError(
                f"{self.file} has {width} columns, and the model was trained on {wanted}. "
                "Extract them as for training."
            )

    def blocks(self) -> Iterator[Block]:
        for start in range(0, len(self.features), ROWS_A_BLOCK):
            rows = range(start, min(start + ROWS_A_BLOCK, len(self.features)))
            names = [self.names[row] if self.names else f"{self.file}[{row}]" for row in rows]
            yield Block(names, self.features[start : rows.stop], rows)


@dataclass(frozen=True)
class Inputs:
    images: Sequence[Path]
    given: Sequence[GivenRows] = ()

    @staticmethod
    def find(paths: Iterable[Path], part: str = "test") -> "Inputs":
        """Each path is an image, a folder of them at any depth, or a file of features, read for `part`."""
        images: list[Path] = []
        given = []
        for path in paths:
            if path.is_dir():
                if not (found := find_images(path)):
                    raise DataError(
                        f"The folder {path} holds no images. Give images, or name a features file."
                    )
                images += found
            elif not path.exists():
                raise DataError(f"There is no file or folder at {path}: check the path.")
            elif packed_column(path) and not holds_features(path):
                images += unpack_images(path)
            elif path.suffix.lower() in FEATURE_SUFFIXES or holds_features(path):
                content = read_features(path, Hints(part=part, needs_labels=False))
                for note in content.notes:
                    print(printable(note), file=sys.stderr)
                may_be_turned = path.suffix.lower() == ".mat" and not (content.labels or content.files)
                given.append(GivenRows(path, content.features, content.files, content.columns, may_be_turned))
            else:
                images.append(path)
        return Inputs(list(dict.fromkeys(images)), given)

    @staticmethod
    def labelled(data: "ImageData", source: Path) -> "Inputs":
        if data.features is None:
            return Inputs(cast("Sequence[Path]", data.images or []))  # a user's images are files
        return Inputs([], [GivenRows(source, data.features, columns=data.feature_names)])

    @staticmethod
    def unlabelled(data: "ImageData", source: Path) -> "Inputs":
        if data.unlabelled_features is None or len(data.unlabelled_features) == 0:
            return Inputs(data.unlabelled_images)
        return Inputs([], [GivenRows(source, data.unlabelled_features, columns=data.feature_names)])

    def __bool__(self) -> bool:
        return bool(self.images or self.given)

    def blocks(self, model: "ZeroShotEstimator", skip_unreadable: bool) -> Iterator[Block]:
        """The images, then each file."""
        given = [rows.in_order_of(model) for rows in self.given]
        for rows in given:
            rows.check_width(model)
        if self.images:
            if model.image_features is None:
                raise DataError(
                    "This model was trained on features, so it cannot read images. Give it an .npz or .npy."
                )
            yield from image_blocks(model.image_features, self.images, skip_unreadable)
        for rows in given:
            yield from rows.blocks()

    def whole(self, model: "ZeroShotEstimator", skip_unreadable: bool) -> Block:
        return joined(self.blocks(model, skip_unreadable))

    def features(self, model: "ZeroShotEstimator", skip_unreadable: bool) -> np.ndarray:
        return self.whole(model, skip_unreadable).features


def image_blocks(extractor: Any, images: Sequence[Path], skip_unreadable: bool) -> Iterator[Block]:
    from zsl.features import extract_blocks

    return readable_blocks(extract_blocks(extractor, images), images, skip_unreadable)


def readable_blocks(
    extracted: Iterable[Any], images: Sequence[Path], skip_unreadable: bool
) -> Iterator[Block]:
    """Every unreadable image is named: in a warning if it is skipped, and else in the error."""
    count, quiet = 0, len(images) <= FEW_IMAGES or None
    with tqdm(total=len(images), unit="image", leave=False, disable=quiet) as progress:
        for block in extracted:
            faults = {images[at]: str(fault) for at, fault in block.faults.items()}
            if faults and not skip_unreadable:
                _refuse(faults | _unreadable(images[max(block.faults) + 1 :]))
            for fault in faults.values():
                warnings.warn(f"Skipped. {fault}", DataWarning, stacklevel=2)
            count += len(block.places)
            progress.update(len(block.places) + len(faults))
            if len(block.places):
                progress.clear()  # the block's rows may go to the same terminal
                yield Block([str(images[at]) for at in block.places], block.features, block.places)
                progress.refresh()
    if count == 0:
        raise UnreadableFileError("None of the images can be read. Save them as JPEG or PNG.")


def joined(blocks: Iterable[Block]) -> Block:
    parts = list(blocks)
    names, places = (
        [name for part in parts for name in part.names],
        [at for part in parts for at in part.places],
    )
    return Block(names, np.concatenate([part.features for part in parts]), places)


def _unreadable(images: Iterable[Path]) -> dict[Path, str]:
    """What is wrong with each image that cannot be decoded."""

    def fault_of(image: Path) -> tuple[Path, str]:
        try:
            open_image(image, least_side=1)
        except ZslError as error:
            return image, str(error)
        return image, ""

    with ThreadPoolExecutor() as pool:
        return {image: fault for image, fault in pool.map(fault_of, images) if fault}


def _refuse(faults: dict[Path, str]) -> NoReturn:
    if len(faults) == 1:
        raise UnreadableFileError(
            f"{next(iter(faults.values()))} Or add --skip-unreadable to go on without it."
        )
    for fault in faults.values():
        warnings.warn(fault, DataWarning, stacklevel=2)
    raise UnreadableFileError(
        f"{len(faults):,} images cannot be read: {listed(faults, 20)}. "
        "Add --skip-unreadable to go on without them."
    )
