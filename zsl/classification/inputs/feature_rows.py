"""Users' image features, read a block at a time, so that a memory map never has to fit in memory."""

import os
import warnings
from collections.abc import Callable, Iterator, Sized
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from tqdm import tqdm

from zsl.arrays import as_tensor
from zsl.classification.inputs.preparation import Preparation
from zsl.data.selected_rows import SelectedRows
from zsl.distributed import rank
from zsl.errors import DataError, DataWarning, UnsupportedError, listed

BLOCK = 2048
MOST_RESCALING = 4.0
_TEXT_TYPES = "ob", "st", "<U"  # how the names of the dtypes that can hold paths begin


class FeatureRows:
    """An (n, d) array, tensor, data frame, memory map or HDF5 data set, handed out as rows on `device`.

    A data frame's columns are matched by name to those of `preparation`, where it has any.
    """

    def __init__(
        self,
        features: Any,
        device: torch.device,
        width: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self.preparation = preparation or Preparation(_column_names(features))
        if hasattr(features, "toarray"):
            features = features.toarray()
        self.given = features = _in_order(features, self.preparation.columns)
        if hasattr(features, "to_numpy") or not hasattr(features, "shape"):
            features = as_tensor(features, "The features", torch.float64)
        shape = tuple(features.shape)
        if len(shape) != 2 or shape[1] == 0:
            raise DataError(f"The features must have one row an image, (n, d), not the shape {shape}.")
        if width not in (None, shape[1]):
            raise DataError(
                f"The features have {shape[1]} columns, and the model was trained on {width}. "
                "Extract them as for training."
            )
        self.source, self.device, self.width = features, device, shape[1]

    def __len__(self) -> int:
        return self.source.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> Tensor:
        """Prepared, in float32."""
        return self.preparation(self.as_given(rows))

    def positions(self, rows: slice | np.ndarray) -> Tensor:
        return self.preparation.positions(self.as_given(rows))

    def all_positions(self) -> Tensor:
        positions = torch.empty(len(self), self.width, device=self.device)
        for rows in self.blocks():
            positions[rows] = self.positions(rows)
        return positions

    def selected(self, rows: np.ndarray) -> Any:
        """The features at these ascending rows, in the form that they came in. Those on disk stay there."""
        if len(rows) == len(self):
            return self.given
        if hasattr(self.given, "iloc"):
            return self.given.iloc[rows]
        in_memory = isinstance(self.source, Tensor) or type(self.source) is np.ndarray
        return self.source[rows] if in_memory else SelectedRows(self.source, rows)

    def as_given(self, rows: slice | np.ndarray, exact: bool = False) -> Tensor:
        """In float32, or in float64 where an origin is still to be taken off."""
        first = rows.start or 0 if isinstance(rows, slice) else 0
        dtype = torch.float64 if exact or self.preparation.origin is not None else torch.float32
        return as_tensor(self.source[rows], "The features", dtype, first).to(self.device)

    def blocks(self, rows: slice = slice(None), doing: str = "reading features") -> Iterator[slice]:
        """On a terminal, a pass that takes long shows a progress bar, which says what it is `doing`."""
        start, stop, _ = rows.indices(len(self))
        hidden = True if rank() > 0 or stop - start <= BLOCK else None
        with tqdm(desc=doing, total=stop - start, unit="image", delay=2, leave=False, disable=hidden) as bar:
            for at in range(start, stop, BLOCK):
                yield slice(at, min(at + BLOCK, stop))
                bar.update(min(BLOCK, stop - at))

    def check_finite(self) -> None:
        for rows in self.blocks():
            as_tensor(self.source[rows], "The features", first_row=rows.start)

    def warn_of_another_scale(self) -> None:
        """An origin is of use only to features on the training set's scale."""
        if self.preparation.origin is not None and len(self):
            ratio = float(self.as_given(slice(0, 64)).norm(dim=1).median()) / self.preparation.length
            if not 1 / MOST_RESCALING < ratio < MOST_RESCALING:
                message = (
                    f"These features are {ratio:.2g} times as long as those trained on. Scale both alike."
                )
                warnings.warn(message, DataWarning, stacklevel=4)

    def centre(self) -> None:
        """From now on, take the mean of the rows off each."""
        total, length = torch.zeros(self.width + 1, dtype=torch.float64, device=self.device).split(
            [self.width, 1]
        )
        for rows in self.blocks():
            block = self.as_given(rows, exact=True)
            total, length = total + block.sum(0), length + block.norm(dim=1).sum()
        self.preparation = Preparation(
            self.preparation.columns, total / len(self), float(length) / len(self) or 1.0
        )


def as_features(
    given: Any, extract: Callable[[Any], Any] | None, files: Any = None
) -> tuple[Any, list[str | None]]:
    """The features of what may be paths or PIL images, and the absolute path of each row that has one."""
    kinds = str, os.PathLike, Image
    if isinstance(given, kinds):
        given = [given]
    elif isinstance(given, Iterator) or (
        getattr(given, "ndim", 0) == 1 and str(given.dtype)[:2] in _TEXT_TYPES
    ):
        given = list(given)
    if isinstance(given, list | tuple) and given and isinstance(given[0], kinds):
        if extract is None:
            raise UnsupportedError("This classifier cannot read images. Give it their features.")
        files = [None if isinstance(each, Image) else each for each in given] if files is None else files
        given = extract(given)
    count = given.shape[0] if getattr(given, "shape", ()) else len(given) if isinstance(given, Sized) else 0
    if files is None:
        return given, [None] * count
    if len(files) != count and getattr(given, "ndim", 2) != 1:
        raise DataError(f"There are {count} rows of features, and {len(files)} files. Give one a row.")
    return given, [None if file is None else os.path.normpath(Path(file).absolute()) for file in files]


def _column_names(features: Any) -> list[str] | None:
    """As in scikit-learn, only columns that are all named by texts count as named."""
    columns = list(getattr(features, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None


def _in_order(features: Any, wanted: list[str] | None) -> Any:
    given = _column_names(features)
    if wanted is None or given is None or given == wanted:
        return features
    if missing := set(wanted) - set(given):
        raise DataError(
            f"The features lack the columns {listed(sorted(missing))}, which the model was trained on."
        )
    if len(set(given)) < len(given) or len(set(wanted)) < len(wanted):
        raise DataError("Some columns of the features share a name. Give them in the order of training.")
    return features[wanted]
