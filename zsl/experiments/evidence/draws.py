"""One random division of a data set into a pile, from which labels are taken, and later images."""

from dataclasses import dataclass

import numpy as np

from zsl.data.splits import place_in_class
from zsl.errors import DataError, listed

LATER_SHARE = 0.3
LABELLED_CLASSES = 0.7  # their share, where the others have only a name
WRONG_SHARE = 0.1


@dataclass(frozen=True)
class Draw:
    features: np.ndarray
    labels: np.ndarray
    pile: np.ndarray  # rows, in a random order
    later: np.ndarray
    classes: np.ndarray  # in a random order

    @staticmethod
    def of(features: np.ndarray, labels: np.ndarray, seed: int) -> "Draw":
        random = np.random.default_rng(seed)
        names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(names) < 2:
            raise DataError("The comparison needs images of two classes or more.")
        if (counts < 2).any():
            raise DataError(f"A class needs an image to label and one to test: {listed(names[counts < 2])}.")
        order, held = random.permutation(len(labels)), np.round(LATER_SHARE * counts).clip(1)
        is_later = place_in_class(codes[order]) < held[codes[order]]
        # Shuffled again, or the images that follow a class's later ones would come late.
        pile = random.permutation(order[~is_later])
        return Draw(features, labels, pile, order[is_later], random.permutation(names))

    def shots(self, count: int, classes: np.ndarray | None = None) -> np.ndarray:
        """Rows of the pile: up to `count` of each class, or of these `classes`. Fewer are a part of more."""
        rows = self.pile[place_in_class(self.labels[self.pile]) < count]
        return rows if classes is None else rows[np.isin(self.labels[rows], classes)]

    def examples(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.features[rows], self.labels[rows]

    @property
    def labelled_classes(self) -> np.ndarray:
        return self.classes[: round(LABELLED_CLASSES * len(self.classes))]

    def unequal_pile(self) -> np.ndarray:
        """A quarter of the classes is absent, and the others' sizes fall with their rank, to two images."""
        count, parts = len(self.classes), []
        for rank, name in enumerate(self.classes[: count - count // 4], 1):
            rows = self.pile[self.labels[self.pile] == name]
            parts.append(rows[: max(2, round(len(rows) * max(1, count / 10) / rank))])
        return self.pile[np.isin(self.pile, np.concatenate(parts))]

    def with_wrong_labels(self, rows: np.ndarray) -> np.ndarray:
        """The labels of these rows, of which the first tenth name another class."""
        labels, count = self.labels[rows], max(1, round(WRONG_SHARE * len(rows)))
        random = np.random.default_rng(rows[:count])
        wrong = [random.choice(self.classes[self.classes != label]) for label in labels[:count]]
        return np.concatenate([wrong, labels[count:]])

    def accuracy(self, predicted: np.ndarray, classes: np.ndarray | None = None) -> float:
        """The mean class accuracy of predictions for the later images, over all classes or those given."""
        truth = self.labels[self.later]
        names = self.classes if classes is None else classes
        return float(np.mean([np.mean(predicted[truth == name] == name) for name in names]))

    def harmonic_mean(self, predicted: np.ndarray) -> float:
        """H, of the accuracies of the `labelled_classes` and of the others."""
        first = self.labelled_classes
        s, u = self.accuracy(predicted, first), self.accuracy(predicted, self.classes[len(first) :])
        return 2 * s * u / (s + u or 1)
