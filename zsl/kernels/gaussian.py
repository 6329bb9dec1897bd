"""The Gaussian kernel."""

from torch import Tensor

from zsl.kernels.base import RadialKernel, squared_distances
from zsl.storage import stored


@stored("gaussian_kernel", "bandwidth")
class GaussianKernel(RadialKernel):
    """k(x, y) = exp(−‖x − y‖² / 2σ²), with σ the bandwidth: (n, d), (m, d) -> (n, m)."""

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return squared_distances(x, y).mul_(-0.5 / self.width**2).exp_()
