"""The scales on which conditions and outputs may be simpler than they are as given."""

from collections.abc import Sequence

import torch
from torch import Tensor

from zsl.storage import stored

CONDITION_SCALES = ("linear", "sqrt", "log", "reciprocal")
OUTPUT_SCALES = ("linear", "sqrt", "log")


def possible_scales(column: Tensor, names: Sequence[str]) -> list[str]:
    """Roots and logarithms need values of one sign, and a reciprocal needs no zero as well."""
    if column.min() < 0 < column.max() or is_constant(column):
        return ["linear"]
    return [name for name in names if name != "reciprocal" or column.all()]


def is_constant(values: Tensor) -> bool:
    """Equal but for rounding."""
    return bool(values.max() - values.min() <= 1e-13 * values.abs().max())


@stored("scale", "names", "unit", "shift", "floor", "middle", "radius")
class Scale:
    """Puts each last-axis column on its named scale, then maps the sources' range to [−1, 1].

    Negative columns are mirrored first. Where a column holds 0, its logarithm is that of value + `shift`.
    """

    def __init__(self, names: Sequence[str], values: Tensor) -> None:
        columns = values.flatten(0, -2)
        self.names = tuple(names)
        self.unit = columns.abs().amax(0).clamp(min=1e-300) * torch.where(columns.amax(0) > 0, 1, -1)
        sizes = (columns / self.unit).abs()
        smallest = sizes.masked_fill(sizes == 0, 1).amin(0)
        self.shift = torch.where(sizes.amin(0) > 0, 0, smallest.clamp(min=1e-9))
        # A target may have the other sign, where a logarithm has no value: it stops here.
        self.floor = ((sizes.amin(0) + self.shift) / 1e3).clamp(min=1e-300)
        low, high = self._bend(columns).aminmax(dim=0)
        self.middle, self.radius = (high + low) / 2, torch.where(high - low > 1e-13, (high - low) / 2, 1)

    def apply(self, values: Tensor) -> Tensor:
        return (self._bend(values) - self.middle) / self.radius

    def undo(self, scaled: Tensor) -> Tensor:
        """For the `OUTPUT_SCALES`."""
        values = scaled * self.radius + self.middle
        for column, name in enumerate(self.names):
            if name == "sqrt":
                values[..., column].clamp_(min=0).square_()
            elif name == "log":
                values[..., column].clamp_(max=100).exp_().sub_(self.shift[column])
        return values * self.unit

    def _bend(self, values: Tensor) -> Tensor:
        values = values / self.unit
        for column, name in enumerate(self.names):
            view = values[..., column]
            if name == "sqrt":
                view.copy_(view.sign() * view.abs().sqrt())
            elif name != "linear":
                positive = (view + self.shift[column]).clamp(min=self.floor[column])
                view.copy_(positive.log() if name == "log" else -1 / positive)
        return values
