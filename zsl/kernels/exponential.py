"""The exponential kernel, which Tell and Predict calls "rbf"."""

import torch
from torch import Tensor

from zsl.kernels.base import RadialKernel, squared_distances
from zsl.storage import stored


@stored("exponential_kernel", "bandwidth")
class ExponentialKernel(RadialKernel):
    """k(x, y) = exp(−‖x − y‖ / σ), with σ the bandwidth: (n, d), (m, d) -> (n, m)."""

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        squared = squared_distances(x, y)
        # The root would turn the rounding error of a zero distance, 1e-7, into 3e-4.
        rounding = 32 * torch.finfo(x.dtype).eps * x.detach().square().sum(1, keepdim=True)
        squared.masked_fill_(squared <= rounding, torch.finfo(x.dtype).tiny)
        return squared.sqrt_().mul(-1 / self.width).exp_()
