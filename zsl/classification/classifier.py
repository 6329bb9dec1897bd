"""What a method predicts: a score for each of some classes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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


@stored("kernel_classifier", "classes_", "coefficients", "centres", "image_kernel", "preparation")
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


@dataclass(frozen=True, eq=False)
class WeightedColumns(Classifier):
    """Scores that are columns of other classifiers' scores, each with a scale and an offset."""

    classes_: np.ndarray
    parts: tuple[Classifier, ...]
    columns: Tensor  # of the parts' scores side by side, after a column of zeros
    scales: Tensor
    offsets: Tensor
    preparation: Preparation = Preparation()

    @staticmethod
    def of(
        names: Sequence[Any],
        sides: Sequence[tuple[Classifier, Mapping[Any, int], float, float]],
        preparation: Preparation,
        device: torch.device,
    ) -> "WeightedColumns":
        """A side is a classifier, its columns by name, a scale and an offset. A class on no side scores 0."""
        found, start = dict.fromkeys(names, (0, 0.0, 0.0)), 1
        for classifier, columns, scale, offset in sides:
            found |= {name: (start + at, scale, offset) for name, at in columns.items()}
            start += len(classifier.classes_)
        places, scales, offsets = (
            torch.tensor(each, device=device) for each in zip(*found.values(), strict=True)
        )
        parts = _joined([side[0] for side in sides])
        return WeightedColumns(class_array(list(names)), parts, places, scales, offsets, preparation)

    @property
    def device(self) -> torch.device:
        return self.columns.device

    @property
    def width(self) -> int | None:
        return self.parts[0].width if self.parts else None

    @property
    def scored(self) -> Tensor:
        """(classes,) bool: whether a part scores the class."""
        return self.columns > 0

    def scores(self, x: Tensor) -> Tensor:
        each = [torch.zeros_like(x[:, :1], dtype=torch.float32), *(part.scores(x) for part in self.parts)]
        return torch.cat(each, 1)[:, self.columns] * self.scales + self.offsets

    def selected(self, places: Tensor) -> "WeightedColumns":
        names = class_array(self.classes_[places.cpu().numpy()].tolist())
        columns, scales, offsets = (each[places] for each in (self.columns, self.scales, self.offsets))
        return replace(self, classes_=names, columns=columns, scales=scales, offsets=offsets)


def _joined(parts: Sequence[Classifier]) -> tuple[Classifier, ...]:
    """Expansions on the same centres become one, so that their kernel is taken once."""
    kernels = [part for part in parts if isinstance(part, KernelClassifier)]
    if (
        len(parts) < 2
        or len(kernels) < len(parts)
        or any(each.centres is not kernels[0].centres for each in kernels)
    ):
        return tuple(parts)
    names = class_array([name for each in kernels for name in each.classes_.tolist()])
    return (
        replace(kernels[0], classes_=names, coefficients=torch.cat([each.coefficients for each in kernels])),
    )


def scores_of(coefficients: Tensor, kernel_rows: Tensor) -> Tensor:
    """(m, M + 1), (n, M) -> (n, m)."""
    return torch.addmm(coefficients[:, -1], kernel_rows.to(coefficients), coefficients[:, :-1].T)


def standardised(coefficients: Tensor, gram: Tensor) -> Tensor:
    """The classifiers, with scores of mean 0 and deviation 1 on the centres. A constant one becomes 0."""
    deviation, mean = torch.std_mean(scores_of(coefficients, gram), 0, correction=0)
    centred = torch.cat([coefficients[:, :-1], coefficients[:, -1:] - mean[:, None]], 1)
    return centred * torch.where(deviation > 0, 1 / deviation, 0)[:, None]
