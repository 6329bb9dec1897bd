"""What a baseline learns from, and the form of what it predicts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.classifier import Classifier
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.principal_axes import PrincipalAxes
from zsl.kernels import LinearKernel
from zsl.kernels.descriptions import VectorView
from zsl.storage import stored

Result = TypeVar("Result")


@stored("baseline_seen_data", "axes", "labels", "vectors", "centred", "_results")
@dataclass(frozen=True)
class SeenData:
    """The seen classes, or during tuning four fifths of them."""

    axes: PrincipalAxes
    labels: Tensor  # (N,), from 0
    vectors: Tensor  # (classes, e): the descriptions
    centred: bool
    _results: dict[Hashable, Any] = field(default_factory=dict)

    def cosines(self, vectors: Tensor) -> Tensor:
        """(m, classes): of these descriptions with the seen ones, about their mean if `centred`."""
        if not self.centred:
            return normalize(vectors) @ normalize(self.vectors).T
        view = self.recall("view", lambda: VectorView(LinearKernel()).fit(self.vectors))
        return view.compare(vectors) * vectors.any(1, keepdim=True)

    @cached_property
    def gram(self) -> Tensor:
        return self.cosines(self.vectors)

    def recall(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """A step that several candidates share is taken once."""
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]


@stored("baseline_scorer", "weights", "link", "mean", "scale")
@dataclass(frozen=True)
class Scorer:
    """scores = (link(x W + b) − mean) × scale. A linear baseline has no link."""

    weights: Tensor  # (d + 1, k), the bias last
    link: Callable[[Tensor], Tensor] | None = None
    mean: Tensor | float = 0.0
    scale: Tensor | float = 1.0

    def __call__(self, x: Tensor) -> Tensor:
        linear = torch.addmm(self.weights[-1], x, self.weights[:-1])
        return ((linear if self.link is None else self.link(linear)) - self.mean) * self.scale

    def standardised(self, x: Tensor) -> "Scorer":
        """With scores of mean 0 and deviation 1 on `x`."""
        deviation, mean = torch.std_mean(self(x), 0, correction=0)
        return replace(self, mean=mean, scale=torch.where(deviation > 0, 1 / deviation, 0))


@stored("baseline_classifier", "classes_", "scorer", "preparation")
@dataclass(frozen=True, eq=False)
class BaselineClassifier(Classifier):
    classes_: np.ndarray
    scorer: Scorer
    preparation: Preparation

    @property
    def device(self) -> torch.device:
        return self.scorer.weights.device

    @property
    def width(self) -> int:
        return len(self.scorer.weights) - 1

    def scores(self, x: Tensor) -> Tensor:
        return self.scorer(self.preparation(x))
