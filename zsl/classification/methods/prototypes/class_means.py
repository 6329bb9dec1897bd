"""Classifiers in closed form, from the classes' means and the spread within them in the kernel's space."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.text.mix import centred_gram, centred_similarities
from zsl.storage import stored

JITTER = 1e-4  # of the kernel's diagonal: repeated images make it singular


@dataclass(frozen=True)
class Moments:
    """Of the images' kernel rows against M basis images, in float64. Each class weighs alike."""

    means: Tensor  # (n, M)
    scatter: Tensor  # (M, M): the sum of the classes' covariances

    @staticmethod
    def of(blocks: Iterable[tuple[Tensor, Tensor]], counts: Tensor) -> "Moments":
        """From (labels, kernel rows) blocks, in one pass. `counts` is each class's number of images."""
        means = squares = None
        for labels, block in blocks:
            rows = block.double()
            if means is None or squares is None:
                means, squares = (
                    rows.new_zeros(size, rows.shape[1]) for size in (len(counts), rows.shape[1])
                )
            weighted = rows / counts[labels, None]
            means.index_add_(0, labels, weighted)
            squares.addmm_(weighted.T, rows)
        assert means is not None and squares is not None
        return Moments(means, squares.addmm_(means.T, means, alpha=-1))


def spread_within_classes(gram: Tensor, labels: Tensor) -> float:
    """The mean squared distance between two images of a class, halved: the unit in which λ₁ is given."""
    same = (labels[:, None] == labels).fill_diagonal_(False)
    halves = gram.diagonal() - gram
    within = float(halves[same].mean()) if same.any() else 0
    # Where each class has one image, or copies of it, any positive unit gives the same classifiers.
    return max(within, 0.01 * float(halves.mean()), 1e-9)


@stored("prototypes", "directions", "products")
@dataclass(frozen=True)
class Prototypes:
    """Row c of `directions` minimises ‖w‖²/2λ₁ + wᵀSw/2 − wᵀμ_c in the kernel's space.

    S is the covariance within classes, and μ_c the class's mean less the mean of all. So that row's score
    is the inner product of an image and μ_c, in the metric (S + I/λ₁)⁻¹.
    """

    directions: Tensor  # (n, M + 1), the bias last
    products: Tensor  # (n, n): of the μ_c with each other, with a mean of 1 on the diagonal

    @staticmethod
    def fit(moments: Moments, gram: Tensor, ridge: float) -> "Prototypes":
        centre = moments.means.mean(0)
        means = moments.means - centre
        system = moments.scatter / len(means) + ridge * gram.double()
        system.diagonal().add_(JITTER * ridge * gram.diagonal().mean() + 1e-12)
        factor, failed = torch.linalg.cholesky_ex(system)
        # A user's own kernel may not be quite definite.
        solved = torch.linalg.solve(system, means.T) if failed else torch.cholesky_solve(means.T, factor)
        products = means @ solved
        unit = products.diagonal().mean().clamp_min(1e-12)
        directions = torch.cat([solved.T, -(centre @ solved)[:, None]], 1)
        return Prototypes(directions / unit, products / unit)

    def combine(self, weights: Tensor, hubness: float) -> tuple[Tensor, Tensor]:
        """Weights that scale each predicted mean Σ a_c μ_c to unit length, and biases of −hubness × length.

        A long mean lies close to seen classes, and would draw in the images of all their relatives.
        """
        lengths = ((weights @ self.products) * weights).sum(1, keepdim=True).clamp_min(1e-24).sqrt()
        return weights / lengths, -hubness * lengths * weights.any(1, keepdim=True)

    def classifiers(self, weights: Tensor, hubness: float) -> Tensor:
        """(m, n) weights on the seen classes -> (m, M + 1)."""
        scaled, bias = self.combine(weights, hubness)
        return scaled @ self.directions + torch.nn.functional.pad(bias, (self.directions.shape[1] - 1, 0))


def seen_weights(gram: Tensor, similarities: Tensor, nugget: float, lambda2: float) -> Tensor:
    """g(e)T = aB, for the T that minimises ½‖T‖² + λ₂‖B − GT‖²: (n, n), (m, n) -> a, (m, n)."""
    identity = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    padded, shifted = centred_gram(gram, nugget), centred_similarities(similarities, gram.mean(0))
    return torch.linalg.solve(padded @ padded + identity / (2 * lambda2), padded @ shifted.T).T


def adjusted(classifiers: Tensor, gram: Tensor, layer: SVMDT | None, damped: bool = True) -> Tensor:
    """Through Eq. 9, and back to the scale that they came in. A neutral classifier stays so."""
    if layer is None:
        return classifiers
    known = classifiers.any(1)
    result = layer.adjust(gram, classifiers[known], damped) / (layer.zeta / 2 if layer.anchored else 1)
    return classifiers.index_put((known,), result.to(classifiers))
