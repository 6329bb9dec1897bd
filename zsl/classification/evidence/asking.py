"""Choosing the images to ask labels for: uncertainty herding (Bae et al., 2025)."""

import torch
from torch import Tensor

MOST_CANDIDATES = 1_024
SELF = 0.5  # an image's likeness to itself: under 1, so that an outlier is not asked for its own sake


def most_worth_labelling(points: Tensor, logits: Tensor, labelled: Tensor, n: int) -> Tensor:
    """Rows of `points`, each chosen to bring the most doubtful images nearest to a label.

    The rows come in an order that says nothing of them, and `labelled` are the points that have labels.
    """
    top = torch.cat([logits.softmax(1), logits.new_zeros(len(logits), 1)], 1).topk(2).values
    doubt = (1 - top[:, 0] + top[:, 1]).clamp_min(0).sqrt()
    # Of very many, a sample in proportion to the doubt.
    draws = torch.rand(len(points), generator=torch.Generator().manual_seed(0)).to(doubt)
    order = (doubt / -draws.clamp_min(1e-9).log()).argsort(descending=True, stable=True)
    candidates = order[:MOST_CANDIDATES]
    points, doubt = points[candidates], doubt[candidates]
    likeness = _likeness(points, points).fill_diagonal_(SELF)
    covered = _likeness(points, labelled).amax(1) if len(labelled) else torch.zeros_like(doubt)
    taken, chosen = torch.zeros_like(doubt), [candidates[:0]]
    for _ in range(min(n, len(candidates))):
        best = ((likeness - covered).clamp_min_(0) @ doubt + taken).argmax(0, keepdim=True)
        covered, taken = covered.maximum(likeness[best][0]), taken.index_fill(0, best, -torch.inf)
        chosen.append(candidates[best])
    return torch.cat([*chosen, order[MOST_CANDIDATES:n]])


def _likeness(points: Tensor, others: Tensor) -> Tensor:
    return (points @ others.T).clamp_min_(0).square_()
