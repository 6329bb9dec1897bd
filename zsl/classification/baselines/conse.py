"""Convex combination of semantic embeddings (Norouzi et al., 2014)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from zsl.classification.baselines.base import Baseline, Settings
from zsl.classification.baselines.linear_models import softmax_regression
from zsl.classification.baselines.seen import Scorer, SeenData
from zsl.classification.text.descriptions import Parsed
from zsl.kernels import Kernel
from zsl.kernels.descriptions import DescriptionKernel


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

    def _embedding(self, seen: list[Any]) -> Callable[[list[Any]], Tensor]:
        if not isinstance(self.text_kernel, DescriptionKernel):
            return super()._embedding(seen)
        kernel = self.text_kernel.fit(seen)
        values, vectors = torch.linalg.eigh(kernel.compare(seen))
        kept = values > values[-1] * 1e-5
        return lambda descriptions: kernel.compare(descriptions) @ (vectors[:, kept] / values[kept].sqrt())

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        c, cosines = settings["c"], seen.cosines(vectors)
        weights = seen.recall(("softmax", c), lambda: softmax_regression(seen.axes, seen.labels, c))

        def link(logits: Tensor) -> Tensor:
            likeliest, classes = logits.topk(min(max(int(settings["top"]), 1), logits.shape[1]), sorted=False)
            shares = torch.zeros_like(logits).scatter_(1, classes, likeliest.softmax(1))
            lengths = (shares @ seen.gram * shares).sum(1, keepdim=True).clamp_min(1e-12).sqrt()
            return shares @ cosines.T / lengths

        return Scorer(weights / settings["temperature"], link)
