"""A set of classifiers in the form of Eq. 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.classification.feature_rows import FeatureRows
from zsl.kernels import Kernel
from zsl.storage import stored


@stored("kernel_classifier", "classes_", "coefficients", "centres", "image_kernel")
@dataclass(frozen=True, eq=False)
class KernelClassifier:
    """f(x) = Σᵢ βᵢ k(x, cᵢ) + b for each class, on features that it scales to unit length."""

    classes_: np.ndarray
    coefficients: Tensor  # (classes, M + 1), the bias last
    centres: Tensor  # (M, d)
    image_kernel: Kernel

    @torch.no_grad()
    def decision_function(self, features: Any) -> np.ndarray:
        """(n, d) -> (n, classes), in the order of `classes_`. The kernel is taken a block at a time."""
        images = FeatureRows(features, self.centres.device, self.centres.shape[1])
        scores = self.coefficients.new_empty(len(images), len(self.classes_))
        for rows in images.blocks():
            scores[rows] = scores_of(self.coefficients, self.image_kernel(images[rows], self.centres))
        return scores.cpu().numpy()

    def predict(self, features: Any) -> np.ndarray:
        return self.classes_[self.decision_function(features).argmax(1)]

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


def class_array(names: list[Any]) -> np.ndarray:
    """The names as they are: NumPy alone would turn numbers among texts into texts."""
    if all(isinstance(name, str) for name in names) or all(
        isinstance(name, int | np.number) for name in names
    ):
        return np.array(names)
    return np.fromiter(names, dtype=object, count=len(names))
