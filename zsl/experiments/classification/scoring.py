"""The one protocol under which every method's classifiers are scored."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zsl.classification.calibration import Calibration
from zsl.classification.classifier import Classifier, KernelClassifier, scores_of
from zsl.classification.pipeline import CalibratedClassifier
from zsl.data.dataset import Split
from zsl.data.selected_rows import select_rows
from zsl.metrics import AUSUC, MAU, SEEN, GeneralisedAccuracy, NewClassRecall, UnseenAUC
from zsl.metrics.auc import false_positive_rates
from zsl.metrics.recall import recall_bias
from zsl.storage import stored

MOST_TRAINING_ROWS = 2_000  # they only give each classifier's spread
MOST_KEPT = 2**26  # entries of the kernel between the scored images and the centres


@stored("method_scores", "metrics", "targets", "predictions", "false_positive_rates")
@dataclass(frozen=True)
class MethodScores:
    """One method on one split. The tensors have a row for each image of an unseen class."""

    metrics: dict[str, float]
    targets: Tensor  # places in the split's `unseen_classes`
    predictions: Tensor
    false_positive_rates: Tensor


class Scorer:
    """Scores classifiers of one split's unseen classes, beside the classifier of its seen ones."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, split: Split, seen: Classifier) -> None:
        train = split.train[:: -(-len(split.train) // MOST_TRAINING_ROWS)]
        self.sizes = len(train), len(split.test_seen), len(split.test_unseen)
        self.features = select_rows(features, np.concatenate([train, split.test_seen, split.test_unseen]))
        self.unseen_classes = split.unseen_classes
        place = {name: at for at, name in enumerate(split.unseen_classes)}
        self.targets = torch.tensor([place[name] for name in labels[split.test_unseen].tolist()])
        self.seen, self.kernel_rows = seen, None
        if isinstance(seen, KernelClassifier) and len(self.features) * len(seen.centres) <= MOST_KEPT:
            rows = seen.rows_of(self.features)
            self.kernel_rows = torch.cat(
                [seen.image_kernel(rows[at], seen.centres) for at in rows.blocks()]
            ).detach()
        self.seen_scores = self._scores(seen)
        place = {name: at for at, name in enumerate(seen.classes_.tolist())}
        self.seen_targets = torch.tensor([place.get(name, SEEN) for name in labels[split.test_seen].tolist()])

    def __call__(self, classifier: Classifier, calibration: Calibration | None = None) -> MethodScores:
        """With a `calibration`, it also scores the choice among seen and unseen classes together."""
        column = {name: at for at, name in enumerate(classifier.classes_.tolist())}
        scores = self._scores(classifier)
        scores = scores[:, [column[name] for name in self.unseen_classes]].double()
        _, held_out, unseen = scores.split(self.sizes)
        metrics, rates = {"mau": MAU()(unseen, self.targets)}, torch.empty(0)
        if len(held_out) >= 2:  # classes of under five images have none held out
            tested = torch.cat([held_out, unseen]), self._after_seen(len(held_out))
            metrics |= {"auc": UnseenAUC()(*tested), **self._recall(scores)}
            rates = false_positive_rates(*tested)[len(held_out) :]
            metrics |= {} if calibration is None else self._together(scores, calibration)
        return MethodScores(
            {name: float(value) for name, value in metrics.items()}, self.targets, unseen.argmax(1), rates
        )

    def transductive(self, classifier: CalibratedClassifier) -> MethodScores:
        """MAU after learning from the unseen classes' test images, without their labels."""
        images = self.features[len(self.features) - self.sizes[2] :]
        scores = torch.from_numpy(classifier.adapted_to(images).decision_function(images))
        mau = float(MAU()(scores, self.targets))
        return MethodScores({"mau": mau}, self.targets, scores.argmax(1), torch.empty(0))

    def _scores(self, classifier: Classifier) -> Tensor:
        """All the classifiers of one model have the same kernel rows, which can be most of the cost."""
        if (
            self.kernel_rows is not None
            and isinstance(classifier, KernelClassifier)
            and isinstance(self.seen, KernelClassifier)
            and classifier.centres is self.seen.centres
        ):
            return scores_of(classifier.coefficients, self.kernel_rows).cpu()
        return torch.as_tensor(classifier.decision_function(self.features))

    def _together(self, scores: Tensor, calibration: Calibration) -> dict[str, Tensor]:
        n_seen = self.seen_scores.shape[1]
        sides = calibration.seen_scale * self.seen_scores, calibration.new_scale * scores + calibration.offset
        targets = torch.cat([self.seen_targets, n_seen + self.targets])
        trained = targets != SEEN  # a given split may test a seen class that it has no training image of
        tested = torch.cat(sides, 1)[self.sizes[0] :][trained], targets[trained]
        return GeneralisedAccuracy(n_seen)(*tested) | {"ausuc": AUSUC(n_seen)(*tested)}

    def _recall(self, scores: Tensor) -> dict[str, Tensor]:
        """Scale to the seen SVMs' spread, set the bias on half of the held-out images, test on the rest."""
        train = self.sizes[0]
        scale = (self.seen_scores[:train].std(0).mean() / scores[:train].std(0)).nan_to_num(0, 0)
        margins = scores * scale - self.seen_scores.amax(1, keepdim=True)
        _, held_out, unseen = margins.split(self.sizes)
        calibration, rest = held_out[::2], held_out[1::2]
        return NewClassRecall()(
            torch.cat([rest, unseen]) + recall_bias(calibration), self._after_seen(len(rest))
        )

    def _after_seen(self, count: int) -> Tensor:
        return torch.cat([torch.full((count,), SEEN), self.targets])
