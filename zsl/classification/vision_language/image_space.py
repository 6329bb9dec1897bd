"""The space in which an image is compared with a class's mean."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.preparation import unit_length
from zsl.storage import stored

RIDGE = 2.0  # in units of each block's mean variance within classes
LEAST_WITHIN = 0.05  # of the variance between classes, for when each class has one image


def unit_blocks(x: Tensor, embedding: int) -> Tensor:
    """The first `embedding` columns at unit length, and likewise the others."""
    blocks = [x[:, :embedding], x[:, embedding:]] if x.shape[1] > embedding else [x]
    return torch.cat([unit_length(block) for block in blocks], 1)


def mean_length(means: Tensor) -> Tensor:
    return means.norm(dim=1).mean().clamp_min(1e-6)


@stored("image_space", "centre", "whitener")
@dataclass(frozen=True, eq=False)
class ImageSpace:
    """Centred on the mean of the classes' means, and whitened by the covariance within classes."""

    centre: Tensor  # (d,)
    whitener: Tensor  # (d, d)

    def __call__(self, images: Tensor) -> Tensor:
        return (images - self.centre) @ self.whitener


def fit_image_space(
    blocks: Iterable[tuple[Tensor, Tensor]], counts: Tensor, embedding: int
) -> tuple[ImageSpace, Tensor]:
    """The space and the classes' means before whitening, in one pass over (labels, `unit_blocks`) pairs."""
    means = squares = None
    for labels, images in blocks:
        rows = images.double()
        if means is None or squares is None:
            means, squares = (rows.new_zeros(size, rows.shape[1]) for size in (len(counts), rows.shape[1]))
        weighted = rows / counts[labels, None]
        means.index_add_(0, labels, weighted)
        squares.addmm_(weighted.T, rows)
    assert means is not None and squares is not None
    covariance = squares.addmm_(means.T, means, alpha=-1) / len(means)
    between = means.var(0, correction=0)
    for block in slice(embedding), slice(embedding, None):
        within = covariance.diagonal()[block]
        within += RIDGE * torch.maximum(within.mean(), LEAST_WITHIN * between[block].mean()) + 1e-10
    identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
    whitener = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance).T, identity, upper=True)
    return ImageSpace(means.mean(0).float(), whitener.float()), means.float()
