"""The space in which images are compared."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.inputs.preparation import unit_length
from zsl.storage import stored

FIRST_BLOCK = 1.25  # its length, where the second has 1
MOST_AXES = 256
RIDGE = 4.0  # in images


@stored("evidence_space", "split", "centre", "damping")
@dataclass(frozen=True, eq=False)
class Space:
    """Features centred, whitened by their covariance plus a ridge, and at unit length. No label enters it."""

    split: int | None
    centre: Tensor  # (d,)
    damping: Tensor  # (d, r): whitening is I − damping · dampingᵀ

    @staticmethod
    def fit(features: Tensor, split: int | None) -> "Space":
        rows = _unit_blocks(features, split)
        centre = rows.sum(0) / (len(rows) + 1)  # a single image keeps a direction
        rows = normalize(rows - centre)
        wide = rows.shape[1] > len(rows)
        values, vectors = torch.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        values, vectors = values[-MOST_AXES:].clamp_min(1e-6), vectors[:, -MOST_AXES:]
        axes = rows.T @ vectors / values.sqrt() if wide else vectors
        return Space(split, centre, axes * (1 - (RIDGE / (RIDGE + values)).sqrt()).sqrt())

    def __call__(self, features: Tensor) -> Tensor:
        centred = _unit_blocks(features, self.split) - self.centre
        return normalize(centred - centred @ self.damping @ self.damping.T)


def _unit_blocks(x: Tensor, split: int | None) -> Tensor:
    if split is None or x.shape[1] <= split:
        return unit_length(x).float()
    return torch.cat([FIRST_BLOCK * unit_length(x[:, :split]), unit_length(x[:, split:])], 1).float()
