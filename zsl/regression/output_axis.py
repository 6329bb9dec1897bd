"""The axis on which an output is modelled."""

from typing import NamedTuple

import torch
from torch import Tensor

# A logarithmic output spans this ratio from its first decile to its last. Its median lies this share of all
# its decades below the top, so that a curve whose tails fall to nothing is not one.
LEAST_SPAN, LEAST_DEPTH = 300, 0.2


class OutputAxis(NamedTuple):
    """A positive output that spans decades, such as a rate, is modelled by the logarithm of y / `top`.

    Its errors then count as ratios, and its small values as much as its large ones. Others stay as they are.
    """

    top: Tensor | None

    @staticmethod
    def of(y: Tensor) -> "OutputAxis":
        span, depth = y.max() / y.min(), y.max() / y.median()
        decades = y.min() > 0 and y.quantile(0.9) > LEAST_SPAN * y.quantile(0.1) and depth > span**LEAST_DEPTH
        # Logarithms that are all negative: nothing then takes them for an output that must stay above 0.
        return OutputAxis(y.max() if decades else None)

    @property
    def is_logarithmic(self) -> bool:
        return self.top is not None

    def encode(self, y: Tensor) -> Tensor:
        return y if self.top is None else (y / self.top).clamp(min=torch.finfo(y.dtype).tiny).log()

    def decode(self, z: Tensor) -> Tensor:
        return z if self.top is None else self.top * z.clamp(max=200).exp()
