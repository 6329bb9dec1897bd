"""Polyharmonic splines, which have no length scale to choose."""

import torch
from torch import Tensor

from zsl.errors import ZslError, check_number, listed
from zsl.regression.gaussian_process import distances
from zsl.regression.hpm.heads.base import KERNEL_HEAD_FIELDS, KernelHead
from zsl.storage import stored

_POWERS = {"linear": 1, "thin_plate": 2, "cubic": 3, "quintic": 5}


@stored("radial_basis_head", "basis", "smoothing", *KERNEL_HEAD_FIELDS, trend_basis="basis_")
class RadialBasis(KernelHead):
    """φ(r) = −r (`linear`), r² log r (`thin_plate`), r³ (`cubic`) or −r⁵ (`quintic`), plus a polynomial.

    It passes through every task unless `smoothing` is above 0.
    """

    def __init__(self, basis: str = "cubic", smoothing: float = 0.0) -> None:
        self.basis = basis
        self.smoothing = smoothing

    def __str__(self) -> str:
        return f"radial basis ({self.basis})"

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        r, power = distances(x, y), _POWERS[self.basis]
        return torch.xlogy(r.square(), r) if power == 2 else (-1) ** (power // 2 + 1) * r**power

    def trend_degree(self) -> int:
        if self.basis not in _POWERS:
            raise ZslError(f"Unknown radial basis {self.basis!r}: use one of {listed(_POWERS)}.")
        return _POWERS[self.basis] // 2

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        check_number("smoothing", self.smoothing, least=0)
        return x.new_tensor(self.smoothing)
