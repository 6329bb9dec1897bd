"""The out-of-distribution test for classes that have no labelled image.

The posterior knows images that resemble its evidence. Those of a class that is only described need not, so
they have two further ways to pass.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.inputs.sampling import content_order
from zsl.kernels.base import squared_distances
from zsl.storage import stored

MOST_MEASURED = 2_000  # images whose distance to the other classes is taken
LEAST_FIT = 0.1  # SigLIP's probability that a name fits an image


@stored("distance_test", "references", "limits")
@dataclass(frozen=True, eq=False)
class DistanceTest:
    """An image passes if it is as near to a labelled one as the images of a held-out class would be."""

    references: Tensor  # the labelled images' positions
    limits: Tensor  # ascending: squared distances from labelled images to the nearest of another class

    @staticmethod
    def fit(positions: Tensor, labels: np.ndarray, seed: int) -> "DistanceTest":
        measured = content_order(positions, labels, seed, by_rank=True)[:MOST_MEASURED]
        codes = torch.from_numpy(labels).to(positions.device)
        nearest = [
            squared_distances(positions[rows], positions)
            .masked_fill_(codes[rows, None] == codes, torch.inf)
            .amin(1)
            for rows in torch.from_numpy(measured).to(positions.device).split(500)
        ]
        return DistanceTest(positions, torch.cat(nearest).sort().values)

    def passes(self, positions: Tensor, keep: float) -> Tensor:
        # The next image is one more draw, hence the + 1.
        rank = min(math.ceil(keep * (len(self.limits) + 1)), len(self.limits))
        return squared_distances(positions, self.references).amin(1) <= self.limits[rank - 1]


@stored("name_test", "embeddings", "bias")
@dataclass(frozen=True, eq=False)
class NameTest:
    """An image passes if SigLIP finds that one of the names fits it."""

    embeddings: Tensor  # (names, e), times the model's scale. The positions start with the image's.
    bias: float

    def passes(self, positions: Tensor, keep: float) -> Tensor:
        logits = normalize(positions[:, : self.embeddings.shape[1]]) @ self.embeddings.T
        return (logits.amax(1) + self.bias).sigmoid() >= max(LEAST_FIT, 1 - keep)


@stored("out_of_distribution_test", "distances", "names", "rejected")
@dataclass(frozen=True, eq=False)
class OutOfDistributionTest:
    distances: DistanceTest | None = None
    names: NameTest | None = None
    rejected: Tensor | None = None  # the images labelled "none of these", whose near-copies never pass

    def known(self, positions: Tensor, typical: Tensor, keep: float) -> Tensor:
        """(n,) bool. `typical` is the posterior's own verdict."""
        for test in self.distances, self.names:
            typical = typical if test is None else typical | test.passes(positions, keep)
        if self.rejected is None:
            return typical
        nearest = squared_distances(positions, self.rejected).amin(1)
        return typical & (nearest > 0.01 * positions.square().sum(1))
