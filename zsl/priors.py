"""Fitting a few weights under a Gaussian prior."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


@torch.inference_mode(False)
@torch.enable_grad()
def fit_map(
    negative_log_likelihood: Callable[[Tensor], Tensor],
    mean: Tensor,
    deviation: Tensor | float,
    *,
    lowest: Tensor | float | None = None,
    highest: Tensor | float | None = None,
    max_iter: int = 100,
    tolerance: float = 1e-9,
) -> Tensor:
    """The maximum a posteriori weights, by L-BFGS-B from the prior's mean.

    It may be called with gradients switched off, but the likelihood's data must not be inference tensors.

    Args:
        negative_log_likelihood: of weights with the shape, type and device of `mean`; summed over the data.
        mean: of the prior, which is Gaussian and independent for each weight.
        deviation: of the prior. A weight whose deviation is 0 stays at its mean.
        lowest: a lower bound for each weight, or for all.
        highest: likewise, an upper bound.
        max_iter: the most steps to take.
        tolerance: the relative gain below which it stops.
    """
    from scipy.optimize import Bounds, minimize
    from threadpoolctl import threadpool_limits

    # Autograd cannot save a tensor that was made in inference mode, but it can save a copy.
    mean = mean.detach().clone()
    scale = torch.as_tensor(deviation).to(mean).expand_as(mean).clone()

    def in_deviations(bound: Tensor | float | None, default: float) -> np.ndarray:
        steps = (torch.as_tensor(default if bound is None else bound).to(mean) - mean) / scale
        return steps.masked_fill(scale == 0, default).flatten().double().cpu().numpy()

    def weights_at(steps: Tensor) -> Tensor:
        return mean + scale * steps.to(mean).view_as(mean)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        steps = torch.tensor(point, requires_grad=True)
        loss = negative_log_likelihood(weights_at(steps)).cpu() + steps.square().sum() / 2
        return loss.item(), torch.autograd.grad(loss, steps)[0].numpy()

    bounds = Bounds(in_deviations(lowest, -math.inf), in_deviations(highest, math.inf))
    options = {"maxiter": max_iter, "ftol": tolerance}
    with threadpool_limits(1, "blas"):  # SciPy's idle threads would spin on the cores that torch needs
        found = minimize(objective, np.zeros(mean.numel()), jac=True, bounds=bounds, options=options)
    return weights_at(torch.from_numpy(found.x))
