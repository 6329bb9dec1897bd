"""The classifier that a model hands out: of any of its classes, with probabilities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.classification.classifier import KERNEL_CLASSIFIER_FIELDS, Classifier, KernelClassifier, class_array
from zsl.classification.transductive import MOST_IMAGES, adaptation
from zsl.classification.unknown import StrangerTest
from zsl.errors import ZslError
from zsl.kernels.linear import LinearKernel
from zsl.storage import stored


@stored("score_term", "classifier", "columns", "weights")
@dataclass(frozen=True, eq=False)
class Term:
    """Adds `weights[c]` × column `columns[c]` of the classifier's scores to the logit of each class c."""

    classifier: Classifier
    columns: Tensor
    weights: Tensor

    @staticmethod
    def of(classifier: Classifier, columns: Iterable[int | None], weight: float) -> "Term":
        """A class whose column is None gets nothing."""
        places = torch.tensor([-1 if at is None else at for at in columns], device=classifier.device)
        return Term(classifier, places.clamp_min(0), (places >= 0) * weight)


@stored("calibrated_classifier", *KERNEL_CLASSIFIER_FIELDS, "terms", "stranger_test")
@dataclass(frozen=True, eq=False, repr=False)
class CalibratedClassifier(KernelClassifier):
    """A `KernelClassifier` whose scores are log-probabilities, up to a constant for each image.

    Whatever is no expansion on the centres, such as a baseline's classifier, is among the further `terms`.
    """

    terms: tuple[Term, ...] = ()
    stranger_test: StrangerTest | None = None

    @staticmethod
    def of(names: list[Any], terms: Sequence[Term], offsets: Sequence[float]) -> "CalibratedClassifier":
        """Terms on the same centres become one expansion, so that their kernel is taken once."""
        first = terms[0].classifier
        if not isinstance(first, KernelClassifier):
            no_centres = torch.zeros(0, first.width or 0, device=first.device)
            first = KernelClassifier(
                first.classes_, no_centres, no_centres, LinearKernel(), first.preparation
            )
        coefficients, further = first.centres.new_zeros(len(names), len(first.centres) + 1), []
        for term in terms:
            if isinstance(term.classifier, KernelClassifier) and term.classifier.centres is first.centres:
                coefficients += term.classifier.coefficients[term.columns] * term.weights[:, None]
            else:
                further.append(term)
        coefficients[:, -1] += coefficients.new_tensor(offsets)
        shared = first.centres, first.image_kernel, first.preparation
        return CalibratedClassifier(class_array(names), coefficients, *shared, tuple(further))

    def scores(self, x: Tensor) -> Tensor:
        logits = super().scores(x) if len(self.centres) else self.coefficients.T.expand(x.shape[0], -1)
        for term in self.terms:
            logits = logits + term.classifier.scores(x)[:, term.columns] * term.weights
        return logits

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, d) -> (n, classes), in the order of `classes_`. Each row sums to 1."""
        return torch.from_numpy(self.decision_function(features)).double().softmax(1).numpy()

    @property
    def can_tell_unknown(self) -> bool:
        return self.stranger_test is not None

    @torch.no_grad()
    def is_known(self, features: Any, keep: float = 0.95) -> np.ndarray:
        """(n,) bool. False is "none of these": the image is of another kind than the model's classes.

        The limit keeps the share `keep` of the images of classes that are known by description alone, as
        measured on held-out ones. It is the same whichever of the model's classes are chosen.
        """
        images = self.rows_of(features)
        blocks = list(images.blocks()) or [slice(0, 0)]
        return torch.cat([self.known(images.as_given(rows), keep) for rows in blocks]).cpu().numpy()

    def known(self, x: Tensor, keep: float) -> Tensor:
        """`is_known` on a tensor, as `scores` is `decision_function`."""
        if self.stranger_test is None:
            raise ZslError(
                "This model cannot tell strangers yet: it has had no fit, or comes from an earlier release. "
                "Fit it on labelled images. It still predicts."
            )
        return self.stranger_test.passes(self.preparation.positions(x), keep)

    @torch.no_grad()
    def adapted_to(self, features: Any) -> "CalibratedClassifier":
        """Transductive: a classifier that has learned from these unlabelled images.

        It assumes that they show each of its classes, about equally often, and nothing else.
        """
        rows = self.rows_of(features)
        drawn = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_IMAGES])
        given = rows.as_given(drawn)
        images = self.preparation(given)
        weights, bias = adaptation(self.scores(given), images, self.image_kernel)
        own = self.coefficients
        coefficients = torch.cat([own[:, :-1], weights, own[:, -1:] + bias[:, None]], 1)
        centres = torch.cat([self.centres, images]) if len(self.centres) else images
        return replace(self, coefficients=coefficients, centres=centres)
