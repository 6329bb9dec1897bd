"""The space in which an image is compared with a class's mean."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.inputs.preparation import unit_length
from zsl.storage import stored

RIDGES = 2.0, 0.7  # of the embedding and of the other features, in their mean variances within classes
LEAST_WITHIN = 0.05  # of the variance between classes, for when each class has one image


def block_widths(width: int, embedding: int) -> list[int]:
    """The vision-language embedding is one block of columns, and the other features, if any, a second."""
    return [embedding, width - embedding] if width > embedding else [embedding]


def unit_blocks(x: Tensor, embedding: int) -> Tensor:
    return torch.cat([unit_length(block) for block in x.split(block_widths(x.shape[1], embedding), 1)], 1)


@stored("image_space", "centre", "whiteners")
@dataclass(frozen=True, eq=False)
class ImageSpace:
    """Centred on the mean of the classes' means. Each block is whitened by its covariance within classes."""

    centre: Tensor  # (d,)
    whiteners: tuple[Tensor, ...]

    def __call__(self, images: Tensor) -> Tensor:
        """(n, d) `unit_blocks` -> (n, d)."""
        blocks = self.blocks(images - self.centre)
        return torch.cat([block @ each for block, each in zip(blocks, self.whiteners, strict=True)], 1)

    def blocks(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.split([len(each) for each in self.whiteners], 1)

    def directions(self, whitened: Tensor) -> Tensor:
        """Each block at unit length. One that is all but zero has no direction, and stays so."""
        return torch.cat([normalize(block, eps=0.01) for block in self.blocks(whitened)], 1)

    def lengths(self, whitened: Tensor) -> Tensor:
        """(n, blocks)."""
        return torch.stack([block.norm(dim=1) for block in self.blocks(whitened)], 1).clamp_min(0.01)


def fit_image_space(
    batches: Iterable[tuple[Tensor, Tensor]], counts: Tensor, widths: list[int]
) -> tuple[ImageSpace, Tensor]:
    """The space and the classes' means before whitening, in one pass over (labels, `unit_blocks`) pairs."""
    means = counts.new_zeros(len(counts), sum(widths), dtype=torch.float64)
    squares = [means.new_zeros(width, width) for width in widths]
    for labels, images in batches:
        rows = images.double()
        weighted = rows / counts[labels, None]
        means.index_add_(0, labels, weighted)
        for total, left, right in zip(squares, weighted.split(widths, 1), rows.split(widths, 1), strict=True):
            total.addmm_(left.T, right)
    whiteners = tuple(map(_whitener, squares, means.split(widths, 1), RIDGES))
    return ImageSpace(means.mean(0).float(), whiteners), means.float()


def _whitener(squares: Tensor, means: Tensor, ridge: float) -> Tensor:
    covariance = (squares - means.T @ means) / len(means)
    variance = torch.maximum(covariance.diagonal().mean(), LEAST_WITHIN * means.var(0, correction=0).mean())
    identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
    factor = torch.linalg.cholesky(covariance + (ridge * variance + 1e-8) * identity)
    return torch.linalg.solve_triangular(factor.T, identity, upper=True).float()
