"""Many quadratic programs on one Gram matrix, solved together: the seen SVMs, and Eq. 9."""

from typing import NamedTuple

import torch
from torch import Tensor

from zsl.classification.methods.transfer.svm.active_set import newton_on_active_sets, times_gram
from zsl.classification.methods.transfer.svm.smo import finish_by_smo

PROBLEMS_AT_A_TIME = 256  # callers batch theirs so, to bound the memory


class BoxSolution(NamedTuple):
    x: Tensor
    gradient: Tensor
    converged: bool


@torch.no_grad()
def solve_box_qps(
    gram: Tensor, start: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor, tol: float
) -> BoxSolution:
    """min ½ xᵀKx + pᵀx subject to lower ≤ x ≤ upper and Σx = Σstart, for each of m rows.

    `gram` is K (N, N), which may be singular, and the rest are (m, N). `gradient` is Kx + p at `start`.
    It ends when no variable that can fall has a gradient `tol` above one that can rise.

    A dozen Newton steps solve most problems, but nothing guarantees it. So SMO checks their answer, and
    finishes the rows that need it.
    """
    gram = gram.contiguous()
    guess = newton_on_active_sets(gram, start, gradient, lower, upper, tol)
    x = _with_sum_of(start, guess, lower, upper)
    moved = x - start
    change = times_gram(moved, gram)
    improved = (moved * gradient.add(change, alpha=0.5)).sum(1, keepdim=True) < 0
    x, gradient = torch.where(improved, x, start), torch.where(improved, gradient + change, gradient)
    return BoxSolution(x, gradient, finish_by_smo(gram, x, gradient, lower, upper, tol))


def multiplier(x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """The multiplier of the sum at a solution, (m, 1): the gradient that the free variables share."""
    lowest = gradient.masked_fill(x >= upper, torch.inf).amin(1, keepdim=True)
    highest = gradient.masked_fill(x <= lower, -torch.inf).amax(1, keepdim=True)
    return (lowest + highest) / 2


def _with_sum_of(start: Tensor, x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Give `x`, which is within its bounds, the sum of `start`.

    The free variables make up the difference if they can, so that mere rounding moves none off its bound.
    Otherwise those that have moved too far from `start` go part of the way back.
    """
    moved = x - start
    excess = moved.sum(1, keepdim=True)
    room = torch.minimum(x - lower, upper - x)
    room = torch.where(room.sum(1, keepdim=True) >= excess.abs(), room, moved.mul_(excess.sign()).relu_())
    share = excess / room.sum(1, keepdim=True).clamp_min(torch.finfo(x.dtype).tiny)
    return x.addcmul(room, share, value=-1).clamp_(lower, upper)
