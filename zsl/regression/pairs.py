"""The pieces of a covariance between two sets of runs, on their conditions or on their inputs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from zsl.regression.columns import Layout
from zsl.regression.folds import distinct
from zsl.regression.gaussian_process import matern

# A number's own effect is a sum of this many smooth bumps across its range.
BUMPS = 5
SHORTEST = 0.003


class Pairs:
    """Every row of `a` with every row of `b`, on some columns. Only the distinct settings are compared."""

    def __init__(self, a: Tensor, b: Tensor, layout: Layout, columns: slice) -> None:
        (a, self.rows), (b, self.columns) = distinct(a[:, columns]), distinct(b[:, columns])
        both, is_category, factors = torch.cat([a, b]), layout.is_category[columns], layout.factors[columns]
        blocks = [
            one_hot(column.unique(return_inverse=True)[1]).to(a) / 2**0.5 if named else column[:, None] - 0.5
            for column, named in zip(both.T, is_category, strict=True)
        ]
        self.a, self.b = torch.cat([both[:, :0], *blocks], 1).split([len(a), len(b)])
        owners = [at for at, block in enumerate(blocks) for _ in range(block.shape[1])]
        self.factors = self.rows.new_tensor([factors[at] - factors[0] for at in owners])
        self.numbers = self.rows.new_tensor([place for place, at in enumerate(owners) if not is_category[at]])

    def spread(self, values: Tensor) -> Tensor:
        """From pairs of distinct settings to pairs of runs."""
        # Whole rows are far quicker to gather than columns.
        return values.T.contiguous().index_select(0, self.columns).T.contiguous().index_select(0, self.rows)

    def products(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b.T

    def squares(self, lengths: Tensor) -> Tensor:
        """The squared distances. A length under `SHORTEST` would only magnify rounding."""
        scales = lengths[self.factors] + SHORTEST
        a, b = self.a / scales, self.b / scales
        return torch.addmm(a.square().sum(1, keepdim=True) + b.square().sum(1), a, b.T, alpha=-2)

    def same_task(self, reach: Tensor) -> Tensor:
        """Conditions much closer than `reach`, such as two gaugings of one sheet, are one task."""
        # Subnormal numbers, which far tasks would give, are very slow to multiply.
        return (-self.squares(reach.expand(len(self.factors))).clamp(max=100)).exp()

    def effects(self, slopes: Tensor, bumps: Tensor | None = None) -> Tensor:
        """The covariance of effects that add up: a line a number or a level a name, and a smooth curve."""
        covariance = self.products(self.a * slopes[self.factors], self.b)
        if bumps is None or not len(self.numbers):
            return covariance
        centres = torch.linspace(-0.5, 0.5, BUMPS).to(self.a)
        a, b = (
            (-((each[:, self.numbers, None] - centres) * (BUMPS - 1)).square() / 2).exp()
            for each in (self.a, self.b)
        )
        return covariance + self.products(
            (a * bumps[self.factors[self.numbers], None]).flatten(1), b.flatten(1)
        )


class Diagonal(Pairs):
    """Each row of `a` with itself."""

    def __init__(self, a: Tensor, b: Tensor, layout: Layout, columns: slice) -> None:
        super().__init__(a, b, layout, columns)
        self.b = self.a

    def spread(self, values: Tensor) -> Tensor:
        return values[self.rows]

    def products(self, a: Tensor, b: Tensor) -> Tensor:
        return (a * b).sum(1)

    def squares(self, lengths: Tensor) -> Tensor:
        return self.a.new_zeros(len(self.a))


class _Smooth(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, squares: Tensor) -> Tensor:
        value, context.slope = matern(squares.clamp(0, 2000).sqrt_())
        return value

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return (gradient * context.slope).mul_(-0.5)


def smooth(squares: Tensor) -> Tensor:
    """Matérn 5/2 of squared distances. Its gradient is written out, which is quicker and is finite at 0."""
    return _Smooth.apply(squares)
