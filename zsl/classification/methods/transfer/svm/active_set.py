"""The box QPs by Newton steps on their free variables: a few large operations, which suits a GPU."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

NEWCOMERS = 32  # variables that may leave their bounds in the first round; later rounds allow more
LARGEST_WORKING_SET = 512  # beyond it, a factorisation a round costs more than SMO
MAX_ROUNDS = 40
# A ridge, in units of the kernel's diagonal, shortens the first steps and makes a singular K definite.
FIRST_RIDGE, RIDGE_DECAY, LEAST_RIDGE = 0.6, 0.55, 1e-4
HELD_STILL = 1e15  # the curvature that pads a row which has fewer free variables than the others


def newton_on_active_sets(
    gram: Tensor, start: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor, tol: float
) -> Tensor:
    """A guess at the solution of `solve_box_qps`, within the bounds. For most problems it is exact.

    Each round solves for the free variables as if they had no bounds. Those that overshoot are then fixed at
    their bounds, and the fixed ones that most want to move are freed. This is the primal-dual active set
    method of Hintermüller, Ito and Kunisch (2002), with a limit on the newcomers to keep the systems small.
    """
    guess, rows = start.clone(), torch.arange(len(start), device=start.device)
    x, gradient, excess = start, gradient.clone(), torch.zeros_like(start[:, :1])
    unit, least = gram.diagonal().mean().clamp_min(1e-12), tol / 4
    priority, unsolved = _first_priority(x, gradient, lower, upper), torch.ones_like(rows, dtype=torch.bool)
    for done in range(MAX_ROUNDS):
        sizes = (priority > least).sum(1).minimum(priority.isinf().sum(1) + (NEWCOMERS + 3 * done))
        left, size = torch.stack([unsolved.sum(), (sizes * unsolved).max()]).tolist()  # the round's one wait
        if left == 0 or size > LARGEST_WORKING_SET:
            break
        if left < len(rows):
            at = unsolved.int().topk(left, sorted=False).indices
            state = rows, x, gradient, excess, lower, upper, priority
            rows, x, gradient, excess, lower, upper, priority = (each[at] for each in state)
        highest, chosen = priority.topk(max(size, 1), sorted=False)
        ridge = unit * max(FIRST_RIDGE * RIDGE_DECAY**done, LEAST_RIDGE)
        step, level = _newton_step(gram, chosen, highest > least, gradient.gather(1, chosen), excess, ridge)
        # With the sum's multiplier taken off, the gradient of a free variable is 0 at the solution.
        gradient.add_(times_gram(step, gram, chosen)).sub_(level)

        wanted = x.gather(1, chosen) + step
        allowed = wanted.clamp(lower.gather(1, chosen), upper.gather(1, chosen))
        guess[rows] = x = x.scatter(1, chosen, allowed)
        cut = allowed - wanted
        priority, worst = _priority(x, gradient, lower, upper)
        unsolved, excess = (worst > least) | cut.any(1), cut.sum(1, keepdim=True)
        gradient.add_(times_gram(cut, gram, chosen))
    return guess


def times_gram(x: Tensor, gram: Tensor, places: Tensor | None = None) -> Tensor:
    """x K, for an x that is mostly zeros. With `places`, x holds only the entries there."""
    if gram.is_cuda:  # the whole product costs a GPU less than the wait for the zeros' places
        return (x if places is None else x.new_zeros(len(x), len(gram)).scatter_(1, places, x)) @ gram
    rows, columns = x.nonzero(as_tuple=True)
    starts = torch.searchsorted(rows.contiguous(), torch.arange(len(x)))
    needed = columns if places is None else places[rows, columns]
    return embedding_bag(needed, gram, starts, per_sample_weights=x[rows, columns], mode="sum")


def submatrices(gram: Tensor, places: Tensor) -> Tensor:
    """K among each row's places: (N, N), (m, k) -> (m, k, k)."""
    places = places.int() if gram.numel() < 2**31 else places  # half the memory, and twice the speed
    flat = (places * len(gram))[:, :, None] + places[:, None, :]
    return gram.flatten().index_select(0, flat.flatten()).view_as(flat)


def _first_priority(x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """The sum's multiplier is not known yet, so take as many that want to rise as want to fall."""
    count = min(NEWCOMERS // 2, x.shape[1])
    risers = gradient.masked_fill(x >= upper, torch.inf).topk(count, largest=False).indices
    fallers = gradient.masked_fill(x <= lower, -torch.inf).topk(count).indices
    priority = torch.zeros_like(x).scatter_(1, torch.cat([risers, fallers], 1), torch.inf)
    return priority.masked_fill_((x > lower) & (x < upper), torch.inf)


def _priority(x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """How much each fixed variable wants to leave its bound, or ∞ for a free one; and each row's most."""
    at_lower, at_upper = x <= lower, x >= upper
    urge = gradient.abs().masked_fill_(torch.where(gradient > 0, at_lower, at_upper), 0)
    return urge.where(at_lower | at_upper, torch.inf), urge.amax(1)


def _newton_step(
    gram: Tensor, chosen: Tensor, movable: Tensor, gradient: Tensor, excess: Tensor, ridge: Tensor
) -> tuple[Tensor, Tensor]:
    """The step d with Σd = −excess after which the movable variables share one gradient, and that level."""
    system = submatrices(gram, chosen)
    system.diagonal(dim1=1, dim2=2).add_(ridge.where(movable, HELD_STILL))
    factor, failed = torch.linalg.cholesky_ex(system.mT)  # LAPACK's layout, which saves a transposition
    sides = torch.stack([gradient, torch.ones_like(gradient)], 2)
    usable = movable & (failed == 0)[:, None]  # a user's own kernel may not be definite
    downhill, lift = torch.cholesky_solve(sides, factor).where(usable[..., None], 0).unbind(2)
    level = ((downhill.sum(1, keepdim=True) - excess) / lift.sum(1, keepdim=True)).nan_to_num_(0, 0, 0)
    return level * lift - downhill, level
