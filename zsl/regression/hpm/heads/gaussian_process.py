"""A Gaussian process that learns how much each condition matters, and how noisy the tasks are."""

from math import log

import torch
from torch import Tensor

from zsl.errors import ZslError
from zsl.regression.gaussian_process import JITTER, distances, matern, restricted_precision
from zsl.regression.hpm.heads.base import KERNEL_HEAD_FIELDS, KernelHead
from zsl.storage import stored

STEPS = 30
# A weak normal prior on each log length keeps a handful of tasks from choosing an extreme one.
PRIOR_MEAN, PRIOR_PRECISION = 0.7, 0.3
# Where the tasks cannot tell noise from signal, this penalty on the log nugget prefers signal.
NUGGET_PENALTY = 0.1
# The lengths are tuned as if y had noise of this share of its variance. Without it, an output that is exactly
# linear in one condition drives the nugget to its floor, and the other lengths shrink to push it further.
BLUR = 1e-7
# The shortest length, in widest gaps, for a condition of 2, 3, 4 or more levels. So few levels show no
# wiggle, so two get nearly a line, and three nearly a parabola.
SHORTEST = (3.0, 1.5, 0.8, 0.4)


@stored("gaussian_process_head", "covariance", "lengths_", *KERNEL_HEAD_FIELDS, trend_basis="basis_")
class GaussianProcess(KernelHead):
    """A constant mean and a `matern` (5/2) or `gaussian` covariance, with a length for each condition.

    The lengths and the nugget ν minimise log det(Q (K + νI) Q) + (n − 1) log tr(yᵀA y), the restricted
    likelihood with the signal's variance profiled out, so that the outputs' unit plays no part.
    """

    def __init__(self, covariance: str = "matern") -> None:
        self.covariance = covariance

    def __str__(self) -> str:
        return f"Gaussian process ({self.covariance})"

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        return self._profile(distances(x / self.lengths_, y / self.lengths_))[0]

    def trend_degree(self) -> int:
        return 0

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        """Rprop steps by the gradient's sign alone, so a batch of problems shares no line search."""
        gaps = x.sort(-2).values.diff(dim=-2)
        widest = gaps.amax(-2).clamp(min=1e-2)
        # A length far below the gaps falls back to the mean between tasks, and no task can show it.
        shortest = (widest * x.new_tensor(SHORTEST)[(gaps > 0).sum(-2).clamp(1, len(SHORTEST)) - 1]).log()
        last = torch.ones_like(shortest[..., :1])
        lowest = torch.cat([shortest, last * log(JITTER * x.shape[-2])], -1)
        highest = torch.cat([torch.full_like(shortest, 6), last], -1)
        logs = torch.cat([shortest.clamp(min=log(max(x.shape[-1] / 4, 1)) / 2), -8 * last], -1)
        step = torch.cat([torch.full_like(shortest, 0.3), 1.5 * last], -1)
        previous = torch.zeros_like(logs)
        for _ in range(STEPS):
            gradient = self.likelihood_gradient(x, y, logs)
            gradient[..., :-1] += PRIOR_PRECISION * (logs[..., :-1] - PRIOR_MEAN)
            gradient[..., -1] += NUGGET_PENALTY / 2
            sign = gradient.nan_to_num().sign()
            turned = sign * previous < 0
            step = step * torch.where(turned, 0.5, 1 + 0.2 * sign * previous)
            previous = sign.masked_fill(turned, 0)
            logs = (logs - previous * step).clamp(lowest, highest)
        self.lengths_ = logs[..., None, :-1].exp()
        return logs[..., -1].exp()

    def likelihood_gradient(self, x: Tensor, y: Tensor, logs: Tensor) -> Tensor:
        """Of half the objective above, by the log lengths and, last, the log nugget."""
        tasks, x, nugget = x.shape[-2], x / logs[..., None, :-1].exp(), logs[..., -1:].exp()
        gram, slope = self._profile(distances(x, x))
        eye = torch.eye(tasks).to(x)
        precision, _ = restricted_precision(gram + nugget[..., None] * eye)
        weights = precision @ y
        blur = BLUR * y.square().sum((-2, -1), keepdim=True) / tasks
        trace = (precision * eye).sum((-2, -1), keepdim=True)
        misfit = (weights * y).sum((-2, -1), keepdim=True) + blur * trace
        by_gram = precision - (tasks - 1) * (weights @ weights.mT + blur * precision @ precision) / misfit
        pairs = by_gram * slope
        by_length = (x * (pairs.sum(-1, keepdim=True) * x - pairs @ x)).sum(-2)
        return torch.cat([by_length, nugget * by_gram.diagonal(0, -2, -1).sum(-1, keepdim=True) / 2], -1)

    def _profile(self, r: Tensor) -> tuple[Tensor, Tensor]:
        """k(r) and −k′(r)/r."""
        if self.covariance == "gaussian":
            value = (-r.square() / 2).exp()
            return value, value
        if self.covariance != "matern":
            raise ZslError(f"Unknown covariance {self.covariance!r}: use 'matern' or 'gaussian'.")
        return matern(r)
