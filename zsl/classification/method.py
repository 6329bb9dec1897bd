"""The interface of a classification method, and its validation on held-out classes."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from zsl.classification.calibration import Calibration
from zsl.classification.classifier import Classifier
from zsl.classification.holdout import HeldOutScores, Trial, run_trials
from zsl.classification.inputs.training_set import KeptImages
from zsl.classification.methods.transfer.svm.seen_svms import default_seen_classifier
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.text.descriptions import parse_descriptions
from zsl.errors import UnsupportedError, ZslWarning
from zsl.storage import stored

Self = TypeVar("Self", bound="Method")


@stored("validation_results", "calibration")
@dataclass
class ValidationResults:
    """The trials' scores and the calibration from them, under one set of prediction settings."""

    calibration: Calibration | None = None
    scores: list[tuple[Trial, HeldOutScores]] | None = None


class Method(ClassifierMixin, BaseEstimator, ABC):
    """A method supplies `_fit_method` and `predict_classifiers`. Everything else here has a default."""

    reads_names = False  # whether a name alone describes a class. Such a method needs no `fit`.
    is_calibrated = False  # whether its seen and new scores are logits on one scale already

    device: str = "auto"
    random_state: int = 0
    kept_: KeptImages
    _seen_classifier: Classifier | None = None

    @abstractmethod
    def _fit_method(self: Self, features: Any, labels: Any, descriptions: Any) -> Self:
        """Fit on features, labels and descriptions. Start with `TrainingSet.of`, and end with `_keep`."""

    @abstractmethod
    def predict_classifiers(self, descriptions: Mapping[Any, Any], *, strict: bool = True) -> Classifier:
        """Classifiers of the described classes, in the order given.

        A text with no known word is an error. Without `strict` it is a warning, and its class scores 0.
        """

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        """Refuse settings that cannot work with such descriptions, before any long step."""
        parse_descriptions(descriptions, self.reads_names)

    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        """Refuse `new` descriptions that `add_classes` would refuse after a fit on the `seen` ones."""
        self.check({**seen, **new})

    def explain(self, name: Any, features: Any = None, top: int = 5, images: Any = None) -> Any:
        """What weighs most for the added class `name`, or for its score on `features`.

        `images` is a folder under which to look for the training images, if they have moved.
        """
        raise UnsupportedError(
            f"{type(self).__name__} offers no explanation. ZeroShotClassifier and ZeroShotClassifierCV do."
        )

    def adjustment(self) -> SVMDT | None:
        """The QP layer that predictions go through."""
        return None

    def with_adjustment(self: Self, layer: SVMDT | None) -> Self:
        """A copy that predicts through another QP layer, or none. Nothing is refitted."""
        if layer is not None:
            raise UnsupportedError(
                f"{type(self).__name__} predicts no kernel classifier for SVM-DT to adjust."
            )
        return copy(self)

    def refit_on(self: Self, features: Any, labels: np.ndarray, descriptions: Mapping[Any, Any]) -> Self:
        """The same method on part of the training data. One that tunes itself may keep its choice."""
        return clone(self)._fit_method(features, labels, descriptions)

    @property
    def seen_classifier_(self) -> Classifier:
        """Of the classes as it was fitted on them. A method with none of its own gets kernel SVMs."""
        self._require_fitted()
        if self._seen_classifier is None:
            self._seen_classifier = default_seen_classifier(self.kept_)
        return self._seen_classifier

    def trials(self) -> list[Trial]:
        """Models like this one, each fitted without some classes and images. They are made once."""
        self._require_fitted()
        if not self._trials:
            self._trials.extend(run_trials(self.kept_, self.refit_on, self.features_of, self.random_state))
        return self._trials

    def held_out_scores(self) -> list[tuple[Trial, HeldOutScores]]:
        """Each trial, with its scores of the images that it has not seen."""
        found = self._validation()
        if found.scores is None:
            scores = (
                (trial, trial.scores(trial.model._predicting_like(self), self.features_of(trial.tested)))
                for trial in self.trials()
            )
            found.scores = [(trial, each) for trial, each in scores if each is not None]
        return found.scores

    def calibration(self) -> Calibration:
        """Found on first use, by refitting without some of the seen classes and images, and then kept."""
        if self.is_calibrated:
            return Calibration(1.0, 1.0, 0.0)
        found = self._validation()
        if found.calibration is None:
            scores = [each for _, each in self.held_out_scores()]
            found.calibration = Calibration.fit(scores) if scores else self._guessed_calibration()
        return found.calibration

    @property
    def _has_fit(self) -> bool:
        return hasattr(self, "kept_")

    def _keep(self: Self, kept: KeptImages, seen_classifier: Classifier | None = None) -> Self:
        """End a fit, and forget any earlier one."""
        self.kept_, self._seen_classifier = kept, seen_classifier
        # `with_adjustment`'s copies share these two, so that they all calibrate on one refit.
        self._trials: list[Trial] = []
        self._validations: dict[str, ValidationResults] = {}
        return self

    def _validation(self) -> ValidationResults:
        self._require_fitted()
        return self._validations.setdefault(self._prediction_settings(), ValidationResults())

    def features_of(self, centres: np.ndarray) -> Any:
        """Features that this method takes for those centres."""
        return self.kept_.preparation.features_at(self.kept_.positions[centres])

    def _prediction_settings(self) -> str:
        """Those that can change without a refit."""
        return repr(self.adjustment())

    def _predicting_like(self: Self, other: Any) -> Self:
        return self.with_adjustment(other.adjustment())

    def _guessed_calibration(self) -> Calibration:
        message = (
            "There are too few classes or images to hold any out, so the probabilities use default scales "
            "and are not calibrated. Train on three classes or more, with two images or more each."
        )
        warnings.warn(message, ZslWarning, stacklevel=4)
        own = self.predict_classifiers(self.kept_.descriptions, strict=False)
        return Calibration.guess(own.decision_function(self.features_of(np.arange(len(self.kept_.rows)))))

    def _require_fitted(self) -> None:
        if not self._has_fit:
            raise NotFittedError("The model is not fitted: call fit(features, labels, descriptions) first.")
