"""Least-squares polynomials."""

from numbers import Integral

from torch import Tensor

from zsl.errors import ZslError
from zsl.regression.hpm.heads.base import KERNEL_HEAD_FIELDS, KernelHead
from zsl.storage import stored


@stored("polynomial_head", "degree", *KERNEL_HEAD_FIELDS, trend_basis="basis_")
class Polynomial(KernelHead):
    """Least squares on every product of up to `degree` conditions. Degree 1 is the linear head."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def __str__(self) -> str:
        return {0: "constant", 1: "linear"}.get(self.degree, f"polynomial of degree {self.degree}")

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(*x.shape[:-1], y.shape[-2])

    def trend_degree(self) -> int:
        if not isinstance(self.degree, Integral) or self.degree < 0:
            raise ZslError(f"A polynomial's degree must be a whole number from 0, not {self.degree!r}.")
        return self.degree

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_ones(())
