"""What the Gaussian processes share: a kernel, the likelihood, and the search for their settings."""

from collections.abc import Callable, Mapping
from math import log, sqrt

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

MOST_EVALUATIONS = 40
JITTER = 1e-9
# Added to every length, as a share of the range. Below it, rounding spoils the distances.
SHORTEST = 0.01

Settings = dict[str, Tensor]
# For each setting, the middles of the normal priors on its logarithms, and their deviation.
Priors = Mapping[str, tuple[list[float], float]]


def matern(a: Tensor, b: Tensor, lengths: Tensor) -> Tensor:
    """Matérn 5/2 between the rows of a and of b, with a length for each column."""
    a, b = (5**0.5 * (each - 0.5) / (lengths + SHORTEST) for each in (a, b))
    squares = (a.square().sum(-1)[..., None] + b.square().sum(-1)[..., None, :] - 2 * a @ b.mT).clamp(
        min=1e-20
    )
    r = squares.sqrt()
    return (1 + r + squares / 3) * (-r).exp()


def length_prior(columns: int, usual: float, deviation: float = 1.0) -> tuple[list[float], float]:
    """The more columns, the less each is expected to matter."""
    return [log(usual * sqrt(max(columns, 1)))] * columns, deviation


def factorise(covariance: Tensor) -> Tensor:
    """The Cholesky factor, with just enough on the diagonal for exact, simulated rows."""
    steadied = covariance.clone()
    steadied.diagonal(0, -2, -1).mul_(1 + JITTER)
    return torch.linalg.cholesky(steadied)


def misfit(covariance: Tensor, y: Tensor) -> Tensor:
    """−log N(y | 0, covariance), but for a constant, summed over any leading dimensions.

    Its gradient is written out, which is several times quicker than autograd through the factorisation.
    """
    with torch.no_grad():
        factor = factorise(covariance)
        inverse = torch.cholesky_inverse(factor)
        weights = inverse @ y[..., None]
        value = (weights[..., 0] * y).sum() / 2 + factor.diagonal(dim1=-2, dim2=-1).log().sum()
        gradient = (inverse - weights * weights.mT) / 2
    slope = (gradient * covariance).sum()
    return value + slope - slope.detach()


def most_probable(loss: Callable[[Settings], Tensor], priors: Priors, like: Tensor) -> tuple[Settings, float]:
    """The positive settings that minimise `loss` plus their priors' penalty, and that minimum."""
    sizes = [len(middles) for middles, _ in priors.values()]
    middle = like.new_tensor([each for middles, _ in priors.values() for each in middles])
    deviation = like.new_tensor([spread for middles, spread in priors.values() for _ in middles])

    def settings(logs: Tensor) -> Settings:
        return dict(zip(priors, logs.clamp(-20, 8).exp().split(sizes), strict=True))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = like.new_tensor(point).requires_grad_()
        with torch.enable_grad():
            total = loss(settings(logs)) + ((logs - middle) / deviation).square().sum() / 2
        return total.item(), torch.autograd.grad(total, logs)[0].cpu().numpy()

    start = middle.cpu().numpy()
    options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-4, "maxcor": 30}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return settings(like.new_tensor(found.x)), float(found.fun)
