"""The evidence that a model holds, and how its method is kept in step with it."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from zsl.classification.class_list import ClassList
from zsl.classification.classifier import class_array
from zsl.classification.evidence import Posterior
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.held_images import NONE_OF_THESE, HeldImages, named_columns
from zsl.classification.inputs.image_files import located
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.method import Method, ValidationResults
from zsl.classification.pipeline import Learned
from zsl.classification.text.descriptions import Parsed
from zsl.errors import DataError, DataWarning
from zsl.features.images.base import ImageFeatures

Model = TypeVar("Model", bound="ModelState")


class ModelState(Method):
    """Classes and images, which are immutable, and what was fitted to them, which an edit may drop."""

    image_features: ImageFeatures | None = None
    new_classifier_: Any = None
    attribute_names_: Sequence[str] = ()  # of vector descriptions, where the caller knows them
    centre_rows_: np.ndarray  # each of the method's centres, as a row of `fit`'s features
    _class_list = ClassList()
    _images: HeldImages | None = None
    _learned: Learned | None = None
    _posterior: Posterior | None = None  # the latest, which may be from before an edit
    _added_with: str | None = None  # the prediction settings that `new_classifier_` was made under
    _saved_validation: ValidationResults | None = None
    _folder: Path | None = None  # of the file that the model was opened from

    @property
    def classes_(self) -> np.ndarray:
        return class_array(list(self.descriptions_))

    @property
    def descriptions_(self) -> dict[Any, Parsed]:
        self._require_ready()
        return dict(self._class_list.seen)

    @property
    def new_descriptions_(self) -> dict[Any, Parsed]:
        self._require_ready()
        return dict(self._class_list.new)

    @property
    def image_counts_(self) -> dict[Any, int]:
        counts = Counter(self._images.counts if self._images else {})
        if self._has_fit and not self.reads_names:  # of very many training images, it holds only the centres
            others = self.kept_.counts - np.bincount(self.kept_.labels)
            counts.update({name: int(others[at]) for name, at in self._class_list.fit_columns.items()})
        return {name: counts[name] for name in self._class_list.names if counts[name]}

    @property
    def example_counts_(self) -> dict[Any, int]:
        images = self._images
        counts = Counter([images.labels[at] for at in np.flatnonzero(images.is_example)] if images else ())
        return {name: counts[name] for name in self._class_list.names if counts[name]}

    @property
    def unlabelled_count_(self) -> int:
        return len(self._images.unlabelled) if self._images else 0

    @property
    def labels_(self) -> list[Any]:
        return list(self._images.labels) if self._images else []

    @property
    def labelled_files_(self) -> list[str | None]:
        return self.locate(self._images.files if self._images else [])

    @property
    def n_features_in_(self) -> int:
        if self._images is None:
            self._require_fitted()
        return self._held.width

    @property
    def feature_columns_(self) -> list[str] | None:
        return self._images.preparation.columns if self._images else None

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.feature_columns_ is None:
            raise AttributeError("The model was not fitted on a data frame with named columns.")
        return np.array(self.feature_columns_, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_fit or bool(self._class_list.names)

    def locate(
        self, files: Iterable[str | None], folder: str | os.PathLike[str] | None = None
    ) -> list[str | None]:
        """Where remembered files are now: near `folder`, the model's file or the working folder."""
        near = [Path(each).absolute() for each in (folder, self._folder, ".") if each is not None]
        return located(files, near)

    def for_saving(self: Model) -> Model:
        self._forget_removed()
        self._update_method()
        saved = copy(self)
        if self._has_fit:
            saved._seen_classifier, saved._saved_validation = self.seen_classifier_, self._validation()
        return saved

    def after_loading(self) -> None:
        self._added_with, self._trials = self._prediction_settings(), []
        self._validations = {self._added_with: self._saved_validation or ValidationResults()}

    def opened_from(self, path: Path) -> None:
        self._folder = path.absolute().parent

    def _start(self, given: FeatureRows, rows: np.ndarray, labels: list[Any], descriptions: Any) -> None:
        """Fit the method on the distinct images `rows`, and hold those that it keeps."""
        of_a_class = np.array([label != NONE_OF_THESE for label in labels], bool)
        trained = class_array([label for label in labels if label != NONE_OF_THESE])
        self._fit_method(given.selected(rows[of_a_class]), trained, descriptions)
        kept = self.kept_
        self.centre_rows_ = rows[of_a_class][kept.rows]
        columns = {name: at for at, name in enumerate(kept.descriptions)}
        self._class_list = ClassList(dict(kept.descriptions), fit_columns=columns)
        places, positions = np.flatnonzero(of_a_class)[kept.rows], kept.positions
        given.preparation = kept.preparation
        if not of_a_class.all():
            places = np.sort(np.append(places, np.flatnonzero(~of_a_class)))
            positions = given.positions(rows[places])
        self._hold(kept.preparation, positions, [labels[at] for at in places], rows[places])

    def _hold(self, preparation: Preparation, positions: Tensor, labels: list[Any], rows: np.ndarray) -> None:
        none = positions.new_zeros(0, positions.shape[1])
        files: list[str | None] = [None] * len(rows)
        self._images = HeldImages(
            preparation, positions, labels, files, rows, np.zeros(len(rows), bool), none
        )

    def _edit(self: Model, classes: ClassList, images: HeldImages | None) -> Model:
        edited = copy(self)
        edited._class_list = classes if images is None else classes.matching(images)
        edited._images, edited._learned = images, None
        edited._follow_edit(self)
        edited._class_list.warn_of_second_spellings(self._class_list)
        return self._become(edited)

    def _become(self: Model, other: Model) -> Model:
        self.__dict__ = other.__dict__
        return self

    def _follow_edit(self: Model, earlier: Model) -> None:
        """Do at once the steps that may refuse an edit."""
        count = len(self._class_list.seen)
        if count < 2 and len(self._still_labelled()) < len(earlier._still_labelled()):
            raise DataError(
                f"That would leave training images of only {count} seen classes, and this method needs two. "
                "Fit a model on other images instead."
            )
        self._forget_removed()
        self._update_method()

    def _still_labelled(self) -> np.ndarray:
        """The places, among the images that the method was fitted on, of those that keep their label."""
        return np.flatnonzero(np.isin(self.centre_rows_, self._held.rows[~self._held.is_example]))

    def _forget_removed(self) -> None:
        """Fit the method again if it holds a class or a label that the model has lost."""
        kept, held, images, places = self.kept_, self._class_list, self._held, self._still_labelled()
        if len(places) < len(kept.labels) and len(held.seen) < 2:  # only a file of format 1 or 2 can be so
            message = "This model still holds its removed classes, as it cannot be fitted on under two."
            warnings.warn(f"{message} Fit a new one before you hand it over.", DataWarning, stacklevel=2)
        elif len(places) < len(kept.labels):
            name_of = {at: name for name, at in held.fit_columns.items()}
            labels = class_array([name_of[at] for at in kept.labels[places].tolist()])
            features = named_columns(self.features_of(places), kept.preparation)
            self._take_fit(self.refit_on(features, labels, held.seen))
            self.centre_rows_ = self.centre_rows_[places][self.kept_.rows]
            columns = {name: at for at, name in enumerate(self.kept_.descriptions)}
            self._class_list = replace(held, read_as={}, fit_columns=columns)
            self._images = images.prepared_by(self.kept_.preparation)
            self.new_classifier_ = self._learned = self._posterior = None
        self._forget_removed_descriptions()

    def _forget_removed_descriptions(self) -> None:
        new = self.new_classifier_
        if new is not None and len(new.classes_) != len(self._class_list.new_columns):
            self.new_classifier_ = None

    def _take_fit(self: Model, refitted: Model) -> None:
        """Take over what a refit has fitted, and keep the settings."""
        settings = self.get_params(deep=False)
        self.__dict__.update(vars(refitted._predicting_like(self)) | settings)

    def _drop_fit(self) -> None:
        self.__dict__.pop("kept_", None)
        self._seen_classifier = self.new_classifier_ = self._saved_validation = None
        self._trials, self._validations = [], {}

    def _update_method(self) -> None:
        """Predict the added classes' classifiers, unless those at hand are up to date."""
        held, settings = self._class_list, self._prediction_settings()
        described = self._to_predict()
        if self._added_with != settings:
            self.new_classifier_ = self._learned = None
        if self.new_classifier_ is None or not set(described) <= set(held.new_columns):
            self.new_classifier_ = self.predict_classifiers(described, strict=True) if described else None
            self._class_list = replace(held, new_columns={name: at for at, name in enumerate(described)})
        self._added_with = settings

    def _to_predict(self) -> dict[Any, Parsed]:
        return {name: each for name, each in self._class_list.new.items() if self.reads_names or len(each)}

    def _text_only(self) -> list[Any]:
        """The classes that have no labelled image."""
        return [name for name in self._class_list.new if not (self._images and name in self._images.counts)]

    @property
    def _held(self) -> HeldImages:
        assert self._images is not None
        return self._images

    @property
    def _can_fit(self) -> bool:
        return self._has_fit

    def _method_places_new_classes(self) -> bool:
        """Whether classes with no labelled image get their classifiers from the method's fit."""
        return self._can_fit

    def _require_ready(self) -> None:
        self._require_fitted()
