"""What a method predicts: a score for each of some classes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.preparation import Preparation


class Classifier(ABC):
    """A subclass supplies `classes_`, `device`, `width` and `scores`."""

    classes_: np.ndarray
    preparation: Preparation = Preparation()

    @property
    @abstractmethod
    def device(self) -> torch.device: ...

    @property
    @abstractmethod
    def width(self) -> int | None:
        """The number of features, or None if any will do."""

    @abstractmethod
    def scores(self, x: Tensor) -> Tensor:
        """(n, d) features as the user gave them -> (n, classes)."""

    @torch.no_grad()
    def decision_function(self, features: Any) -> np.ndarray:
        """(n, d) -> (n, classes), in the order of `classes_`. It takes a block of images at a time."""
        images = self.rows_of(features)
        scores = torch.empty(len(images), len(self.classes_), device=self.device)
        for rows in images.blocks():
            scores[rows] = self.scores(images.as_given(rows))
        return scores.cpu().numpy()

    def predict(self, features: Any) -> np.ndarray:
        """Each image's best class."""
        return self.classes_[self.decision_function(features).argmax(1)]

    def rows_of(self, features: Any) -> FeatureRows:
        images = FeatureRows(features, self.device, self.width, self.preparation)
        images.warn_of_another_scale()
        return images


def class_array(names: list[Any]) -> np.ndarray:
    """The names as they are: NumPy alone would turn numbers among texts into texts."""
    if all(isinstance(name, str) for name in names) or all(
        isinstance(name, int | np.number) for name in names
    ):
        return np.array(names)
    return np.fromiter(names, dtype=object, count=len(names))
