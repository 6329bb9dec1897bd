"""The space in which an image is compared with the mean of a class's images."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.inputs.principal_axes import leading_axes
from zsl.storage import stored

MOST_AXES = 256
NEIGHBOURS = 3


class Looks(NamedTuple):
    """What is known of some classes from their images. One with none has zeros."""

    mean: Tensor  # (classes, d), at unit length
    distinctive: Tensor  # likewise, the part of it that the seen classes' means do not share
    crowding: Tensor  # (classes,): its cosine with the nearest seen means, whose images it would draw in


@stored("example_space", "centre", "damping", "seen_sums", "shared")
@dataclass(frozen=True, eq=False)
class ExampleSpace:
    """Features whitened by their covariance within the seen classes plus its mean eigenvalue, at unit length.

    Pose and background vary within every class, so they say little about a new one.
    """

    centre: Tensor  # (d,): the mean of the seen classes' means
    damping: Tensor  # (d, r): whitening is I − damping · dampingᵀ
    seen_sums: Tensor  # (n, d): of each seen class's images, in this space
    shared: Tensor  # (d, r): shared · sharedᵀ is the ridge regression of a vector on their means

    @staticmethod
    def fit(positions: Tensor, labels: np.ndarray) -> "ExampleSpace":
        codes = torch.from_numpy(np.unique(labels, return_inverse=True)[1]).to(positions.device)
        means = class_means(positions, codes)
        axes, squares = leading_axes(within := positions - means[codes], MOST_AXES)
        mean_square = within.square().sum() / within.shape[1]
        damping = axes * (1 - (mean_square / (squares + mean_square)).sqrt()).sqrt()
        sums = torch.zeros_like(means).index_add_(0, codes, _whitened(positions, means.mean(0), damping))
        axes, squares = leading_axes(normalize(sums), MOST_AXES)
        return ExampleSpace(means.mean(0), damping, sums, axes * (squares / (squares + 1)).sqrt())

    @staticmethod
    def plain(like: Tensor) -> "ExampleSpace":
        """With no seen class: the cosine of the features as they are."""
        nothing = like.new_zeros(like.shape[1], 0)
        return ExampleSpace(like.new_zeros(like.shape[1]), nothing, nothing.T, nothing)

    def __call__(self, positions: Tensor) -> Tensor:
        return _whitened(positions, self.centre, self.damping)

    def looks(self, sums: Tensor, seen_columns: Tensor) -> Looks:
        """`seen_columns` has each class's own place among the seen ones, or −1."""
        unit = normalize(sums)
        own = seen_columns[:, None] == torch.arange(len(self.seen_sums), device=sums.device)
        cosines = (unit @ normalize(self.seen_sums).T).masked_fill(own, -1)
        nearest = cosines.topk(min(NEIGHBOURS, max(len(self.seen_sums) - 1, 0))).values
        return Looks(
            unit, normalize(unit - unit @ self.shared @ self.shared.T), nearest.mean(1).nan_to_num(0)
        )


def class_means(rows: Tensor, codes: Tensor) -> Tensor:
    counts = codes.bincount()
    return rows.new_zeros(len(counts), rows.shape[1]).index_add_(0, codes, rows) / counts[:, None]


def _whitened(positions: Tensor, centre: Tensor, damping: Tensor) -> Tensor:
    centred = positions - centre
    return normalize(centred - centred @ damping @ damping.T if damping.shape[1] else centred)
