"""The fold that the solvers are timed on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification import KernelClassifier
from zsl.data.downloads import find
from zsl.data.sets.birds import load_birds
from zsl.data.splits import choose_splits
from zsl.metrics import MAU


@dataclass(frozen=True)
class Workload:
    name: str
    features: np.ndarray
    labels: np.ndarray
    descriptions: dict[str, Any]
    new: dict[str, Any]
    new_features: np.ndarray
    new_labels: np.ndarray

    def mau(self, classifier: KernelClassifier) -> float:
        targets = torch.tensor((self.new_labels[:, None] == classifier.classes_).argmax(1))
        return 100 * float(MAU()(torch.from_numpy(classifier.decision_function(self.new_features)), targets))

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.random.default_rng(0).permutation(len(self.labels))[:count]
        return self.features[rows], self.labels[rows]


def has_birds() -> bool:
    return find("birds/features/dinov2-small.npz") is not None


def bird_fold(quick: bool) -> Workload:
    """Fold 0 of the birds; without their precomputed features, made-up data of that size."""
    if quick or not has_birds():
        return synthetic_fold(200 if quick else 3900, quick)
    data = load_birds(precomputed="dinov2-small")
    split, features = choose_splits(data, fold=0)[0], np.asarray(data.features)
    new = {name: data.descriptions[name] for name in split.unseen_classes}
    train, test = ((features[rows], data.labels[rows]) for rows in (split.train, split.test_unseen))
    return Workload("bird", *train, data.descriptions, new, *test)


def synthetic_fold(images: int, quick: bool) -> Workload:
    # With this much noise, the made-up classes are about as hard as the birds.
    classes = SyntheticClasses(20, 16, 12, noise=0.3) if quick else SyntheticClasses(noise=2.2)
    test = classes.images(100 if quick else 8000, unseen=True)
    return Workload(
        "synthetic", *classes.images(images), classes.descriptions, classes.new_descriptions(), *test
    )
