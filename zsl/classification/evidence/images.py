"""The evidence as it is given, and the copies in it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

NONE_OF_THESE = -1
BLOCK = 2_048  # rows at a time
SKETCH = 128  # dimensions in which near-copies are looked for
NEAR_COPY = 0.25  # of the squared distance between two images of a class


@dataclass(frozen=True, eq=False)
class Evidence:
    """Features as the user gave them, with the logits that a method gives them without their labels."""

    labelled: Tensor  # (n, d). Of copies, the last one's label counts.
    labels: Tensor  # (n,): columns of the prior, or NONE_OF_THESE
    labelled_prior: Tensor  # (n, classes)
    pile: Tensor  # (m, d): unlabelled images
    pile_prior: Tensor  # (m, classes)
    described: Tensor  # (classes,) bool: False where the prior knows nothing of a class
    split: int | None = None  # the width of the first block, where the features are two side by side


def fingerprints(features: Tensor) -> Tensor:
    """(n,) int64: a hash of each row's bits in float32, the same on any device and in any batch."""
    generator = torch.Generator().manual_seed(0)
    factors = torch.randint(2**62, (features.shape[1],), generator=generator).to(features.device) * 2 + 1
    # Adding zero turns −0.0 into 0.0. The products wrap around.
    bits = ((rows.float() + 0.0).view(torch.int32) for rows in features.split(BLOCK))
    return torch.cat([(rows * factors).sum(1) for rows in bits])


def distinct(prints: Tensor) -> tuple[Tensor, Tensor]:
    """The last row with each fingerprint, in an order that depends on content alone; and each row's place."""
    values, places = prints.unique(return_inverse=True)
    rows = torch.arange(len(prints), device=prints.device)
    return torch.zeros_like(values).scatter_reduce(0, places, rows, "amax"), places


def ranks_in_class(labels: Tensor) -> Tensor:
    """Each row's place among the rows with its label."""
    ordered, order = labels.sort(stable=True)
    places = torch.arange(len(order), device=order.device) - torch.searchsorted(ordered, ordered)
    return torch.empty_like(places).index_put((order,), places)


def sketch(points: Tensor) -> Tensor:
    """A copy in at most `SKETCH` dimensions, with roughly the same cosines."""
    if points.shape[1] <= SKETCH:
        return points.clone()
    axes = torch.randn(points.shape[1], SKETCH, generator=torch.Generator().manual_seed(0))
    return normalize(points @ axes.to(points))


def near_copies(points: Tensor, labelled: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The labelled image that stands for each labelled one; and which of all images are all but labelled.

    `points` are at unit length, and `labelled` are rows of them. An image stands for its near-copies of the
    same class, such as a burst of frames.
    """
    leaders = torch.arange(len(labelled), device=points.device)
    if not len(labelled):
        return leaders, torch.zeros(len(points), dtype=torch.bool, device=points.device)
    own = points[labelled]
    classes = labels.argsort(stable=True).split(labels.unique(return_counts=True)[1].tolist())
    pairs = torch.cat([torch.pdist(own[rows[:32]]) for rows in classes]).square()
    # In few dimensions, unrelated images come close by chance.
    share = NEAR_COPY * min(1.0, own.shape[1] / 64) ** 2
    least = 1 - share * (pairs.quantile(0.75) if len(pairs) else 0.2) / 2 - 1e-5
    for rows in classes:
        for block in rows.split(BLOCK):
            near = (own[block] @ own[rows].T >= least) | (block[:, None] == rows)
            leaders[block] = rows[near.byte().argmax(1)]
    for _ in range(len(leaders).bit_length()):
        leaders = leaders[leaders]
    if len(labelled) == len(points):
        return leaders, torch.ones_like(leaders, dtype=torch.bool)
    return leaders, torch.cat([(rows @ own.T).amax(1) >= least for rows in points.split(BLOCK)])
