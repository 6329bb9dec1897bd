"""Convex combination of semantic embeddings (Norouzi et al., 2014)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from zsl.classification.methods.baselines.base import BASELINE_FIELDS, Baseline, Settings
from zsl.classification.methods.baselines.linear_models import softmax_regression
from zsl.classification.methods.baselines.seen import Scorer, SeenData
from zsl.classification.text.descriptions import Parsed
from zsl.kernels import Kernel
from zsl.kernels.descriptions import DescriptionKernel
from zsl.storage import stored


@stored("conse", "text_kernel", *BASELINE_FIELDS)
@dataclass(kw_only=True)
class ConSE(Baseline):
    """An image is the mean of its `top` likeliest seen classes' embeddings, weighted by their probabilities.

    A class's score is its cosine with that. The embedding is the text features, or the space of a
    `text_kernel` that reads texts itself, such as `DSKernel`. Any other kernel has no part in it.
    """

    text_kernel: Kernel | DescriptionKernel | None = None

    stages = ({"c": (10, 100), "top": (10, 3, 30, 1000), "temperature": (1, 2, 4, 8)},)

    def _check_kind(self, descriptions: list[Parsed]) -> None:
        if self.text_kernel is not None and hasattr(self.text_kernel, "check"):
            self.text_kernel.check(descriptions)

    def _fit_embedding(self, seen: list[Any]) -> Any:
        if not isinstance(self.text_kernel, DescriptionKernel):
            return super()._fit_embedding(seen)
        kernel = self.text_kernel.fit(seen)
        values, vectors = torch.linalg.eigh(kernel.compare(seen))
        kept = values > values[-1] * 1e-5
        return KernelCoordinates(kernel, vectors[:, kept] / values[kept].sqrt())

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        c, cosines = settings["c"], seen.cosines(vectors)
        weights = seen.recall(("softmax", c), lambda: softmax_regression(seen.axes, seen.labels, c))
        top = min(max(int(settings["top"]), 1), len(seen.gram))
        return Scorer(weights / settings["temperature"], ConvexCombination(top, seen.gram, cosines))


@stored("kernel_coordinates", "text_kernel", "projection")
@dataclass(frozen=True)
class KernelCoordinates:
    """Descriptions as vectors whose inner products are the kernel's."""

    text_kernel: DescriptionKernel
    projection: Tensor

    def transform(self, descriptions: list[Any]) -> Tensor:
        return self.text_kernel.compare(descriptions).to(self.projection) @ self.projection


@stored("convex_combination", "top", "gram", "cosines")
@dataclass(frozen=True)
class ConvexCombination:
    """From the seen classes' logits to each new class's cosine."""

    top: int
    gram: Tensor  # among the seen classes
    cosines: Tensor  # of the new classes with them

    def __call__(self, logits: Tensor) -> Tensor:
        likeliest, classes = logits.topk(self.top, sorted=False)
        shares = torch.zeros_like(logits).scatter(1, classes, likeliest.softmax(1))
        lengths = (shares @ self.gram * shares).sum(1, keepdim=True).clamp_min(1e-12).sqrt()
        return shares @ self.cosines.T / lengths
