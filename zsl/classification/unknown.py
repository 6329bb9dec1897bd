"""None of these: an image is a stranger if it is far from every image that the model has.

A class's probability is a poor sign of a stranger, since the probabilities of all classes sum to 1.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.errors import ZslError, check_number
from zsl.kernels.base import squared_distances
from zsl.storage import stored

MOST_MEASURED = 2_000  # images whose distance to the other classes is taken
LEAST_FIT = 0.1  # SigLIP's probability that a name fits an image


@stored("stranger_test", "references", "held_out", "names")
@dataclass(frozen=True, eq=False)
class StrangerTest:
    """A new class has no image in the model, and must pass too. So held-out classes set the limit."""

    references: tuple[Tensor, ...]  # positions of the training images, and of the examples
    held_out: Tensor  # see `held_out_distances`
    names: "NameTest | None" = None  # a second way to pass

    def passes(self, positions: Tensor, keep: float) -> Tensor:
        """(n,) bool. The limit keeps the share `keep` of the held-out classes' images."""
        check_number("keep", keep, above=0)
        if keep > 1:
            raise ZslError(f"keep is a share of the images, up to 1, not {keep!r}.")
        # The next image is one more draw, hence the + 1.
        rank = min(math.ceil(keep * (len(self.held_out) + 1)), len(self.held_out))
        nearest = torch.stack([squared_distances(positions, each).amin(1) for each in self.references])
        near = nearest.amin(0) <= self.held_out[rank - 1]
        return near if self.names is None else near | self.names.passes(positions, keep)


@stored("name_test", "embeddings", "bias")
@dataclass(frozen=True, eq=False)
class NameTest:
    """Whether SigLIP finds that an added class's name fits an image, which may be like no other."""

    embeddings: Tensor  # (names, e), times the model's scale. The positions start with the image's.
    bias: float

    def passes(self, positions: Tensor, keep: float) -> Tensor:
        logits = normalize(positions[:, : self.embeddings.shape[1]]) @ self.embeddings.T
        return (logits.amax(1) + self.bias).sigmoid() >= max(LEAST_FIT, 1 - keep)


def held_out_distances(positions: Tensor, labels: np.ndarray, order: np.ndarray) -> Tensor:
    """Ascending: the squared distance from each image to the nearest one of any other class.

    Of many images it takes the first in `order`.
    """
    codes = torch.from_numpy(labels).to(positions.device)
    nearest = [
        squared_distances(positions[rows], positions)
        .masked_fill_(codes[rows, None] == codes, torch.inf)
        .amin(1)
        for rows in torch.from_numpy(order[:MOST_MEASURED]).to(positions.device).split(500)
    ]
    return torch.cat(nearest).sort().values
