"""What a model does to features before it compares them, and the signs that this will not be enough."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.errors import ZslWarning
from zsl.storage import stored

LEAST_SPREAD = 0.1  # of unit-length rows. Those of a backbone have 0.5 to 1.
MOST_OF_ONE_COLUMN = 0.9  # of their squared length


@stored("preparation", "columns", "origin", "length", "split")
@dataclass(frozen=True, eq=False)
class Preparation:
    """Take off `origin`, where there is one, and scale each row to unit length."""

    columns: list[str] | None = None  # of the data frame that the model was trained on
    origin: Tensor | None = None  # (d,), in float64
    length: float = 1.0  # with an origin: that of the training rows, on average
    split: int | None = None  # the columns before and from here are two blocks, which weigh alike

    def __call__(self, x: Tensor) -> Tensor:
        return self._unit_blocks(x) if self.origin is None else unit_length(self.positions(x))

    def positions(self, x: Tensor) -> Tensor:
        """Rows whose distances say how alike images are. From an origin, that takes their lengths too."""
        return self._unit_blocks(x) if self.origin is None else ((x - self.origin) / self.length).float()

    def features_at(self, positions: Tensor) -> Tensor:
        return positions if self.origin is None else self.origin + positions.double() * self.length

    def blocks(self, width: int) -> list[slice]:
        if self.split is None or width <= self.split:
            return [slice(0, width)]
        return [slice(0, self.split), slice(self.split, width)]

    def _unit_blocks(self, x: Tensor) -> Tensor:
        if self.split is None or x.shape[1] <= self.split:
            return unit_length(x)
        return torch.cat([unit_length(x[:, : self.split]), unit_length(x[:, self.split :])], 1) / 2**0.5


def unit_length(x: Tensor) -> Tensor:
    # Dividing by the largest entry first keeps the squares within float32's range.
    return normalize(x / x.abs().amax(1, keepdim=True).clamp_min(torch.finfo(x.dtype).tiny))


def warn_of_drowned_features(prepared: Tensor, columns: list[str] | None, block: slice) -> None:
    """At unit length, one large column or a large offset leaves the images looking all alike."""
    sample = normalize(prepared[:: -(-len(prepared) // 1000), block])
    share, column = sample.square().mean(0).max(0)
    column = column + block.start
    alike = sample.var(0, correction=0).sum().sqrt() < LEAST_SPREAD
    if share > MOST_OF_ONE_COLUMN and (alike or sample.shape[1] > 8):
        name = repr(columns[int(column)]) if columns else f"{int(column)} (from 0)"
        message = (
            f"Column {name} of the features is so large that it drowns the others, and the model can hardly "
            "tell the images apart. Leave it out if it is an id or a timestamp, or else scale it down."
        )
    elif alike:
        message = (
            "The features share so large an offset that the model can hardly tell the images apart. "
            "Take each column's mean off, or use ZeroShotClassifierCV, which does."
        )
    else:
        return
    warnings.warn(message, ZslWarning, stacklevel=4)
