"""The one interface of every classification method, and all that is built once on top of it."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from zsl import storage
from zsl.classification.calibrated_classifier import CalibratedClassifier, Term
from zsl.classification.calibration import Calibration
from zsl.classification.class_list import ClassList
from zsl.classification.classifier import Classifier, class_array
from zsl.classification.held_out import HeldOutScores, Trial, run_trials
from zsl.classification.svm.seen_svms import default_seen_classifier
from zsl.classification.svm.svm_dt import SVMDT
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.classification.training_set import KeptImages
from zsl.distributed import world_size
from zsl.errors import ZslError, ZslWarning, listed
from zsl.features.images.base import ImageFeatures

Model = TypeVar("Model", bound="ZeroShotEstimator")

# A subclass's `@stored` lists these beside its own.
ESTIMATOR_FIELDS = (
    *("image_features", "random_state", "kept_", "attribute_names_", "image_names_"),
    *("_class_list", "_seen_classifier", "new_classifier_", "_saved_calibration"),
)


class ZeroShotEstimator(ClassifierMixin, BaseEstimator, ABC):
    """A method supplies `fit` and `predict_classifiers`. The rest is the same for every method.

    Attributes:
        classes_: the seen classes. `classifier("all").classes_` has the added ones too.
        descriptions_, new_descriptions_: each seen, and each added, class's texts or vector.
        seen_classifier_: the classifier of the classes that it was fitted on.
        n_features_in_: the width of the features.
    """

    reads_names = False  # whether a name alone describes a class. Such a method needs no `fit`.
    is_calibrated = False  # whether its seen and new scores are logits on one scale already

    image_features: ImageFeatures | None = None
    device: str = "auto"
    random_state: int = 0
    kept_: KeptImages
    new_classifier_: Classifier | None = None
    attribute_names_: Sequence[str] = ()  # of vector descriptions, where the caller knows them
    image_names_: Mapping[int, str] | None = None  # by the row of `fit`'s features, likewise
    _class_list = ClassList()
    _seen_classifier: Classifier | None = None
    _added_with: str | None = None
    _saved_calibration: Calibration | None = None

    @abstractmethod
    def fit(self: Model, features: Any, labels: Any, descriptions: Mapping[Any, Any]) -> Model:
        """Learn from (N, d) features, their N labels, and a text, texts or a vector for each label.

        Descriptions of other classes are ignored. It starts with `TrainingSet.of`, and ends with `_keep`.
        """

    @abstractmethod
    def predict_classifiers(self, descriptions: Mapping[Any, Any], *, strict: bool = True) -> Classifier:
        """Classifiers of the described classes, in the order given.

        A text with no known word is an error. Without `strict` it is a warning, and its class scores 0.
        """

    def add_classes(self: Model, descriptions: Mapping[Any, Any]) -> Model:
        """Keep classifiers of new classes in the model. One that was added before is replaced."""
        self._require_ready()
        added = parse_descriptions(descriptions, self.reads_names)
        if trained := [name for name in added if name in self._class_list.seen]:
            raise ZslError(
                f"The model was trained on images of {listed(trained)}. Give a new class a new name."
            )
        return self._predict_new(replace(self._class_list, new=self._class_list.new | added))

    def classifier(self, among: str = "new") -> CalibratedClassifier:
        """A classifier with `predict_proba`: of the "new" classes, the "seen" ones, or "all", seen first."""
        self._require_ready()
        names = self._class_list.chosen(among)
        self._follow_settings()
        held, calibration = self._class_list, self.calibration()
        terms = []
        if any(name in held.seen for name in names):
            columns = [held.seen.get(name) for name in names]
            terms.append(Term.of(self.seen_classifier_, columns, [calibration.seen_scale]))
        if self.new_classifier_ is not None and any(name in held.new_columns for name in names):
            columns = [held.new_columns.get(name) for name in names]
            terms.append(Term.of(self.new_classifier_, columns, [calibration.new_scale]))
        return CalibratedClassifier.of(names, terms, [calibration.offset * (n in held.new) for n in names])

    def predict(self, features: Any) -> np.ndarray:
        """Each image's best class, among all."""
        return self.classifier("all").predict(features)

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, classes) among all: those of `classes_`, and then those of `new_descriptions_`."""
        return self.classifier("all").predict_proba(features)

    def extract(self, images: Sequence[Any]) -> np.ndarray:
        """The features of image files or PIL images, by the extractor in `image_features`."""
        if self.image_features is None:
            raise ZslError("This model has no image_features, so it cannot read images. Give it features.")
        return self.image_features.extract(images)

    def explain(self, name: Any, features: Any = None, top: int = 5) -> Any:
        """What weighs most for the added class `name`, where the method can say."""
        raise ZslError(
            f"{type(self).__name__} offers no explanation. ZeroShotClassifier and ZeroShotClassifierCV do."
        )

    def calibration(self) -> Calibration:
        """Found on first use, by refitting without some of the seen classes and images, and then kept."""
        self._require_ready()
        if self.is_calibrated:
            return Calibration(1.0, 1.0, 0.0)
        settings = self._prediction_settings()
        if settings not in self._calibrations:
            scores = self.held_out_scores()
            self._calibrations[settings] = Calibration.fit(scores) if scores else self._guessed_calibration()
        return self._calibrations[settings]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `zsl.load` opens. It holds the calibration."""
        self._require_ready()
        if world_size() == 1:  # a refit would wait for the other processes, which may not be saving
            self.calibration()
        storage.save(self, path)

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        """Refuse settings that cannot work with such descriptions, before any long step."""
        parse_descriptions(descriptions, self.reads_names)

    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        """Refuse `new` descriptions that `add_classes` would refuse after a fit on the `seen` ones."""
        self.check({**seen, **new})

    def adjustment(self) -> SVMDT | None:
        """The QP layer that predictions go through."""
        return None

    def with_adjustment(self: Model, layer: SVMDT | None) -> Model:
        """A copy that predicts through another QP layer, or none. Nothing is refitted."""
        if layer is not None:
            raise ZslError(
                f"{type(self).__name__} predicts no kernel classifier, so SVM-DT cannot adjust it."
            )
        return copy(self)

    @property
    def classes_(self) -> np.ndarray:
        self._require_ready()
        return class_array(list(self._class_list.seen))

    @property
    def descriptions_(self) -> dict[Any, Parsed]:
        self._require_ready()
        trained = list(self.kept_.descriptions.values()) if self._class_list.seen else []
        return {name: trained[column] for name, column in self._class_list.seen.items()}

    @property
    def new_descriptions_(self) -> dict[Any, Parsed]:
        self._require_ready()
        return dict(self._class_list.new)

    @property
    def seen_classifier_(self) -> Classifier:
        """A method that has none of its own gets kernel SVMs, on first use."""
        self._require_fitted()
        if self._seen_classifier is None:
            self._seen_classifier = default_seen_classifier(self.kept_)
        return self._seen_classifier

    @property
    def n_features_in_(self) -> int:
        self._require_fitted()
        return self.kept_.centres.shape[1]

    @property
    def centre_rows_(self) -> np.ndarray:
        return self.kept_.rows

    @property
    def centre_classes_(self) -> np.ndarray:
        return self.kept_.labels

    def trials(self) -> list[Trial]:
        """Models like this one, each fitted without some classes and images. They are made once."""
        if not self._trials:
            self._trials.extend(run_trials(self.kept_, self.refit_on, self._features_of, self.random_state))
        return self._trials

    def held_out_scores(self) -> list[HeldOutScores]:
        """Each trial's scores of the images that it has not seen."""
        scores = (
            trial.scores(trial.model._predicting_like(self), self._features_of(trial.tested))
            for trial in self.trials()
        )
        return [each for each in scores if each is not None]

    def refit_on(self: Model, features: Any, labels: np.ndarray) -> Model:
        """The same method on part of the training data. One that tunes itself may keep its choice."""
        return clone(self).fit(features, labels, self.kept_.descriptions)

    def for_saving(self: Model) -> Model:
        self._follow_settings()
        saved = copy(self)
        if self.__sklearn_is_fitted__():
            saved._seen_classifier = self.seen_classifier_
            saved._saved_calibration = self._calibrations.get(self._prediction_settings())
        return saved

    def after_loading(self) -> None:
        self._added_with, self._trials = self._prediction_settings(), []
        found = self._saved_calibration
        self._calibrations = {} if found is None else {self._added_with: found}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kept_")

    def _keep(self: Model, kept: KeptImages, seen_classifier: Classifier | None = None) -> Model:
        """End a fit, and forget any earlier one."""
        self.kept_, self._seen_classifier, self.new_classifier_ = kept, seen_classifier, None
        self._class_list = ClassList({name: column for column, name in enumerate(kept.descriptions)})
        self.attribute_names_, self.image_names_ = [], {}
        # `with_adjustment`'s copies share these two, so that they all calibrate on one refit.
        self._calibrations: dict[str, Calibration] = {}
        self._trials: list[Trial] = []
        return self

    def _features_of(self, centres: np.ndarray) -> Any:
        """Features that this method takes for those centres."""
        return self.kept_.preparation.undone(self.kept_.centres[centres])

    def _prediction_settings(self) -> str:
        """Those that can change without a refit."""
        return repr(self.adjustment())

    def _predicting_like(self: Model, other: Any) -> Model:
        return self.with_adjustment(other.adjustment())

    def _predict_new(self: Model, held: ClassList) -> Model:
        self.new_classifier_ = self.predict_classifiers(held.new, strict=True)
        self._class_list = replace(held, new_columns={name: at for at, name in enumerate(held.new)})
        self._added_with = self._prediction_settings()
        return self

    def _follow_settings(self) -> None:
        stale = self.new_classifier_ is None or self._added_with != self._prediction_settings()
        if stale and self._class_list.new_columns:
            self._predict_new(self._class_list)

    def _guessed_calibration(self) -> Calibration:
        message = (
            "There are too few classes or images to hold any out, so the probabilities use default scales "
            "and are not calibrated. Train on three classes or more, with two images or more each."
        )
        warnings.warn(message, ZslWarning, stacklevel=4)
        own = self.predict_classifiers(self.kept_.descriptions, strict=False)
        return Calibration.guess(own.decision_function(self._features_of(np.arange(len(self.kept_.rows)))))

    def _require_ready(self) -> None:
        if not self.reads_names:
            self._require_fitted()

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("The model is not fitted: call fit(features, labels, descriptions) first.")
