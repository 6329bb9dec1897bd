"""Tip-Adapter, without fine-tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from torch import Tensor

from zsl.classification.methods.few_shot.base import NearestText, best_of, one_hot

GRID = np.geomspace(0.1, 50, 20).tolist()  # it spans the ranges that the authors set for each data set


@dataclass(kw_only=True)
class TipAdapter(NearestText):
    """Adds a cache of the labelled images to the text logits: 100 xWᵀ + α exp(−β (1 − xFᵀ)) L.

    F holds the labelled images' embeddings, and L their one-hot labels. α and β are searched on the
    validation images. A class with no image has nothing in the cache.

    Args:
        alpha, beta: the values to use where there is no validation image.

    References:
        Zhang et al., Tip-Adapter, https://arxiv.org/abs/2207.09519
    """

    alpha: float = 1.0
    beta: float = 5.5

    def learn(self, names: list[str]) -> None:
        self.alpha_, self.beta_ = self.alpha, self.beta
        if self.validation_:
            x, labels = self.validation_
            text, values = super().scorer(names)(x), one_hot(self.labels_, names, x)
            caches = (self._cache(x, values, beta) for beta in GRID)
            best = best_of(
                (text + alpha * cache for cache in caches for alpha in GRID), one_hot(labels, names, x)
            )
            self.beta_, self.alpha_ = list(product(GRID, GRID))[best]

    def scorer(self, names: list[str]) -> Callable[[Tensor], Tensor]:
        text, values = super().scorer(names), one_hot(self.labels_, names, self.x_)
        return lambda x: text(x) + self.alpha_ * self._cache(x, values, self.beta_)

    def _cache(self, x: Tensor, values: Tensor, beta: float) -> Tensor:
        return (-beta * (1 - x @ self.x_.T)).exp() @ values
