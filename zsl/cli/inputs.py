"""The images and feature files that a command is given, as features, a block at a time."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np
from tqdm import tqdm

from zsl.cli.columns import printable
from zsl.data.formats.images import images_under, open_image, require_images
from zsl.data.formats.records import packed_column, unpack_images
from zsl.data.layouts.feature_files import FEATURE_SUFFIXES, holds_features, read_features
from zsl.data.layouts.reader import Hints
from zsl.data.names import positions_of
from zsl.errors import ZslError, ZslWarning, listed

if TYPE_CHECKING:  # an exported model needs no torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.features.images.base import ImageFeatures

IMAGES_A_BLOCK = 128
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
        wanted = model.kept_.preparation.columns if hasattr(model, "kept_") else None
        if not (wanted and self.columns):
            return self
        places = {name: positions_of(self.columns, [name]) for name in wanted}
        if missing := [name for name in wanted if not places[name]]:
            raise ZslError(f"{self.file} has no column {listed(missing)}, which the model was trained on.")
        return replace(self, features=self.features[:, [places[name][0] for name in wanted]], columns=wanted)

    def check_width(self, model: "ZeroShotEstimator") -> None:
        width, wanted = self.features.shape[1], getattr(model, "n_features_in_", None)
        if wanted not in (None, width):
            raise ZslError(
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
    def find(paths: Iterable[Path]) -> "Inputs":
        """Each path is an image, a folder of images at any depth, or a file of features."""
        images: list[Path] = []
        given = []
        for path in paths:
            if path.is_dir():
                if not (found := images_under(path)):
                    raise ZslError(
                        f"The folder {path} holds no images. Give images, or name a features file."
                    )
                images += found
            elif not path.exists():
                raise ZslError(f"There is no file or folder at {path}: check the path.")
            elif packed_column(path) and not holds_features(path):
                images += unpack_images(path)
            elif path.suffix.lower() in FEATURE_SUFFIXES or holds_features(path):
                content = read_features(path, Hints(part="test", needs_labels=False))
                for note in content.notes:
                    print(printable(note), file=sys.stderr)
                may_be_turned = path.suffix.lower() == ".mat" and not (content.labels or content.files)
                given.append(GivenRows(path, content.features, content.files, content.columns, may_be_turned))
            else:
                images.append(path)
        return Inputs(list(dict.fromkeys(images)), given)

    def blocks(self, model: "ZeroShotEstimator", skip_unreadable: bool) -> Iterator[Block]:
        """The images, then each file."""
        given = [rows.in_order_of(model) for rows in self.given]
        for rows in given:
            rows.check_width(model)
        if self.images:
            if model.image_features is None:
                raise ZslError(
                    "This model was trained on features, so it cannot read images. Give it an .npz or .npy."
                )
            yield from image_blocks(model.image_features, self.images, skip_unreadable)
        for rows in given:
            yield from rows.blocks()

    def features(self, model: "ZeroShotEstimator", skip_unreadable: bool) -> np.ndarray:
        return np.concatenate([block.features for block in self.blocks(model, skip_unreadable)])


def image_blocks(
    extractor: "ImageFeatures", images: Sequence[Path], skip_unreadable: bool
) -> Iterator[Block]:
    """Every unreadable image is named: in a warning if it is skipped, and else in the error."""
    if not skip_unreadable:
        require_readable_headers(images)
    count, one_block = 0, len(images) <= IMAGES_A_BLOCK
    with tqdm(
        desc="in all", total=len(images), unit="image", leave=False, disable=one_block or None
    ) as progress:
        for start in range(0, len(images), IMAGES_A_BLOCK):
            places = list(range(start, min(start + IMAGES_A_BLOCK, len(images))))
            try:
                features = extractor.extract([images[at] for at in places])
            except ZslError:
                if not (faults := unreadable(images[at] for at in places)):
                    raise
                if not skip_unreadable:
                    refuse(faults | unreadable(images[start + IMAGES_A_BLOCK :]))
                warn_of_skipped(faults)
                if not (places := [at for at in places if images[at] not in faults]):
                    continue
                features = extractor.extract([images[at] for at in places])
            count += len(places)
            progress.update(places[-1] + 1 - progress.n)
            progress.clear()  # the block's rows may go to the same terminal
            yield Block([str(images[at]) for at in places], features, places)
            progress.refresh()
    if count == 0:
        raise ZslError("None of the images can be read. Save them as JPEG or PNG.")


def require_readable_headers(images: Sequence[Path]) -> None:
    """A quick test before the long step. A file that is cut short passes it."""
    try:
        require_images(images)
    except ZslError:
        refuse(unreadable(images))


def unreadable(images: Iterable[Path]) -> dict[Path, str]:
    """What is wrong with each image that cannot be decoded."""

    def fault_of(image: Path) -> tuple[Path, str]:
        try:
            open_image(image)
        except ZslError as error:
            return image, str(error)
        return image, ""

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return {image: fault for image, fault in pool.map(fault_of, images) if fault}


def refuse(faults: dict[Path, str]) -> NoReturn:
    if len(faults) == 1:
        raise ZslError(f"{next(iter(faults.values()))} Or add --skip-unreadable to go on without it.")
    for fault in faults.values():
        warnings.warn(fault, ZslWarning, stacklevel=2)
    raise ZslError(
        f"{len(faults):,} images cannot be read: {listed(faults, 20)}. "
        "Add --skip-unreadable to go on without them."
    )


def warn_of_skipped(faults: dict[Path, str]) -> None:
    for fault in faults.values():
        warnings.warn(f"Skipped. {fault}", ZslWarning, stacklevel=2)
