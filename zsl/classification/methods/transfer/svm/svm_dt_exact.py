"""The exact, differentiable solution of Eq. 9: qpth on the few variables that the screening leaves open."""

import math
import warnings
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from zsl.classification.methods.transfer.svm.active_set import HELD_STILL, submatrices
from zsl.classification.methods.transfer.svm.svm_dt_screening import CappedSimplexQP
from zsl.errors import ConvergenceWarning, UnsupportedError

DOUBTFUL = 3  # variables at each bound that are opened too, because their gradient nearly lets them go
NEAR = 0.01  # an open variable has its bounds only where the screened value is this close to one
MAX_ROUNDS = 8
BATCH_ELEMENTS = 2**24  # of the matrices, in one call


def solve_exactly(problem: CappedSimplexQP, start: Tensor, gradient: Tensor, ridge: float) -> Tensor:
    """The optimum, from a screened `start` and the Lagrangian's `gradient` there.

    qpth can return a wrong answer silently, so each answer must pass a duality-gap test on all N variables.
    A row that fails gets the offending variables and bounds too, and is solved again. `ridge` pulls towards
    `start`: it makes a singular K definite, and moves the optimum by `ridge` times the screening's error.
    """
    solution, rows = start, torch.arange(len(start), device=start.device)
    opened = (start > 0) & (start < 1)
    opened |= _most_doubtful(start, gradient, opened, DOUBTFUL)
    bounded = opened & _near_a_bound(start, NEAR)
    for attempt in range(MAX_ROUNDS):
        size = int(opened.sum(1).max() + bounded.sum(1).max())
        batches = torch.arange(len(rows), device=rows.device).split(max(BATCH_ELEMENTS // size**2, 1))
        x = torch.cat(
            [_solve_open(problem.rows(at), start[at], opened[at], bounded[at], ridge) for at in batches]
        )
        solution = solution.index_copy(0, rows, x.clamp(0, 1))
        optimal, gradient = _certify(problem, x.detach(), ridge)
        failed = (~optimal).nonzero()[:, 0]
        if len(failed) == 0:
            return solution
        newly_opened = _most_doubtful(start, gradient, opened, DOUBTFUL * 2 ** (attempt + 1))
        bounded = bounded | newly_opened | (opened & _near_a_bound(x, NEAR * 2 ** (attempt + 1)))
        problem, rows, start = problem.rows(failed), rows[failed], start[failed]
        opened, bounded = (opened | newly_opened)[failed], bounded[failed]
    message = f"SVM-DT has not converged for {len(rows)} of the classes. Check the kernel, and loosen l."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution


def _near_a_bound(x: Tensor, distance: float) -> Tensor:
    return (x - 0.5).abs() > 0.5 - distance


def _most_doubtful(x: Tensor, gradient: Tensor, opened: Tensor, count: int) -> Tensor:
    """The `count` closed variables at each bound that most want to leave it."""
    count = min(count, x.shape[1])
    risers = gradient.masked_fill(opened | (x > 0), torch.inf).topk(count, largest=False).indices
    fallers = gradient.masked_fill(opened | (x < 1), -torch.inf).topk(count).indices
    return torch.zeros_like(opened).scatter_(1, torch.cat([risers, fallers], 1), True)


def _solve_open(
    problem: CappedSimplexQP, start: Tensor, opened: Tensor, bounded: Tensor, ridge: float
) -> Tensor:
    """Move the `opened` variables, of which only the `bounded` ones are kept between 0 and 1."""
    places, movable, edge_count = _arrange(opened, bounded)
    quadratic = submatrices(problem.gram, places)
    quadratic.diagonal(dim1=1, dim2=2).add_(ridge + HELD_STILL * (1 - movable))
    linear = problem.gradient(start).gather(1, places)
    # The sum is fixed, so a common offset changes nothing but the rounding.
    linear = linear - (linear.detach() * movable).sum(1, keepdim=True) / movable.sum(1, keepdim=True)
    # Each further constraint is a column of weights on the variables, and what is left of its limit.
    weights, left = movable[..., None], problem.total - start.sum(1, keepdim=True)
    if problem.budget is not None:
        unit = problem.cost.detach().abs().amax(1, keepdim=True).clamp_min(1e-300)
        unspent = (problem.budget - (problem.cost * start).sum(1, keepdim=True)) / unit
        weights = torch.stack([movable, problem.cost.gather(1, places) * movable / unit], 2)
        # No step spends more than its variables' number, and a limit far beyond that would upset qpth.
        left = torch.cat([left, unspent.clamp_max(2 * places.shape[1])], 1)

    origin, basis = _subspace_of_the_optimum(quadratic, linear, weights, edge_count)
    coordinates = _qpth(
        quadratic=basis.mT @ quadratic @ basis,
        linear=((linear[:, None] + origin.mT @ quadratic.mT) @ basis)[:, 0],
        edge_values=start.gather(1, places[:, :edge_count]),
        weights=weights.mT @ basis,
        left=left - (weights * origin).sum(1),
    )
    return start.scatter_add(1, places, (origin + basis @ coordinates[..., None])[..., 0] * movable)


def _arrange(opened: Tensor, bounded: Tensor) -> tuple[Tensor, Tensor, int]:
    """Each row's places, 1 for those that are not padding, and how many of the first have bounds.

    All rows have as many of those, the edge variables: one with too few bounds some others as well.
    """
    edge_count = max(int(bounded.sum(1).max()), 1)
    edge = (bounded.double() + opened).topk(edge_count).indices
    inner = opened.scatter(1, edge, False).double()
    movable, places = inner.topk(max(int(inner.sum(1).max()), 1))
    return (
        torch.cat([edge, places], 1),
        torch.nn.functional.pad(movable, (edge_count, 0), value=1),
        edge_count,
    )


def _subspace_of_the_optimum(
    quadratic: Tensor, linear: Tensor, weights: Tensor, edge_count: int
) -> tuple[Tensor, Tensor]:
    """An origin (m, k, 1) and a basis (m, k, r), whose first coordinates are the edge variables themselves.

    The others have no bounds, so at the optimum they are a linear function of the edge variables and of the
    constraints' multipliers. One factorisation finds it, and leaves qpth a problem a tenth of the size.
    """
    inner = quadratic[:, edge_count:]
    causes = torch.cat([linear[:, edge_count:, None], inner[..., :edge_count], weights[:, edge_count:]], 2)
    effects = -torch.linalg.solve_ex(inner[..., edge_count:], causes).result
    origin, of_edge, of_multipliers = effects.split([1, edge_count, weights.shape[2]], 2)
    curvature = (of_multipliers * weights[:, edge_count:]).detach().sum(1, keepdim=True).abs()
    basis = torch.cat([of_edge, of_multipliers * (curvature + 1e-9).rsqrt()], 2)
    own = torch.eye(edge_count, basis.shape[2], dtype=basis.dtype, device=basis.device)
    origin = torch.nn.functional.pad(origin, (0, 0, edge_count, 0))
    return origin, torch.cat([own.expand(len(basis), -1, -1), basis], 1)


def _qpth(quadratic: Tensor, linear: Tensor, edge_values: Tensor, weights: Tensor, left: Tensor) -> Tensor:
    """One batched call. The first row of `weights` must meet what is `left`, and any other stay below it."""
    if not find_spec("qpth"):  # on Python 3.13, pip does not bring it
        raise UnsupportedError("SVM-DT needs qpth. Install it with: pip install --no-deps qpth")
    from qpth.qp import QPFunction  # slow to import

    eye = torch.eye(linear.shape[1], dtype=linear.dtype, device=linear.device)
    # With no inner variable, a multiplier moves nothing and has no curvature of its own.
    quadratic = (quadratic + quadratic.mT) / 2 + 1e-11 * eye
    edge = eye[: edge_values.shape[1]].expand(len(linear), -1, -1)
    sides = torch.cat([-edge, edge, weights[:, 1:]], 1)
    limits = torch.cat([edge_values, 1 - edge_values, left[:, 1:]], 1)
    solve = QPFunction(eps=1e-9, verbose=-1, notImprovedLim=6, maxIter=50, check_Q_spd=False)
    with _MadeOn(linear.device) if linear.is_cuda else nullcontext():
        return solve(quadratic, linear, sides, limits, weights[:, :1], left[:, :1])


class _MadeOn(TorchFunctionMode):
    """qpth makes its zeros and ones on the host, and waits for seven copies in each of its iterations."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        place = {"device": self.device} if func in (torch.zeros, torch.ones, torch.eye, torch.arange) else {}
        return func(*args, **place | (kwargs or {}))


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
    allowed = 1e-6 + ridge * (x * (1 - x)).clamp_min(0).sum(1)
    return feasible & (gap <= allowed), gradient


def _price(x: Tensor, gradient: Tensor, cost: Tensor) -> Tensor:
    """The budget's multiplier: the price of `cost` that levels the gradient over the free variables."""
    weight = (x * (1 - x) - 1e-6).clamp_min(0) + 1e-100
    weight = weight / weight.sum(1, keepdim=True)
    gradient, cost = (values - (weight * values).sum(1, keepdim=True) for values in (gradient, cost))
    return (-(weight * gradient * cost).sum(1) / (weight * cost.square()).sum(1)).nan_to_num(0).clamp_min(0)
