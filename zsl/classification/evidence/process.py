"""A Gaussian process over the labelled images, whose mean is what the prior says."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular
from torch.nn.functional import one_hot

from zsl.classification.evidence.images import BLOCK
from zsl.storage import stored

NOISE = 0.05  # the variance of a label, where the kernel's is 1
SOFTENING = 0.5  # of the prior's logits
USUAL_SHARE, SHARE_PRECISION = 0.7, 5.0  # the Gaussian prior on `share`
MOST_CENTRES = 2_048
JITTER = 1e-3


class Regression:
    """Gaussian-process regression on some points, factorised once for any targets.

    With more points than centres it is the subset-of-regressors approximation (Rasmussen and Williams, 2006,
    section 8.3.1), to which every point still contributes.
    """

    def __init__(self, points: Tensor, centres: Tensor) -> None:
        identity = torch.eye(len(centres), device=points.device)
        self.root = cholesky_ex(kernel(centres, centres) + JITTER * identity).L
        basis = torch.cat(
            [
                solve_triangular(self.root, kernel(centres, rows), upper=False).T
                for rows in points.split(BLOCK)
            ]
        )
        # Many labels make the first diagonal entries too large for the noise to show beside them in float32.
        scatter = sum(((block.T @ block).double() for block in basis.split(BLOCK)), NOISE * identity.double())
        self.factor = cholesky_ex(scatter).L.float()
        for block in basis.split(BLOCK):
            block.copy_(solve_triangular(self.factor, block.T, upper=False).T)
        self.basis = basis  # basis · basisᵀ is the hat matrix

    def weights(self, targets: Tensor) -> Tensor:
        """Of the kernel with each centre."""
        solved = solve_triangular(self.factor.T, self.basis.T @ targets, upper=True)
        return solve_triangular(self.root.T, solved, upper=True)

    def residuals(self, targets: Tensor) -> Tensor:
        return targets - self.basis @ (self.basis.T @ targets)

    def held_out_residuals(self, targets: Tensor) -> Tensor:
        """Each point's, from the other points."""
        return self.residuals(targets) / (1 - self.basis.square().sum(1, keepdim=True))


@stored("evidence_process", "share", "centres", "weights")
@dataclass(frozen=True, eq=False)
class Process:
    """Regresses each class's indicator on the image, about `share` times the prior's probability."""

    share: Tensor  # (): by generalised least squares
    centres: Tensor  # (m, d)
    weights: Tensor  # (m, classes)

    @staticmethod
    def fit(points: Tensor, prior: Tensor, labels: Tensor) -> tuple["Process", Tensor]:
        """The process, and what it says of each labelled image without that image."""
        centres, mean = points[:MOST_CENTRES].clone(), _mean(prior)
        regression, targets = (
            Regression(points, centres),
            one_hot(labels, prior.shape[1]) - 1 / prior.shape[1],
        )
        precise = regression.residuals(mean) / NOISE
        agreement, size = (precise * targets).sum(), (precise * mean).sum()
        share = ((agreement + SHARE_PRECISION * USUAL_SHARE) / (size + SHARE_PRECISION)).clamp_min(0)
        rest = targets - share * mean
        return Process(share, centres, regression.weights(rest)), targets - regression.held_out_residuals(
            rest
        )

    def __call__(self, points: Tensor, prior: Tensor) -> Tensor:
        return self.share * _mean(prior) + kernel(points, self.centres) @ self.weights


def kernel(points: Tensor, others: Tensor) -> Tensor:
    """Gaussian, as the points are at unit length."""
    return ((points @ others.T - 1) / 2).exp()


def _mean(prior: Tensor) -> Tensor:
    return (SOFTENING * prior).softmax(1) - 1 / prior.shape[1]
