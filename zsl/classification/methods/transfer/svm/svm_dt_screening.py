"""Eq. 9 in scaled variables, and a quick approximate solution that tells which variables matter."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from zsl.classification.methods.transfer.svm.box_qp import solve_box_qps

TOLERANCE = 1e-3  # on the gradient


@dataclass(frozen=True)
class CappedSimplexQP:
    """min ½ xᵀKx + linearᵀx subject to 0 ≤ x ≤ 1, Σx = total and costᵀx ≤ budget, for each of m rows.

    This is Eq. 9 with x = −β / C, in float64, with K scaled to a diagonal near 1. Without a `budget`, the
    last constraint is absent.
    """

    gram: Tensor  # (N, N)
    linear: Tensor  # (m, N)
    total: float
    cost: Tensor  # (m, N)
    budget: Tensor | None  # (m, 1)

    def rows(self, rows: Tensor) -> "CappedSimplexQP":
        budget = None if self.budget is None else self.budget[rows]
        return replace(self, linear=self.linear[rows], cost=self.cost[rows], budget=budget)

    def gradient(self, x: Tensor) -> Tensor:
        return torch.addmm(self.linear, x, self.gram)

    def cheapest(self, prices: Tensor) -> Tensor:
        """The x that minimises pricesᵀx, budget aside: fill the cheapest variables first."""
        fill = (self.total - torch.arange(prices.shape[1], device=prices.device, dtype=prices.dtype)).clamp(
            0, 1
        )
        return torch.empty_like(prices).scatter_(1, prices.argsort(1), fill.expand_as(prices))


@torch.no_grad()
def screen(problem: CappedSimplexQP, gram: Tensor) -> tuple[Tensor, Tensor]:
    """A feasible x near the optimum, and the Lagrangian's gradient there. `gram` is K in float32."""
    uniform_gradient = problem.linear + problem.total * problem.gram.mean(0)
    x, gradient = _descend(problem, gram, problem.cheapest(uniform_gradient))
    if problem.budget is not None:
        over = _over_budget(problem, x)[:, 0].nonzero()[:, 0]
        if len(over):
            x[over], gradient[over] = _meet_budget(problem.rows(over), gram, x[over])
    return x, gradient


def _descend(problem: CappedSimplexQP, gram: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    gradient = problem.gradient(start)
    # Only differences count, and float32 holds them best near zero.
    level = gradient.kthvalue(max(int(problem.total), 1), keepdim=True).values
    zeros = gram.new_zeros(1, 1).expand_as(start)
    x, gradient, _ = solve_box_qps(
        gram, start.float(), (gradient - level).float(), zeros, zeros + 1, TOLERANCE
    )
    return x.double(), gradient.double()


def _over_budget(problem: CappedSimplexQP, x: Tensor) -> Tensor:
    assert problem.budget is not None
    return (problem.cost * x).sum(1, keepdim=True) > problem.budget


def _meet_budget(problem: CappedSimplexQP, gram: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """A binding budget is a price on the cost, which is a larger ζ: bracket that price, then bisect."""
    best, best_gradient = problem.cheapest(problem.cost), problem.cost  # the answer at an infinite price
    too_low = torch.zeros_like(x[:, :1])
    enough = too_low + torch.inf
    price = 1 / problem.cost.std(1, keepdim=True).clamp_min(1e-12)
    for _ in range(40):
        x, gradient = _descend(replace(problem, linear=problem.linear + price * problem.cost), gram, x)
        over = _over_budget(problem, x)
        best, best_gradient = torch.where(over, best, x), torch.where(over, best_gradient, gradient)
        too_low, enough = torch.where(over, price, too_low), torch.where(over, enough, price)
        if ((enough - too_low) * problem.cost.std(1, keepdim=True) < 0.01).all():
            break
        price = torch.where(enough.isinf(), 4 * price, (too_low + enough) / 2)
    return best, best_gradient
