"""Users' image features, read a block at a time, so that a memory map never has to fit in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.arrays import as_tensor
from zsl.errors import ZslError

BLOCK = 2048


class FeatureRows:
    """An (n, d) array, tensor, memory map or HDF5 data set, handed out as unit-length rows on `device`."""

    def __init__(self, features: Any, device: torch.device, width: int | None = None) -> None:
        if hasattr(features, "toarray"):
            features = features.toarray()
        if hasattr(features, "to_numpy") or not hasattr(features, "shape"):
            features = as_tensor(features, "The features")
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
        return unit_length(self.as_given(rows))

    def as_given(self, rows: slice | np.ndarray) -> Tensor:
        first = rows.start or 0 if isinstance(rows, slice) else 0
        return as_tensor(self.source[rows], "The features", first_row=first).to(self.device)

    def blocks(self, rows: slice = slice(None)) -> Iterator[slice]:
        start, stop, _ = rows.indices(len(self))
        return (slice(at, min(at + BLOCK, stop)) for at in range(start, stop, BLOCK))

    def check_finite(self) -> None:
        for rows in self.blocks():
            as_tensor(self.source[rows], "The features", first_row=rows.start)


def unit_length(x: Tensor) -> Tensor:
    # Dividing by the largest entry first keeps the squares within float32's range.
    return normalize(x / x.abs().amax(1, keepdim=True).clamp_min(torch.finfo(x.dtype).tiny))
