"""What the paper's method and the self-tuning one share, and what lets them explain a class."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from zsl.classification.classifier import Classifier, KernelClassifier, class_array
from zsl.classification.explanation.attribution import Explanation, explain
from zsl.classification.explanation.likeness import explain_by_likeness
from zsl.classification.inputs.training_set import KeptImages
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.kernels.base import gram_of

Self = TypeVar("Self", bound="SeenClassMixture")


class SeenClassMixture(ZeroShotEstimator):
    """A method whose new classifier is a weighted sum of the seen classes' kernel classifiers."""

    _gram: Tensor | None = None
    _damped = True  # see `SVMDT.adjust`. It is off in a model of format 1, which keeps its answers.

    @abstractmethod
    def text_weights(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        """(m, n): all that the text side says. A row of zeros stands for a description with no known word."""

    @abstractmethod
    def coefficients(self, weights: Tensor) -> Tensor:
        """(m, n) -> the finished classifiers, (m, M + 1)."""

    @abstractmethod
    def as_seen_classes(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The unadjusted classifiers, as (m, n) weights and the seen classes' (n, M + 1) classifiers."""

    @torch.no_grad()
    def predict_classifiers(
        self, descriptions: Mapping[Any, Any], *, strict: bool = True
    ) -> KernelClassifier:
        self._require_fitted()
        parsed = parse_descriptions(descriptions)
        coefficients = self.coefficients(self.text_weights(parsed, strict))
        return replace(self.expansion, classes_=class_array(list(parsed)), coefficients=coefficients)

    def explain(self, name: Any, features: Any = None, top: int = 5, images: Any = None) -> Explanation:
        """The words, seen classes and training images that weigh most for the added class `name`.

        They are for its score on the images `features`, or else on the training images that it scores high.
        `images` is a folder under which to look for the training images, if they have moved.
        """
        self._require_fitted()
        self._forget_removed()
        has_examples_alone = name in self.new_descriptions_ and len(self.new_descriptions_[name]) == 0
        return (explain_by_likeness if has_examples_alone else explain)(self, name, features, top, images)

    @property
    def expansion(self) -> KernelClassifier:
        """The seen classifier, whose centres and kernel every new one shares."""
        return cast(KernelClassifier, self.seen_classifier_)

    def centre_gram(self) -> Tensor:
        """The kernel among the centres. It is not saved, so a loaded model computes it on first use."""
        if self._gram is None:
            self._gram = gram_of(self.expansion.image_kernel, self.expansion.centres)
        return self._gram

    def _keep(self: Self, kept: KeptImages, seen_classifier: Classifier | None = None) -> Self:
        self._damped = True
        return super()._keep(kept, seen_classifier)

    def _predicting_like(self: Self, other: Any) -> Self:
        like = self.with_adjustment(other.adjustment())
        like._damped = other._damped
        return like
