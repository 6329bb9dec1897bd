"""The box QPs by sequential minimal optimisation: many small steps, which converge on any Gram matrix."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

NEWCOMERS = 32  # variables that may leave each bound in a round
LARGEST_WORKING_SET = 512
MAX_ROUNDS = 1000


def finish_by_smo(
    gram: Tensor, x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor, tol: float
) -> bool:
    """Move a feasible `x` and its `gradient` to the optimum, in place, and say whether all rows reached it.

    Each round moves pairs of variables within a small working set (Platt's SMO, with Fan, Chen and Lin's
    choice of the pair). The host looks once a round, to drop the rows that are done.
    """
    rows = torch.arange(len(x), device=x.device)
    for _ in range(MAX_ROUNDS):
        now, slope, low, high = x[rows], gradient[rows], lower[rows], upper[rows]
        rising = slope.masked_fill(now >= high, torch.inf)
        falling = slope.masked_fill(now <= low, -torch.inf)
        unsolved = (falling.amax(1) - rising.amin(1) > tol).nonzero()[:, 0]
        if len(unsolved) == 0:
            return True
        chosen = _working_set(rising[unsolved], falling[unsolved])
        rows = rows[unsolved]
        at = rows[:, None], chosen
        moved = _move_pairs(gram, chosen, x[at], gradient[at], lower[at], upper[at])
        # A weighted sum of the chosen rows of K, at a fraction of the cost of a product with all of it.
        gradient.index_add_(
            0, rows, embedding_bag(chosen, gram, per_sample_weights=moved - x[at], mode="sum")
        )
        x[at] = moved
    return False


def _working_set(rising: Tensor, falling: Tensor) -> Tensor:
    """The worst offenders at each bound, then the free variables, then the next worst."""
    count = rising.shape[1]
    lowest, risers = rising.topk(min(NEWCOMERS, count), largest=False)
    highest, fallers = falling.topk(min(NEWCOMERS, count))
    middle, gap = (highest[:, :1] + lowest[:, :1]) / 2, highest[:, :1] - lowest[:, :1]
    free = rising == falling
    priority = torch.maximum(middle - rising, falling - middle).div_(gap).add_(free)
    priority.scatter_(1, torch.cat([risers, fallers], 1), 2)
    size = min(int(free.sum(1).max()) + 2 * NEWCOMERS, LARGEST_WORKING_SET, count)
    return priority.topk(size, sorted=False).indices.sort().values


def _move_pairs(
    gram: Tensor, chosen: Tensor, x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor
) -> Tensor:
    """SMO on the `chosen` variables: each step moves weight from variable j to variable i, in every row."""
    diagonal, row_starts = gram.diagonal()[chosen], chosen * len(gram)
    # Duplicate images have no curvature between them: the step then runs to a bound.
    least_curvature = diagonal.amax() * 1e-7 + torch.finfo(gram.dtype).tiny
    for _ in range(chosen.shape[1] // 2):
        room_above, room_below = upper - x, x - lower
        lowest, i = gradient.masked_fill(room_above <= 0, torch.inf).min(1, keepdim=True)
        row_i = gram.take(row_starts.gather(1, i) + chosen)
        curvature = (diagonal + diagonal.gather(1, i)).sub_(row_i, alpha=2).clamp_min_(least_curvature)
        descent = (gradient - lowest).clamp_min_(0).masked_fill_(room_below <= 0, 0)
        steps = descent / curvature
        j = descent.mul_(steps).argmax(1, keepdim=True)
        step = steps.gather(1, j).minimum(room_above.gather(1, i)).minimum(room_below.gather(1, j))
        gradient.addcmul_(row_i.sub_(gram.take(row_starts.gather(1, j) + chosen)), step)
        x.scatter_add_(1, i, step).scatter_add_(1, j, -step)
    return x.clamp_(lower, upper)
