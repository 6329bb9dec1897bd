"""Kernels between classes' descriptions."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.features.text.base import TextFeatures
from zsl.kernels.base import Kernel, diagonal_of, fit_kernel
from zsl.storage import stored


@runtime_checkable
class DescriptionKernel(Protocol):
    """A kernel that reads descriptions itself. Each is a tuple of texts, or a vector."""

    def fit(self, descriptions: Sequence[Any], /) -> "DescriptionKernel":
        """A copy that holds the n seen classes' descriptions."""

    def compare(self, descriptions: Sequence[Any], /) -> Tensor:
        """(m, n) similarities to the seen ones. A row of zeros says that nothing in it is known."""


@stored("vector_view", "text_kernel", "seen_", "seen_lengths_", "seen_means_")
@dataclass
class VectorView:
    """A kernel on descriptions that are vectors, as the cosine about the seen classes' mean.

    Descriptions have much in common, and vary in length. So in the kernel's own space each is scaled to unit
    length, has the seen mean taken off, and is scaled to unit length again.
    """

    text_kernel: Kernel
    seen_: Tensor = field(init=False, repr=False, compare=False)
    seen_lengths_: Tensor = field(init=False, repr=False, compare=False)
    seen_means_: Tensor = field(init=False, repr=False, compare=False)

    def fit(self, descriptions: Sequence[Tensor] | Tensor) -> "VectorView":
        fitted = copy(self)
        fitted.seen_ = normalize(torch.stack(list(descriptions)).float())
        fitted.text_kernel = fit_kernel(self.text_kernel, fitted.seen_, torch.arange(len(fitted.seen_)))
        fitted.seen_lengths_ = fitted._lengths(fitted.seen_)
        fitted.seen_means_ = fitted._cosines(fitted.seen_)[1].mean(1)
        return fitted

    def compare(self, descriptions: Sequence[Tensor] | Tensor) -> Tensor:
        own, cosines = self._cosines(normalize(torch.stack(list(descriptions)).to(self.seen_)))
        means, grand_mean = cosines.mean(1), self.seen_means_.mean()
        centred = cosines - means[:, None] - self.seen_means_ + grand_mean
        seen_own = self.seen_lengths_.isfinite().double()
        # A description that is the mean itself has no direction, only rounding error.
        squared = (own - 2 * means + grand_mean, seen_own - 2 * self.seen_means_ + grand_mean)
        new, seen = (torch.where(values > 1e-6, values.rsqrt(), 0) for values in squared)
        return (centred * new[:, None] * seen).float()

    def _lengths(self, vectors: Tensor) -> Tensor:
        """In the kernel's space. No length is written as infinity, which divides to zero."""
        squared = diagonal_of(self.text_kernel, vectors).double()
        return torch.where(squared > 0, squared.sqrt(), torch.inf)

    def _cosines(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """With themselves, and with the seen ones."""
        lengths = self._lengths(vectors)
        products = self.text_kernel(vectors, self.seen_).detach().double()
        return lengths.isfinite().double(), products / lengths[:, None] / self.seen_lengths_


@stored("text_view", "text_features", "text_kernel", "vectors_")
@dataclass
class TextView:
    """A kernel on text features, normalised as in `VectorView`."""

    text_features: TextFeatures
    text_kernel: Kernel
    vectors_: VectorView = field(init=False, repr=False, compare=False)

    def fit(self, descriptions: Sequence[tuple[str, ...]]) -> "TextView":
        fitted = copy(self)
        fitted.text_features = self.text_features.fit(descriptions)
        vectors = torch.as_tensor(fitted.text_features.transform(descriptions))
        fitted.vectors_ = VectorView(self.text_kernel).fit(vectors)
        return fitted

    def compare(self, descriptions: Sequence[tuple[str, ...]]) -> Tensor:
        vectors = torch.as_tensor(self.text_features.transform(descriptions))
        similarities = self.vectors_.compare(vectors)
        return similarities * vectors.any(1, keepdim=True).to(similarities)
