"""The one transform of a column, be it a condition, an input or an output."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zsl.storage import stored

# A bent axis must space the measured values this much more evenly, as a share of the range.
EVENNESS_GAIN = 0.06


@stored("asinh_transform", "knee", "origin", "unit")
@dataclass(frozen=True)
class Transform:
    """z = (asinh(x / knee) − origin) / unit: linear within `knee` of 0, and logarithmic beyond.

    Unlike a logarithm it takes every number, so it neither refuses a value nor rules one out.
    """

    knee: float
    origin: float
    unit: float

    @staticmethod
    def spacing_evenly(levels: np.ndarray) -> "Transform":
        """From the sorted distinct `levels` to 0 to 1. People measure densely where a process is steep."""
        largest, smallest = np.abs(levels).max() or 1.0, np.abs(levels[levels != 0]).min(initial=np.inf)
        knees = np.r_[1e4 * largest, np.geomspace(largest, smallest / 100, 12) if len(levels) > 3 else []]
        bent = np.arcsinh(levels / knees[:, None])
        units = np.where(bent[:, -1] > bent[:, 0], bent[:, -1] - bent[:, 0], 1)
        unevenness = ((bent - bent[:, :1]) / units[:, None] - np.linspace(0, 1, len(levels))) ** 2
        best = (unevenness.mean(1) ** 0.5 + EVENNESS_GAIN * (knees < knees[0])).argmin()
        return Transform(float(knees[best]), float(bent[best, 0]), float(units[best]))

    @staticmethod
    def standardising(y: Tensor, knee: float) -> "Transform":
        """To a mean of 0 and a deviation of 1."""
        bent = (y / knee).asinh()
        return Transform(knee, float(bent.mean()), float(bent.std()) if y.max() > y.min() else 1.0)

    def apply(self, x: Tensor) -> Tensor:
        return ((x / self.knee).asinh() - self.origin) / self.unit

    def undo(self, z: Tensor) -> Tensor:
        return self.knee * (self.origin + self.unit * z).clamp(-200, 200).sinh()

    def slope(self, x: Tensor) -> Tensor:
        """dx/dz, by which a deviation of z becomes one of x."""
        return self.unit * torch.hypot(x, x.new_tensor(self.knee))
