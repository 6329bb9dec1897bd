"""What a method predicts: a score for each of some classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.preparation import Preparation
from zsl.kernels.base import Kernel
from zsl.storage import stored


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


KERNEL_CLASSIFIER_FIELDS = "classes_", "coefficients", "centres", "image_kernel", "preparation"


@stored("kernel_classifier", *KERNEL_CLASSIFIER_FIELDS)
@dataclass(frozen=True, eq=False)
class KernelClassifier(Classifier):
    """f(x) = Σᵢ βᵢ k(x, cᵢ) + b for each class, on features that it scales to unit length.

    Attributes:
        classes_: the names, in the order of `decision_function`'s columns.
        coefficients: β and b, as (classes, M + 1).
        centres: the M images cᵢ.
        image_kernel: k.
        preparation: what it does to the features first.
    """

    classes_: np.ndarray
    coefficients: Tensor  # (classes, M + 1), the bias last
    centres: Tensor  # (M, d)
    image_kernel: Kernel
    preparation: Preparation = Preparation()

    @property
    def device(self) -> torch.device:
        return self.centres.device

    @property
    def width(self) -> int | None:
        return self.centres.shape[1] or None

    def scores(self, x: Tensor) -> Tensor:
        return scores_of(self.coefficients, self.image_kernel(self.preparation(x), self.centres))

    def __repr__(self) -> str:
        sizes = f"{len(self.classes_)} classes, {len(self.centres)} centres"
        return f"KernelClassifier({sizes}, {self.image_kernel})"


def scores_of(coefficients: Tensor, kernel_rows: Tensor) -> Tensor:
    """(m, M + 1), (n, M) -> (n, m)."""
    return torch.addmm(coefficients[:, -1], kernel_rows.to(coefficients), coefficients[:, :-1].T)


def standardised(coefficients: Tensor, gram: Tensor) -> Tensor:
    """The classifiers, with scores of mean 0 and deviation 1 on the centres. A constant one becomes 0."""
    deviation, mean = torch.std_mean(scores_of(coefficients, gram), 0, correction=0)
    centred = torch.cat([coefficients[:, :-1], coefficients[:, -1:] - mean[:, None]], 1)
    return centred * torch.where(deviation > 0, 1 / deviation, 0)[:, None]
