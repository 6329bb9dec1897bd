"""Features in the basis of their principal components, where a linear problem is well scaled."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.errors import DataError
from zsl.storage import stored


@stored("principal_axes", "mean", "factors", "coordinates", "spectrum")
@dataclass(frozen=True)
class PrincipalAxes:
    """The axes are the columns of the product of `factors`, which for wide features is too large to form."""

    mean: Tensor
    factors: list[Tensor]
    coordinates: Tensor  # (N, r + 1): the rows on each axis, and a last column of ones
    spectrum: Tensor  # (r + 1,): the diagonal of coordinatesᵀ coordinates; centred, the rest is zero

    @classmethod
    def of(cls, x: Tensor, most: int, centre: bool = True) -> "PrincipalAxes":
        """The `most` leading axes of the rows of `x`, which is overwritten: it can take gigabytes."""
        mean = x.mean(0) if centre else x.new_zeros(x.shape[1])
        centred, wide = x.sub_(mean), x.shape[1] > len(x)
        values, vectors = torch.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        rank = min(most, int((values > max(float(values[-1]) * 1e-6, 1e-10)).sum()))
        if rank == 0:
            raise DataError("All the training images have the same features, so there is nothing to learn.")
        values, vectors = values[-rank:], vectors[:, -rank:]
        factors = [centred.T, vectors / values.sqrt()] if wide else [vectors]
        on_axes = vectors * values.sqrt() if wide else centred @ vectors
        coordinates = torch.cat([on_axes, x.new_ones(len(x), 1)], dim=1)
        return cls(mean, factors, coordinates, torch.cat([values, values.new_tensor([len(x)])]))

    def on_features(self, weights: Tensor) -> Tensor:
        """Weights (r + 1, k) on the coordinates, as weights (d + 1, k) on the features. Biases are last."""
        slopes = weights[:-1]
        for factor in reversed(self.factors):
            slopes = factor @ slopes
        return torch.cat([slopes, weights[-1:] - self.mean @ slopes])
