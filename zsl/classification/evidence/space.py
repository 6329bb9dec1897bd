"""The space in which images are compared."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.inputs.preparation import unit_length
from zsl.storage import stored

RIDGE_IMAGES, RIDGE_SHARE = 8.0, 0.005  # added to the scatter: so many images, and this share of all
MOST_AXES = 128  # weaker ones vanish beside the ridge


@stored("evidence_space", "split", "centre", "damping")
@dataclass(frozen=True, eq=False)
class Space:
    """Features centred, whitened by their covariance plus a ridge, and at unit length. No label enters it."""

    split: int | None
    centre: Tensor  # (d,)
    damping: Tensor  # (d, r): see `whitened`

    @staticmethod
    def fit(features: Tensor, split: int | None) -> "Space":
        rows = _unit_blocks(features, split)
        centre = rows.sum(0) / (len(rows) + 1)  # a single image keeps a direction
        ridge = RIDGE_IMAGES + RIDGE_SHARE * len(rows)
        return Space(split, centre, damping_of(*principal_axes(normalize(rows - centre), MOST_AXES), ridge))

    def uncentred(self, features: Tensor) -> Tensor:
        return normalize(_unit_blocks(features, self.split))

    def __call__(self, features: Tensor) -> Tensor:
        return normalize(whitened(_unit_blocks(features, self.split) - self.centre, self.damping))


def whitened(rows: Tensor, damping: Tensor) -> Tensor:
    return rows - rows @ damping @ damping.T


def damping_of(scatter: Tensor, axes: Tensor, ridge: Tensor | float) -> Tensor:
    """The low-rank form of whitening by a scatter matrix with these eigenvalues and `axes`, plus a ridge."""
    return axes * (1 - (ridge / (ridge + scatter)).sqrt()).clamp_min(0).sqrt()


def _unit_blocks(x: Tensor, split: int | None) -> Tensor:
    if split is None or x.shape[1] <= split:
        return unit_length(x).float()
    return torch.cat([unit_length(x[:, :split]), unit_length(x[:, split:])], 1).float()


def principal_axes(rows: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The largest eigenvalues of rowsᵀ · rows, and their vectors, by seeded subspace iteration."""
    generator = torch.Generator().manual_seed(0)
    basis = torch.randn(rows.shape[1], min(most, *rows.shape), generator=generator).to(rows)
    for _ in range(3):
        basis = torch.linalg.qr(rows.T @ (rows @ basis)).Q
    projected = (rows @ basis).double()
    values, vectors = torch.linalg.eigh(projected.T @ projected)
    return values.clamp_min(0).to(rows), basis @ vectors.to(rows)
