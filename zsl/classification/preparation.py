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
MOST_RESCALING = 4.0


@stored("preparation", "columns", "origin", "length")
@dataclass(frozen=True, eq=False)
class Preparation:
    """Take off `origin`, where there is one, and scale each row to unit length."""

    columns: list[str] | None = None  # of the data frame that the model was trained on
    origin: Tensor | None = None  # (d,), in float64
    length: float | None = None  # with an origin: that of the training rows, on average

    def __call__(self, x: Tensor) -> Tensor:
        return unit_length(x if self.origin is None else (x - self.origin).float())

    def undone(self, prepared: Tensor) -> Tensor:
        """Features that come out as these rows."""
        return prepared if self.origin is None else self.origin + prepared * self.length  # type: ignore[operator]

    def warn_of_another_scale(self, x: Tensor) -> None:
        """An origin is of use only to features on the training set's scale."""
        if self.length and len(x):
            ratio = float(x.norm(dim=1).median()) / self.length
            if not 1 / MOST_RESCALING < ratio < MOST_RESCALING:
                message = (
                    f"These features are {ratio:.2g} times as long as those trained on. Scale both alike."
                )
                warnings.warn(message, ZslWarning, stacklevel=4)


def unit_length(x: Tensor) -> Tensor:
    # Dividing by the largest entry first keeps the squares within float32's range.
    return normalize(x / x.abs().amax(1, keepdim=True).clamp_min(torch.finfo(x.dtype).tiny))


def warn_of_drowned_features(prepared: Tensor, columns: list[str] | None) -> None:
    """At unit length, one large column or a large offset leaves the images looking all alike."""
    sample = prepared[:: -(-len(prepared) // 1000)]
    share, column = sample.square().mean(0).max(0)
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
