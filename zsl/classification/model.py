"""What every classifier has on top of its method: new classes, examples, probabilities and saving."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from zsl import storage
from zsl.arrays import resolve_device
from zsl.classification.class_list import ClassList
from zsl.classification.classifier import Classifier, class_array
from zsl.classification.estimate import Estimate, estimate
from zsl.classification.examples.fitting import rule_without_fit
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.training_set import KeptImages, encode_labels
from zsl.classification.look_alikes import look_alikes, warn_of_look_alikes
from zsl.classification.method import Findings, Method
from zsl.classification.pipeline import CalibratedClassifier, Term
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.classification.unknown import StrangerTest, held_out_distances
from zsl.distributed import world_size
from zsl.errors import ZslError, listed
from zsl.features.images.base import ImageFeatures, Images, as_sequence

Model = TypeVar("Model", bound="ZeroShotEstimator")

# A subclass's `@stored` lists these beside its own.
ESTIMATOR_FIELDS = (
    *("image_features", "random_state", "kept_", "attribute_names_", "image_names_", "_class_list"),
    *("_seen_classifier", "new_classifier_", "_saved_findings", "_tells_strangers", "_held_out_distances"),
)


class ZeroShotEstimator(Method):
    """What every classifier of ours offers, whatever its method.

    Attributes:
        classes_: the seen classes. `classifier("all").classes_` has the added ones too.
        descriptions_, new_descriptions_: each seen, and each added, class's texts or vector.
        example_counts_: how many examples each class has had from `add_examples`.
        n_features_in_, feature_names_in_: the width of the features, and a data frame's columns.
    """

    image_features: ImageFeatures | None = None
    new_classifier_: Classifier | None = None
    attribute_names_: Sequence[str] = ()  # of vector descriptions, where the caller knows them
    image_names_: Mapping[int, str] | None = None  # by the row of `fit`'s features, likewise
    _class_list = ClassList()
    _added_with: str | None = None  # the prediction settings that `new_classifier_` was made under
    _saved_findings: Findings | None = None
    _tells_strangers = False
    _held_out_distances: Tensor | None = None

    def add_classes(self: Model, descriptions: Mapping[Any, Any] | Sequence[str]) -> Model:
        """Keep classifiers of new classes in the model. One that was added before gets the new text.

        It warns of a class that resembles a seen one.
        """
        self._require_ready()
        added = parse_descriptions(descriptions, self.reads_names)
        if trained := [name for name in added if name in self._class_list.seen]:
            raise ZslError(
                f"The model was trained on images of {listed(trained)}, so only `fit` takes a description "
                "of it. Give a new class a new name."
            )
        new = self._edited(self._class_list.with_descriptions(added), predict=True).new_classifier_
        if new is not None and self._class_list.seen:
            pairs = look_alikes(self, new, self._class_list.seen)
            warn_of_look_alikes({name: seen for name, seen in pairs.items() if name in added})
        return self

    def add_examples(self: Model, features: Any, labels: Any) -> Model:
        """Learn from labelled images of added, seen or wholly new classes, with no refit.

        An added class stays "new", and its description goes on counting, less as the examples come.
        """
        self._require_ready()
        images = self._example_rows(features)
        if len(images) == 0:
            raise ZslError("There are no examples to add. Give the features of one image or more.")
        names, codes = encode_labels([labels] if isinstance(labels, str) else labels, len(images))
        positions = images.positions(slice(None))[np.argsort(codes, kind="stable")]
        by_class = positions.split(np.bincount(codes).tolist())
        held = self._class_list.with_examples(names.tolist(), by_class)
        return self._edited(held, predict=self.reads_names and len(held.new) > len(self._class_list.new))

    def remove_classes(self: Model, names: Iterable[Any]) -> Model:
        """Take classes out of every choice. What a seen class has taught the model of texts stays."""
        self._require_ready()
        held = self._class_list.without([names] if isinstance(names, str) else names)
        if not held.names:
            raise ZslError("That would leave the model with no class. Add another first.")
        self._class_list = held
        return self

    def rename_class(self: Model, old: Any, new: Any) -> Model:
        """No answer changes but the name, except that a method that reads names reads an added one again."""
        self._require_ready()
        held = self._class_list.renamed(old, new)
        return self._edited(held, predict=self.reads_names and new in held.new)

    def classifier(self, among: str | Iterable[Any] = "new") -> CalibratedClassifier:
        """A classifier with `predict_proba` and `is_known`.

        It chooses among the "new" classes, the "seen" ones, "all" (the seen first), or a list of names.
        """
        self._require_ready()
        names = self._class_list.chosen(among)
        self._follow_settings()
        chosen = self._with_examples(names) if self._class_list.examples else self._without_examples(names)
        return replace(chosen, preparation=self._preparation(), stranger_test=self._stranger_test())

    def predict(self, features: Any) -> np.ndarray:
        """Each image's best class, among all."""
        held = self._class_list
        if held.new or held.examples or not held.seen:
            return self.classifier("all").predict(features)
        # Among seen classes alone, the calibration would change nothing.
        scores = self.seen_classifier_.decision_function(features)
        return self.classes_[scores[:, list(held.seen.values())].argmax(1)]

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, classes) among all: those of `classes_`, and then those of `new_descriptions_`."""
        return self.classifier("all").predict_proba(features)

    def extract(self, images: Images) -> np.ndarray:
        """The features of image files or PIL images, by the extractor in `image_features`."""
        if self.image_features is None:
            raise ZslError("This model has no image_features, so it cannot read images. Give it features.")
        return self.image_features.extract(as_sequence(images))

    def estimate(self) -> Estimate | None:
        """The accuracies to expect on new classes, with intervals. It is None with under 15 seen classes."""
        self._require_fitted()
        return estimate(self, len(self._class_list.new))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `zsl.load` opens. It holds the calibration."""
        self._require_ready()
        if world_size() == 1:  # a refit would wait for the other processes, which may not be saving
            self.calibrate()
        storage.save(self, path)

    def calibrate(self) -> None:
        """Do now all that takes a refit, so that nothing has to wait for one later."""
        if self.__sklearn_is_fitted__():
            self.calibration()
            if self._tells_strangers or self._class_list.examples:  # an older file is left as it is
                self.example_rule()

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
    def image_counts_(self) -> dict[Any, int]:
        return {name: int(self.kept_.counts[column]) for name, column in self._class_list.seen.items()}

    @property
    def example_counts_(self) -> dict[Any, int]:
        return {name: len(rows) for name, rows in self._class_list.examples.items()}

    @property
    def n_features_in_(self) -> int:
        self._require_fitted()
        return self.kept_.centres.shape[1]

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (columns := self._preparation().columns) is None:
            raise AttributeError("The model was not fitted on a data frame with named columns.")
        return np.array(columns, object)

    @property
    def centre_rows_(self) -> np.ndarray:
        return self.kept_.rows

    @property
    def centre_classes_(self) -> np.ndarray:
        return self.kept_.labels

    def trained_names(self) -> list[Any]:
        """The name of each class number in `centre_classes_`: today's, or the first if it was removed."""
        current = {column: name for name, column in self._class_list.seen.items()}
        return [current.get(column, name) for column, name in enumerate(self.kept_.descriptions)]

    def example_positions(self) -> list[Tensor]:
        """Each class's examples, as `Preparation.positions` gives them."""
        return list(self._class_list.examples.values())

    def for_saving(self: Model) -> Model:
        self._follow_settings()
        self._stranger_test()
        saved = copy(self)
        if self.__sklearn_is_fitted__():
            saved._seen_classifier, saved._saved_findings = self.seen_classifier_, self._found()
        return saved

    def after_loading(self) -> None:
        self._added_with, self._trials = self._prediction_settings(), []
        self._findings = {self._added_with: self._saved_findings or Findings()}

    def _keep(self: Model, kept: KeptImages, seen_classifier: Classifier | None = None) -> Model:
        earlier, is_fit = self._class_list, kept is not getattr(self, "kept_", None)  # else a copy's reset
        self._class_list = ClassList({name: column for column, name in enumerate(kept.descriptions)})
        self.new_classifier_, self.attribute_names_, self.image_names_ = None, [], {}
        self._tells_strangers, self._held_out_distances = True, None
        super()._keep(kept, seen_classifier)
        if is_fit:
            earlier.warn_of_dropped(self._class_list.seen)
        return self

    def _preparation(self) -> Preparation:
        return self.kept_.preparation if self.__sklearn_is_fitted__() else Preparation()

    def _edited(self: Model, held: ClassList, predict: bool) -> Model:
        held.warn_of_second_spellings(self._class_list)
        if predict:
            return self._predict_new(held)
        self._class_list = held
        return self

    def _predict_new(self: Model, held: ClassList) -> Model:
        described = {name: each for name, each in held.new.items() if self.reads_names or len(each)}
        self.new_classifier_ = self.predict_classifiers(described, strict=True)
        self._class_list = replace(held, new_columns={name: at for at, name in enumerate(described)})
        self._added_with = self._prediction_settings()
        return self

    def _follow_settings(self) -> None:
        stale = self.new_classifier_ is None or self._added_with != self._prediction_settings()
        if stale and self._class_list.new_columns:
            self._predict_new(self._class_list)

    def _without_examples(self, names: list[Any]) -> CalibratedClassifier:
        held, calibration, terms = self._class_list, self.calibration(), []
        if any(name in held.seen for name in names):
            terms.append(Term.of(self.seen_classifier_, map(held.seen.get, names), calibration.seen_scale))
        if self.new_classifier_ is not None and any(name in held.new for name in names):
            terms.append(
                Term.of(self.new_classifier_, map(held.new_columns.get, names), calibration.new_scale)
            )
        return CalibratedClassifier.of(names, terms, [calibration.offset * (n in held.new) for n in names])

    def _with_examples(self, names: list[Any]) -> CalibratedClassifier:
        held, fitted = self._class_list, self.__sklearn_is_fitted__()
        some = next(iter(held.examples.values()))
        rule = self.example_rule() if fitted else rule_without_fit(some, self._preparation())
        scored = [*held.seen, *held.new_columns]
        base = self._without_examples(scored) if scored else None
        everything = rule.classifier(held, base, self._preparation())
        column = {name: at for at, name in enumerate(held.names)}
        return CalibratedClassifier.of(names, [Term.of(everything, map(column.get, names), 1.0)], [0.0])

    def _stranger_test(self) -> StrangerTest | None:
        if not self._tells_strangers:
            return None
        kept, held = self.kept_, self._class_list
        if self._held_out_distances is None:
            self._held_out_distances = held_out_distances(
                kept.positions, kept.labels, kept.order(self.random_state)
            )
        remaining = np.flatnonzero(np.isin(kept.labels, list(held.seen.values())))
        references = [kept.positions if len(remaining) == len(kept.labels) else kept.positions[remaining]]
        references += [torch.cat(list(held.examples.values()))] if held.examples else []
        present = tuple(each for each in references if len(each))
        return StrangerTest(present, self._held_out_distances) if present else None

    def _example_rows(self, features: Any) -> FeatureRows:
        earlier = list(self._class_list.examples.values())
        like = self.kept_.centres if self.__sklearn_is_fitted__() else earlier[0] if earlier else None
        one = getattr(features, "ndim", 2) == 1
        images = FeatureRows(
            features[None] if one else features,
            resolve_device(self.device) if like is None else like.device,
            None if like is None else like.shape[1],
            self._preparation(),
        )
        images.warn_of_another_scale()
        return images

    def _require_ready(self) -> None:
        if not self.reads_names:
            self._require_fitted()
