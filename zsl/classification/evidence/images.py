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


def near_copies(labelled: Tensor, labels: Tensor, pile: Tensor) -> tuple[Tensor, Tensor]:
    """The labelled image that stands for each one, and which images of the pile are all but labelled.

    Rows are at unit length. An image stands for its near-copies of the same class, such as a burst of frames.
    """
    leaders = torch.arange(len(labelled), device=labelled.device)
    if not len(labelled):
        return leaders, torch.zeros(len(pile), dtype=torch.bool, device=pile.device)
    classes = labels.argsort(stable=True).split(labels.unique(return_counts=True)[1].tolist())
    pairs = torch.cat([torch.pdist(labelled[rows[:32]]) for rows in classes]).square()
    # In few dimensions, unrelated images come close by chance.
    share = NEAR_COPY * min(1.0, labelled.shape[1] / 64) ** 2
    least = 1 - share * (pairs.quantile(0.75) if len(pairs) else 1.0) / 2 - 1e-5
    generator = torch.Generator().manual_seed(0)
    axes = torch.randn(labelled.shape[1], SKETCH, generator=generator).to(labelled)
    labelled, pile = (normalize(rows @ axes) if len(axes) > SKETCH else rows for rows in (labelled, pile))
    for rows in classes:
        for block in rows.split(BLOCK):
            near = (labelled[block] @ labelled[rows].T >= least) | (block[:, None] == rows)
            leaders[block] = rows[near.byte().argmax(1)]
    for _ in range(len(leaders).bit_length()):
        leaders = leaders[leaders]
    return leaders, torch.cat([(rows @ labelled.T).amax(1) >= least for rows in pile.split(BLOCK)])
