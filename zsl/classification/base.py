"""What the estimators share once they are fitted: new classes, probabilities, explanations and saving."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from torch import Tensor

from zsl import storage
from zsl.classification.calibration import CalibratedClassifier, Calibration, Rehearsal
from zsl.classification.explanation.evidence import Explanation, explain
from zsl.classification.held_out import class_groups, content_order
from zsl.classification.kernel_classifier import KernelClassifier, class_array, scores_of
from zsl.classification.svm.svm_dt import SVMDT
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.data.splits import HELD_OUT_EVERY, place_in_class
from zsl.distributed import world_size
from zsl.errors import ZslError, ZslWarning, listed
from zsl.features.images.base import ImageFeatures
from zsl.kernels.base import gram_of

Fitted = TypeVar("Fitted", bound="ZeroShotEstimator")

ESTIMATOR_FIELDS = (
    *("seen_classifier_", "descriptions_", "classes_", "n_features_in_", "centre_rows_", "centre_classes_"),
    *("attribute_names_", "new_descriptions_", "new_classifier_", "_calibrations", "_added_with"),
)
REHEARSED_CLASSES = 30  # calibration holds out a fifth of the classes at a time, until it has met so many


class ZeroShotEstimator(BaseEstimator, ABC):
    """A new class's classifier is a weighted sum of seen classes' classifiers, which is then finished."""

    image_features: ImageFeatures | None
    device: str
    random_state: int
    new_descriptions_: dict[Any, Parsed]
    new_classifier_: KernelClassifier | None
    _gram: Tensor | None

    @abstractmethod
    def check(self, descriptions: Mapping[Any, Any]) -> None:
        """Refuse settings that cannot work with such descriptions, before any long step."""

    @abstractmethod
    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        """Refuse `new` descriptions that `add_classes` would refuse after a fit on the `seen` ones."""

    @abstractmethod
    def fit(self: Fitted, features: Any, labels: Any, descriptions: Mapping[Any, Any]) -> Fitted: ...

    @abstractmethod
    def adjustment(self) -> SVMDT | None:
        """The layer that predictions go through."""

    @abstractmethod
    def with_adjustment(self: Fitted, layer: SVMDT | None) -> Fitted:
        """A copy that predicts through another layer. Nothing is refitted."""

    @abstractmethod
    def _text_weights(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        """(m, n): all that the text side says. A row of zeros stands for a description with no known word."""

    @abstractmethod
    def _as_seen_classes(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The unadjusted classifiers, as (m, n) weights and the seen classes' (n, M + 1) classifiers."""

    @abstractmethod
    def _coefficients(self, weights: Tensor) -> Tensor:
        """(m, n) -> the finished classifiers, (m, M + 1)."""

    @abstractmethod
    def _refit(self: Fitted, features: Tensor, labels: np.ndarray) -> Fitted:
        """A model with the same settings, fitted on part of the training data."""

    @torch.no_grad()
    def predict_classifiers(
        self, descriptions: Mapping[Any, Any], *, strict: bool = True
    ) -> KernelClassifier:
        """Classifiers of the described classes, in the order given.

        A text with no known word is an error. Without `strict` it is a warning, and its class scores 0.
        """
        self._require_fitted()
        parsed = parse_descriptions(descriptions)
        coefficients = self._coefficients(self._text_weights(parsed, strict))
        return replace(self.seen_classifier_, classes_=class_array(list(parsed)), coefficients=coefficients)

    def add_classes(self: Fitted, descriptions: Mapping[Any, Any]) -> Fitted:
        """Keep classifiers of new classes in the model. One that was added before is replaced."""
        self._require_fitted()
        added = parse_descriptions(descriptions)
        if trained := [name for name in self.classes_.tolist() if name in added]:
            raise ZslError(
                f"The model was trained on images of {listed(trained)}. Give a new class a new name."
            )
        self.new_classifier_ = self.predict_classifiers(self.new_descriptions_ | added)
        self.new_descriptions_ = self.new_descriptions_ | added
        self._added_with = self._prediction_settings()
        return self

    def classifier(self, among: Literal["new", "seen", "all"] = "new") -> CalibratedClassifier:
        """A classifier with `predict_proba`: of the added classes, the seen ones, or both, the seen first."""
        self._require_fitted()
        if among not in ("new", "seen", "all"):
            raise ZslError(f"among must be 'new', 'seen' or 'all', not {among!r}.")
        if among == "new" and self.new_classifier_ is None:
            raise ZslError("The model has no new class yet. Add one with add_classes, or `zsl add-class`.")
        if self.new_descriptions_ and self._added_with != self._prediction_settings():
            self.add_classes(self.new_descriptions_)
        return self.calibration().classifier(
            None if among == "new" else self.seen_classifier_,
            None if among == "seen" else self.new_classifier_,
        )

    def calibration(self) -> Calibration:
        """Found on first use, by refitting without some of the seen classes and images, and then kept."""
        self._require_fitted()
        settings = self._prediction_settings()
        if settings not in self._calibrations:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ZslWarning)  # `fit` has given them already
                rehearsals = list(self._rehearsals())
            self._calibrations[settings] = Calibration.fit(rehearsals) if rehearsals else self._guess()
        return self._calibrations[settings]

    def explain(self, name: Any, features: Any = None, top: int = 5) -> Explanation:
        """The words, seen classes and training images that weigh most for the added class `name`.

        They are for its score on the images with these `features`, or else on the training images it likes.
        """
        self._require_fitted()
        return explain(self, name, features, top)

    def centre_gram(self) -> Tensor:
        """The kernel among the centres. It is not saved, so a loaded model computes it on first use."""
        if self._gram is None:
            self._gram = gram_of(self.seen_classifier_.image_kernel, self.seen_classifier_.centres)
        return self._gram

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `zsl.load` opens. It holds the calibration."""
        self._require_fitted()
        if world_size() == 1:  # a refit would wait for the other processes, which may not be saving
            self.calibration()
        storage.save(self, path)

    def after_loading(self) -> None:
        self._gram, self._refitted, self.device = None, [], "auto"

    def _keep(
        self, seen: KernelClassifier, descriptions: dict[Any, Parsed], rows: np.ndarray, codes: np.ndarray
    ) -> None:
        """End a fit. `rows` are the centres' places among the images, whose class numbers are `codes`."""
        self.seen_classifier_, self.descriptions_ = seen, descriptions
        self.classes_, self.n_features_in_ = seen.classes_, seen.centres.shape[1]
        self.centre_rows_, self.centre_classes_ = rows, codes[rows]
        self.attribute_names_: list[str] = []  # of vector descriptions, where the caller knows them
        self.new_descriptions_ = {}
        self.new_classifier_, self._gram = None, None
        self._calibrations: dict[str, Calibration] = {}
        # `with_adjustment`'s copies share this list, so that they all calibrate on one refit.
        self._refitted: list[tuple[ZeroShotEstimator, np.ndarray]] = []

    def _prediction_settings(self) -> str:
        """Those that can change without a refit."""
        return repr(self.adjustment())

    def _predicting_like(self: Fitted, other: Any) -> Fitted:
        return self.with_adjustment(other.adjustment())

    def _rehearsals(self) -> Iterator[Rehearsal]:
        if not self._refitted:
            self._refitted.extend(self._refits())
        for refitted, rows in self._refitted:
            images = self.seen_classifier_.centres[rows]
            names = self.classes_[self.centre_classes_[rows]].tolist()
            new = {name: self.descriptions_[name] for name in names if name not in refitted.descriptions_}
            try:
                classifier = refitted._predicting_like(self).predict_classifiers(new, strict=False)
            except ZslError:  # a C or l that is feasible only on all of the images
                continue
            column = {name: at for at, name in enumerate([*refitted.classes_.tolist(), *new])}
            yield Rehearsal(
                seen=torch.from_numpy(refitted.seen_classifier_.decision_function(images)),
                new=torch.from_numpy(classifier.decision_function(images)),
                targets=torch.tensor([column[name] for name in names]),
            )

    def _refits(self) -> Iterator[tuple["ZeroShotEstimator", np.ndarray]]:
        """Models of fewer classes and images, each with the centres that it has not seen."""
        centres, count = self.seen_classifier_.centres, len(self.classes_)
        order = content_order(centres, self.centre_classes_, self.random_state)
        codes, met = self.centre_classes_[order], 0
        spare = place_in_class(codes) % HELD_OUT_EVERY == 1
        for group in class_groups(count, 1, self.random_state):
            held_out = np.isin(codes, codes[group])  # the first rows are one of each class
            if met >= REHEARSED_CLASSES or not (spare & ~held_out).any():
                continue
            train = ~spare & ~held_out
            with suppress(ZslError):  # the classes left may be too few, or described alike
                yield self._refit(centres[order[train]], self.classes_[codes[train]]), order[~train]
                met += len(group)

    def _guess(self) -> Calibration:
        message = (
            "There are too few classes or images to hold any out, so the probabilities use default scales "
            "and are not calibrated. Train on three classes or more, with two images or more each."
        )
        warnings.warn(message, ZslWarning, stacklevel=4)
        own = self.predict_classifiers(self.descriptions_, strict=False)
        return Calibration.guess(scores_of(own.coefficients, self.centre_gram()))

    def _require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError("The model is not fitted: call fit(features, labels, descriptions) first.")
