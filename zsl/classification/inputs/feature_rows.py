"""Users' image features, read a block at a time, so that a memory map never has to fit in memory."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from zsl.arrays import as_tensor
from zsl.classification.inputs.preparation import Preparation
from zsl.distributed import rank
from zsl.errors import ZslError, ZslWarning, listed

BLOCK = 2048
MOST_RESCALING = 4.0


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
        features = _in_order(features, self.preparation.columns)
        if hasattr(features, "to_numpy") or not hasattr(features, "shape"):
            features = as_tensor(features, "The features", torch.float64)
        shape = tuple(features.shape)
        if len(shape) != 2 or shape[1] == 0:
            raise ZslError(f"The features must have one row an image, (n, d), not the shape {shape}.")
        if width not in (None, shape[1]):
            raise ZslError(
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
                warnings.warn(message, ZslWarning, stacklevel=4)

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


def _column_names(features: Any) -> list[str] | None:
    """As in scikit-learn, only columns that are all named by texts count as named."""
    columns = list(getattr(features, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None


def _in_order(features: Any, wanted: list[str] | None) -> Any:
    given = _column_names(features)
    if wanted is None or given is None or given == wanted:
        return features
    if missing := set(wanted) - set(given):
        raise ZslError(
            f"The features lack the columns {listed(sorted(missing))}, which the model was trained on."
        )
    if len(set(given)) < len(given) or len(set(wanted)) < len(wanted):
        raise ZslError("Some columns of the features share a name. Give them in the order of training.")
    return features[wanted]
