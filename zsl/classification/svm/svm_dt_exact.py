"""The exact, differentiable solution of Eq. 9: qpth on the few variables that the screening leaves open."""

import math
import warnings

import torch
from torch import Tensor

from zsl.classification.svm.svm_dt_screening import CappedSimplexQP
from zsl.errors import ConvergenceWarning

DOUBTFUL = 6  # variables at each bound that are opened too, because their gradient nearly lets them go
NEAR = 0.04  # qpth gets a bound only where the screened value is this close to it
MAX_ROUNDS = 7
BATCH_ELEMENTS = 2**24  # of qpth's matrices, in one call


def solve_exactly(problem: CappedSimplexQP, start: Tensor, gradient: Tensor, ridge: float) -> Tensor:
    """The optimum, from a screened `start` and the Lagrangian's `gradient` there.

    qpth can return a wrong answer silently, so each answer must pass a duality-gap test on all N variables.
    A row that fails gets the offending variables and bounds too, and is solved again. `ridge` pulls towards
    `start`: it makes a singular K definite, and moves the optimum by `ridge` times the screening's error.
    """
    solution, rows = start, torch.arange(len(start), device=start.device)
    opened = (start > 0) & (start < 1)
    opened |= _most_doubtful(start, gradient, opened, DOUBTFUL)
    floored, capped = opened & (start < NEAR), opened & (start > 1 - NEAR)
    for attempt in range(MAX_ROUNDS):
        size = int(torch.maximum(opened.sum(1), (floored.sum(1) + capped.sum(1))).max())
        batches = torch.arange(len(rows), device=rows.device).split(max(BATCH_ELEMENTS // size**2, 1))
        x = torch.cat(
            [
                _solve_open(problem.rows(at), start[at], opened[at], floored[at], capped[at], ridge)
                for at in batches
            ]
        )
        solution = solution.index_copy(0, rows, x.clamp(0, 1))
        optimal, gradient = _certify(problem, x.detach(), ridge)
        failed = (~optimal).nonzero()[:, 0]
        if len(failed) == 0:
            return solution
        opened = opened | _most_doubtful(start, gradient, opened, DOUBTFUL * 2**attempt)
        floored = opened & (floored | (x < NEAR * 2**attempt))
        capped = opened & (capped | (x > 1 - NEAR * 2**attempt))
        problem, rows, start = problem.rows(failed), rows[failed], start[failed]
        opened, floored, capped = opened[failed], floored[failed], capped[failed]
    message = f"SVM-DT has not converged for {len(rows)} of the classes. Check the kernel, and loosen l."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution


def _most_doubtful(x: Tensor, gradient: Tensor, opened: Tensor, count: int) -> Tensor:
    """The `count` closed variables at each bound that most want to leave it."""
    count = min(count, x.shape[1])
    risers = gradient.masked_fill(opened | (x > 0), torch.inf).topk(count, largest=False).indices
    fallers = gradient.masked_fill(opened | (x < 1), -torch.inf).topk(count).indices
    return torch.zeros_like(opened).scatter_(1, torch.cat([risers, fallers], 1), True)


def _first(priority: Tensor, count: Tensor) -> Tensor:
    """The places of each row's highest priorities, as many as the largest `count`."""
    return priority.topk(max(int(count.max()), 1)).indices


def _solve_open(
    problem: CappedSimplexQP, start: Tensor, opened: Tensor, floored: Tensor, capped: Tensor, ridge: float
) -> Tensor:
    """One batched qpth call.

    Short rows are padded with variables that touch nothing and rest at ½, and with bounds that they do not
    need. A constraint of zeros would not do: qpth turns it into NaN.
    """
    from qpth.qp import QPFunction  # slow to import

    at = _first(opened.float(), opened.sum(1))
    real, size = opened.gather(1, at).double(), at.shape[1]
    fixed = start.masked_fill(opened, 0)
    scale = problem.gram.detach().diagonal().mean()
    block = problem.gram.take(at[:, :, None] * len(problem.gram) + at[:, None, :])
    block = block * (real[:, :, None] * (real[:, None, :] / (2 * scale)))
    quadratic = block + block.mT
    quadratic.diagonal(dim1=1, dim2=2).add_(1 - real + ridge)
    linear = problem.gradient(fixed).gather(1, at) / scale - ridge * start.gather(1, at)
    # The sum is fixed, so a common offset changes nothing but the rounding.
    offset = (linear.detach() * real).sum(1, keepdim=True) / real.sum(1, keepdim=True)
    linear = (linear - offset) * real - (1 - real) / 2

    wanted = torch.cat([floored.gather(1, at), capped.gather(1, at)], 1)
    bound = _first(wanted + real.repeat(1, 2), wanted.sum(1))
    limits = (bound >= size).double()  # −x ≤ 0, or x ≤ 1
    sides = limits.new_zeros(*bound.shape, size).scatter_(
        2, bound[..., None] % size, 2 * limits[..., None] - 1
    )
    if problem.budget is not None:
        unit = problem.cost.detach().abs().amax(1, keepdim=True).clamp_min(1e-300)
        left = problem.budget - (problem.cost * fixed).sum(1, keepdim=True)
        sides = torch.cat([sides, (problem.cost.gather(1, at) * real / unit)[:, None]], 1)
        # No x spends more than `size`, and a limit far beyond that would upset qpth's scaling.
        limits = torch.cat([limits, (left / unit).clamp_max(2 * size)], 1)
    solve = QPFunction(eps=1e-9, verbose=-1, notImprovedLim=6, maxIter=50, check_Q_spd=False)
    total = problem.total - fixed.sum(1, keepdim=True)
    return fixed.scatter_add(1, at, solve(quadratic, linear, sides, limits, real[:, None], total) * real)


@torch.no_grad()
def _certify(problem: CappedSimplexQP, x: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """Which rows are feasible with no duality gap, and the Lagrangian's gradient."""
    feasible = ((x - 0.5).abs() <= 0.5 + 1e-7).all(1) & ((x.sum(1) - problem.total).abs() <= 1e-6)
    gradient, unspent = problem.gradient(x), torch.zeros_like(x[:, 0])
    if problem.budget is not None:
        slack = problem.budget[:, 0] - (problem.cost * x).sum(1)
        rounding = 1e-6 * problem.cost.abs().amax(1)
        price = _price(x, gradient, problem.cost) * (slack <= rounding)
        gradient, unspent = gradient + price[:, None] * problem.cost, price * slack.clamp(0).minimum(rounding)
        feasible &= slack >= -rounding
    gradient = gradient - gradient.kthvalue(min(math.ceil(problem.total), x.shape[1]), keepdim=True).values
    gap = (gradient * (x - problem.cheapest(gradient))).sum(1) + unspent
    # The ridge leaves each free variable's gradient off by up to its own size.
    allowed = (1e-6 + ridge * (x * (1 - x)).clamp_min(0).sum(1)) * problem.gram.diagonal().mean()
    return feasible & (gap <= allowed), gradient


def _price(x: Tensor, gradient: Tensor, cost: Tensor) -> Tensor:
    """The budget's multiplier: the price of `cost` that levels the gradient over the free variables."""
    weight = (x * (1 - x) - 1e-6).clamp_min(0) + 1e-100
    weight = weight / weight.sum(1, keepdim=True)
    gradient, cost = (values - (weight * values).sum(1, keepdim=True) for values in (gradient, cost))
    return (-(weight * gradient * cost).sum(1) / (weight * cost.square()).sum(1)).nan_to_num(0).clamp_min(0)
