"""A weighted sum of kernels, each on its own block of the features."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import normalize

from zsl.kernels.base import Kernel
from zsl.storage import stored


@stored("kernel_term", "kernel", "start", "stop", "weight", "variance")
@dataclass(frozen=True)
class Term:
    """`kernel` on the columns from `start` to `stop`, which it scales to unit length."""

    kernel: Kernel
    start: int
    stop: int
    weight: float = 1.0  # its share of the sum
    variance: float = 1.0  # of the seen images in the kernel's space, which makes the weights comparable

    def block(self, x: Tensor) -> Tensor:
        return normalize(x[:, self.start : self.stop])


@stored("combined_kernel", "terms")
@dataclass(frozen=True)
class CombinedKernel:
    """k(x, y) = Σ weight · kernel(x's block, y's block) / 2·variance: (n, d), (m, d) -> (n, m).

    A variance of ½ is about that of the default Gaussian kernel, for which Eq. 4's defaults were chosen.
    """

    terms: list[Term]

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        total = x.new_zeros(len(x), len(y))
        for term in self.terms:
            if term.weight > 0:
                total.add_(term.kernel(term.block(x), term.block(y)), alpha=term.weight / term.variance / 2)
        return total

    def __str__(self) -> str:
        return " + ".join(f"{t.weight:.2f} {t.kernel} on columns {t.start}–{t.stop - 1}" for t in self.terms)
