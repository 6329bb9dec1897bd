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


@stored("evidence_process", "share", "centres", "weights")
@dataclass(frozen=True, eq=False)
class Process:
    """Regresses each class's indicator on the image, about `share` times the prior's probability.

    With more labels than `MOST_CENTRES` it is the subset-of-regressors approximation (Rasmussen and
    Williams, 2006, section 8.3.1), to which every label still contributes.
    """

    share: Tensor  # (): by generalised least squares
    centres: Tensor  # (m, d)
    weights: Tensor  # (m, classes)

    @staticmethod
    def fit(points: Tensor, prior: Tensor, labels: Tensor) -> tuple["Process", Tensor]:
        """The process, and what it says of each labelled image without that image."""
        centres, classes = points[:MOST_CENTRES], prior.shape[1]
        identity = torch.eye(len(centres), device=points.device)
        root = cholesky_ex(kernel(centres, centres) + JITTER * identity).L
        basis = torch.cat(
            [solve_triangular(root, kernel(centres, block), upper=False).T for block in points.split(BLOCK)]
        )
        # Many labels make the first diagonal entries too large for the noise to show beside them in float32.
        scatter = sum(((block.T @ block).double() for block in basis.split(BLOCK)), NOISE * identity.double())
        factor = cholesky_ex(scatter).L.float()
        for block in basis.split(BLOCK):  # now basis · basisᵀ is the hat matrix
            block.copy_(solve_triangular(factor, block.T, upper=False).T)

        mean, targets = _mean(prior), one_hot(labels, classes) - 1 / classes
        precise = (mean - basis @ (basis.T @ mean)) / NOISE
        agreement, size = (precise * targets).sum(), (precise * mean).sum()
        share = ((agreement + SHARE_PRECISION * USUAL_SHARE) / (size + SHARE_PRECISION)).clamp_min(0)

        residuals = targets - share * mean
        fitted = basis.T @ residuals
        weights = solve_triangular(root.T, solve_triangular(factor.T, fitted, upper=True), upper=True)
        held_out = targets - (residuals - basis @ fitted) / (1 - basis.square().sum(1, keepdim=True))
        return Process(share, centres.clone(), weights), held_out

    def __call__(self, points: Tensor, prior: Tensor) -> Tensor:
        return self.share * _mean(prior) + kernel(points, self.centres) @ self.weights


def kernel(points: Tensor, others: Tensor) -> Tensor:
    """Gaussian, as the points are at unit length."""
    return ((points @ others.T - 1) / 2).exp()


def _mean(prior: Tensor) -> Tensor:
    return (SOFTENING * prior).softmax(1) - 1 / prior.shape[1]
