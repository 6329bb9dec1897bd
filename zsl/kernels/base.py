"""The kernel protocol, and the base of the radial kernels."""

from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from zsl.errors import SettingError, check_number

Radial = TypeVar("Radial", bound="RadialKernel")


class Kernel(Protocol):
    """Any positive semi-definite function (n, d), (m, d) -> (n, m).

    One that learns from the seen data also has `fit(x, labels)`, which returns a fitted copy.
    """

    def __call__(self, x: Tensor, y: Tensor, /) -> Tensor: ...


def fit_kernel(kernel: Kernel, x: Tensor, labels: Tensor) -> Kernel:
    return kernel.fit(x, labels) if hasattr(kernel, "fit") else kernel


def gram_of(kernel: Kernel, x: Tensor) -> Tensor:
    """The Gram matrix k(x, x), checked, since the kernel may be a user's own."""
    gram = kernel(x, x)
    if not isinstance(gram, Tensor) or gram.shape != (len(x), len(x)):
        raise SettingError(
            "A kernel must map (n, d) and (m, d) tensors to an (n, m) tensor. Check the image kernel."
        )
    if not gram.sum().isfinite():
        raise SettingError("The image kernel returned NaN or infinity. Check it, and its bandwidth.")
    return gram.detach().to(x)


def diagonal_of(kernel: Kernel, x: Tensor) -> Tensor:
    """k(xᵢ, xᵢ), without the whole Gram matrix."""
    return torch.cat([kernel(block, block).detach().diagonal() for block in x.split(256)])


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    """‖xᵢ − yⱼ‖² by one matrix product, in one (n, m) allocation."""
    distances = torch.addmm(y.square().sum(1), x, y.T, alpha=-2)
    return distances.add_(x.square().sum(1, keepdim=True)).clamp_min_(0)


@dataclass(frozen=True)
class RadialKernel:
    """A function of ‖x − y‖ / bandwidth.

    With no bandwidth, `fit` takes the root mean squared distance of the data from their mean. That is
    about 1 for unit-length features that point in all directions, and follows those that do not.
    """

    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            check_number("A kernel's bandwidth", self.bandwidth, above=0)

    def fit(self: Radial, x: Tensor, labels: Tensor) -> Radial:
        if self.bandwidth is not None:
            return self
        spread = float(x.var(0, correction=0).sum().sqrt())
        return replace(self, bandwidth=spread or 1.0)

    @property
    def width(self) -> float:
        return self.bandwidth or 1.0
