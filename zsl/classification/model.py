"""What every classifier has on top of its method: evidence that can be edited, and the answers from it."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zsl import storage
from zsl.arrays import resolve_device
from zsl.classification.class_list import ClassList
from zsl.classification.classifier import WeightedColumns, class_array
from zsl.classification.estimate import Estimate, estimate
from zsl.classification.evidence import Posterior
from zsl.classification.inputs.feature_rows import FeatureRows, as_features
from zsl.classification.inputs.held_images import NONE_OF_THESE, HeldImages, named_columns
from zsl.classification.inputs.image_files import located
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.training_set import distinct_images, encode_labels
from zsl.classification.look_alikes import warn_of_look_alikes
from zsl.classification.method import Method, ValidationResults
from zsl.classification.pipeline import CalibratedClassifier, Learned, learn, scores_at
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.classification.unknown import DistanceTest, NameTest, OutOfDistributionTest
from zsl.distributed import world_size
from zsl.errors import DataError, DataWarning, SettingError, UnsupportedError, listed
from zsl.features.images.base import ImageFeatures, Images, as_sequence

Model = TypeVar("Model", bound="ZeroShotEstimator")
Files: TypeAlias = Sequence[str | os.PathLike[str] | None] | None

# A subclass's `@stored` lists these beside its own.
ESTIMATOR_FIELDS = (
    *("image_features", "random_state", "attribute_names_", "_class_list", "_images", "_learned"),
    *("kept_", "centre_rows_", "_seen_classifier", "new_classifier_", "_saved_validation"),
)


class ZeroShotEstimator(Method):
    """What every classifier offers, whatever its method.

    A model is a function of its evidence: classes, labelled images and unlabelled ones. The order in which
    they came and copies of an image change nothing. Wherever `features` are asked for, a model with an
    extractor also takes paths and PIL images. An edit returns the model, and one that is refused changes nothing.

    Attributes:
        classes_: the seen classes, which are those of `fit`. `classifier("all").classes_` has the added ones too.
        descriptions_: each seen class's texts or vector.
        new_descriptions_: each added class's.
        image_counts_: the number of labelled images of each class that has any, however they came.
        example_counts_: the number of those that came through `add_examples`.
        unlabelled_count_: the number of images from `add_unlabelled`.
        labels_: each labelled image's label, in the order in which the images came.
        labelled_files_: each one's path or, where that is not found, its name; or None.
        n_features_in_: the width of the features.
        feature_names_in_: the columns of the data frame that they came in.
    """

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

    def fit(
        self: Model,
        features: Any,
        labels: Any,
        descriptions: Mapping[Any, Any] | None = None,
        *,
        files: Files = None,
    ) -> Model:
        """Start afresh from labelled images, whose classes become the seen ones.

        Args:
            features: one row an image. A memory map is streamed.
            labels: one an image. Of an image's copies, the last one's label counts.
            descriptions: a text, texts or a vector for each label. Those of other classes are ignored. A
                method that reads names needs none.
            files: the path of each row's image, for `explain` and `label_errors`.
        """
        fitted = copy(self)
        fitted._drop_fit()
        fitted._class_list, fitted._images, fitted.attribute_names_ = ClassList(), None, []
        features, files = as_features(features, fitted.extract, files)
        given = FeatureRows(features, resolve_device(self.device))
        names = fitted._spelt_labels(labels, len(given))
        rows, names = distinct_images(given, names)
        fitted._start(given, rows, names, descriptions)
        fitted._images = replace(fitted._held, files=[files[row] for row in fitted._held.rows])
        fitted._learned = fitted._posterior = fitted._added_with = None
        self._warn_of_dropped(fitted)
        return self._become(fitted)

    def add_classes(self: Model, descriptions: Mapping[Any, Any] | Sequence[str]) -> Model:
        """Add classes by their descriptions, or by names where the method reads them.

        A class that was added before gets the new description. It warns of one that resembles a seen class.
        """
        self._require_ready()
        added = parse_descriptions(descriptions, self.reads_names)
        if not self.reads_names and (trained := [name for name in added if name in self._class_list.seen]):
            raise DataError(
                f"The model was trained on images of {listed(trained)}, so only `fit` takes a description "
                "of it. Give a new class a new name."
            )
        self._edit(self._class_list.with_descriptions(added), self._images)
        self._warn_of_added([name for name in self._text_only() if name in added])
        return self

    def add_examples(self: Model, features: Any, labels: Any, *, files: Files = None) -> Model:
        """Learn from more labelled images, of added, seen or wholly new classes.

        An image that the model holds gets the new label. The label `zsl.NONE_OF_THESE` says that an image is
        of no class. An added class stays "new". `files` is as for `fit`.
        """
        images, positions, files = self._read_images(features, files)
        if not len(positions):
            raise DataError("There are no examples to add. Give one image or more.")
        names = self._spelt_labels([labels] if isinstance(labels, str) else labels, len(positions))
        images = images.with_labels(positions, names, files)
        if self._images is not None and images.labels == self._images.labels:
            self._images = images
            return self
        return self._edit(self._class_list, images)

    def add_unlabelled(self: Model, features: Any) -> Model:
        """Learn from images with no labels. The classes need not be equally common there, nor all present."""
        images, positions, _ = self._read_images(features)
        if len(positions) and (images := images.with_unlabelled(positions)) is not self._images:
            self._edit(self._class_list, images)
        return self

    def remove_examples(self: Model, features: Any) -> Model:
        """Take back these images' labels, whether they came through `fit` or `add_examples`.

        Nothing of such an image stays in the model, unless `add_unlabelled` was given it too.
        """
        images, positions, _ = self._read_images(features)
        places = images.find(positions)
        if missing := int((places < 0).sum()):
            message = f"The model holds no label for {missing:,} of these {len(places):,} images."
            warnings.warn(message, DataWarning, stacklevel=2)
        return self._edit(self._class_list, images.without_labels(places)) if (places >= 0).any() else self

    def remove_unlabelled(self: Model, features: Any = None) -> Model:
        """Take back these images of `add_unlabelled`, or by default all of them."""
        if (images := self._images) is None:
            return self
        positions = images.unlabelled if features is None else self._read_images(features)[1]
        return self._edit(self._class_list, images.without_unlabelled(positions))

    def remove_classes(self: Model, names: Iterable[Any]) -> Model:
        """Take out classes with their labelled images, and fit again whatever had learned from them."""
        self._require_ready()
        gone, images = set(self._class_list.find([names] if isinstance(names, str) else names)), self._images
        if len(gone) == len(self._class_list.names):
            raise DataError("That would leave the model with no class. Add another first.")
        if images is not None:
            images = images.without_labels(np.flatnonzero([label in gone for label in images.labels]))
        return self._edit(self._class_list.without(gone), images)

    def rename_class(self: Model, old: Any, new: Any) -> Model:
        """Change a name and no answer, except that a method that reads names reads an added one again."""
        self._require_ready()
        (old,), images = self._class_list.find([old]), self._images
        if images is not None:
            images = replace(images, labels=[new if label == old else label for label in images.labels])
        held = self._class_list.renamed(old, new)
        if self.reads_names and new in held.new:
            return self._edit(replace(held, new_columns={}), images)
        held.warn_of_second_spellings(self._class_list)
        self._class_list, self._images = held, images
        return self

    def classifier(self, among: str | Iterable[Any] = "new") -> CalibratedClassifier:
        """A classifier with `predict_proba` and `is_known`.

        It chooses among the "new" classes, the "seen" ones, "all" (the seen first), or a list of names.
        """
        self._require_ready()
        chosen, names = self._class_list.chosen(among), self._class_list.names
        learned, prior, column = self._learn(), self._prior(), {name: at for at, name in enumerate(names)}
        return CalibratedClassifier(
            names,
            torch.tensor([column[name] for name in chosen], device=prior.device),
            self._method_scores() if self._has_fit else prior,
            prior,
            self._images,
            learned,
            self._anchors(),
            self.extract,
        )

    def predict(self, features: Any) -> np.ndarray:
        """Each image's best class, among all."""
        held = self._class_list
        if held.new or not self._fit_covers_the_evidence():
            return self.classifier("all").predict(features)
        # Among seen classes alone the calibration would change nothing, and it takes refits.
        scores = self.seen_classifier_.decision_function(as_features(features, self.extract)[0])
        return self.classes_[scores[:, [held.fit_columns[name] for name in held.seen]].argmax(1)]

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, classes) among all: those of `classes_`, and then those of `new_descriptions_`."""
        return self.classifier("all").predict_proba(features)

    @torch.no_grad()
    def suggest(self, features: Any, n: int = 10) -> np.ndarray:
        """Row numbers of up to `n` of these images, the most worth labelling first. None has a label yet."""
        _check_count(n)
        self._require_classes()
        images, positions, _ = self._read_images(features)
        rows = np.flatnonzero(images.find(positions) < 0)
        if not len(rows) or not n:
            return rows[:0]
        posterior, positions = self._current_posterior(images), positions[rows]
        return rows[posterior.suggest(positions, scores_at(self._prior(), positions), n).cpu().numpy()]

    def label_errors(self, n: int = 10) -> pd.DataFrame:
        """The `n` labels most likely to be wrong, the likeliest first.

        Returns:
            A data frame of `row` (among the labelled images, in the order given), `image` (its file, where
            that is known), `label`, the `likelier` class, and that class's `probability`.
        """
        _check_count(n)
        self._require_ready()
        names, images = self._class_list.names, self._images
        if images is None or not images.counts or len(names) < 2:
            return pd.DataFrame(columns=["row", "image", "label", "likelier", "probability"])
        rows, likelier, probabilities = (
            each[:n].tolist() for each in self._current_posterior().label_errors()
        )
        return pd.DataFrame(
            {
                "row": rows,
                "image": self.locate([images.files[row] for row in rows]),
                "label": [images.labels[row] for row in rows],
                "likelier": [names[at] for at in likelier],
                "probability": probabilities,
            }
        )

    def labelled_rows(self, features: Any) -> np.ndarray:
        """Each image's row among the labelled ones, as in `label_errors`, or −1 if it has no label."""
        images, positions, _ = self._read_images(features)
        return images.find(positions)

    def labels_of(self, features: Any) -> list[Any]:
        """The label that the model holds for each image, or None."""
        return [None if row < 0 else self._held.labels[row] for row in self.labelled_rows(features)]

    def leave_one_out(self, features: Any) -> np.ndarray:
        """(n, classes) among all: the probabilities of labelled images, each as if it had no label."""
        rows = self.labelled_rows(features)
        if (rows < 0).any():
            raise DataError(f"Row {rows.argmin()} (from 0) has no label. Use predict_proba for it.")
        if not len(rows):
            return np.zeros((0, len(self._class_list.names)))
        return self._current_posterior().held_out[rows].double().softmax(1).cpu().numpy()

    def estimate(self) -> Estimate | None:
        """The accuracies to expect, with intervals. It is None until two classes have labelled images."""
        self._require_ready()
        if len(self.image_counts_) < 2 or (accuracy := self._current_posterior().accuracy()) is None:
            return None
        return estimate(accuracy, self if self._can_fit else None, len(self._text_only()))

    def extract(self, images: Images) -> np.ndarray:
        """The features of image files or PIL images, by the extractor in `image_features`."""
        if self.image_features is None:
            raise UnsupportedError(
                "This model has no image_features, so it cannot read images. Give it features."
            )
        return self.image_features.extract(as_sequence(images))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `zsl.load` opens. It names no folder, and holds nothing that was removed."""
        self._require_ready()
        self._forget_removed()
        if world_size() == 1:  # a refit would wait for the other processes, which may not be saving
            self.calibrate()
        storage.save(self, path)

    def calibrate(self) -> None:
        """Do now all the learning that edits have put off, so that no answer has to wait for it."""
        if self._class_list.names:
            self.classifier("all")

    def locate(
        self, files: Iterable[str | None], folder: str | os.PathLike[str] | None = None
    ) -> list[str | None]:
        """Where remembered files are now: near `folder`, the model's file or the working folder."""
        near = [Path(each).absolute() for each in (folder, self._folder, ".") if each is not None]
        return located(files, near)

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

    # Storage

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

    # Keeping the method in step with the evidence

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
        self._forget_removed()
        self._update_method()

    def _forget_removed(self) -> None:
        """Fit the method again if it holds a class or a label that the model has lost."""
        kept, held, images = self.kept_, self._class_list, self._held
        places = np.flatnonzero(np.isin(self.centre_rows_, images.rows[~images.is_example]))
        if len(places) < len(kept.labels):
            if len(held.seen) < 2:
                raise DataError(
                    f"That would leave training images of only {len(held.seen)} seen classes, and this method "
                    "needs two. Fit a model on other images instead."
                )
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
        vars(self).update(vars(refitted._predicting_like(self)) | settings)

    def _drop_fit(self) -> None:
        vars(self).pop("kept_", None)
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

    # From the evidence to the pipeline

    def _learn(self) -> Learned:
        self._update_method()
        if self._learned is None:
            images = self._images
            if images is None or not (images.labels or len(images.unlabelled)):
                self._learned, self._posterior = Learned(), None
            else:
                self._posterior = learn(self._class_list.names, self._prior(), images, self._posterior)
                self._learned = Learned(self._posterior, not self._fit_covers_the_evidence(), self._test())
        return self._learned

    def _current_posterior(self, images: HeldImages | None = None) -> Posterior:
        """`images` stand in where the model holds none."""
        return self._learn().posterior or learn(self._class_list.names, self._prior(), images or self._held)

    def _fit_covers_the_evidence(self) -> bool:
        """Whether the method has learned from all the images, as in the papers' protocols."""
        images = self._images
        return (
            self._has_fit and images is not None and not (images.is_example.any() or len(images.unlabelled))
        )

    def _method_scores(self) -> WeightedColumns:
        held, calibration = self._class_list, self.calibration()
        seen = self.seen_classifier_, held.fit_columns, calibration.seen_scale, 0.0
        new = self.new_classifier_, held.new_columns, calibration.new_scale, calibration.offset
        sides = [seen] if self.new_classifier_ is None else [new, seen]
        return WeightedColumns.of(held.names, sides, self._held.preparation, self._held.positions.device)

    def _prior(self) -> WeightedColumns:
        """What the descriptions alone say. The seen classes' are left out: the method was fitted on them."""
        held, sides = self._class_list, []
        if self.new_classifier_ is not None:
            sides.append((self.new_classifier_, held.new_columns, self.calibration().new_scale, 0.0))
        return WeightedColumns.of(held.names, sides, self._held.preparation, self._held.positions.device)

    def _anchors(self) -> Tensor | None:
        held, text_only = self._class_list, set(self._text_only())
        if not (self._has_fit and text_only) or self.unlabelled_count_:
            return None
        masks = [[name in side for name in held.names] for side in (held.fit_columns, text_only)]
        return torch.tensor(masks, device=self._held.positions.device)

    def _test(self) -> OutOfDistributionTest:
        images, distances = self._held, None
        of_a_class = np.array([label != NONE_OF_THESE for label in images.labels], bool)
        positions = images.positions if of_a_class.all() else images.positions[of_a_class]
        if self._text_only() and len(images.counts) >= 2 and not len(images.unlabelled):
            codes = pd.factorize(np.array(images.labels, object)[of_a_class])[0]
            distances = DistanceTest.fit(positions, codes, self.random_state)
        rejected = None if of_a_class.all() else images.positions[~of_a_class]
        return OutOfDistributionTest(distances, self._name_test(), rejected)

    def _name_test(self) -> NameTest | None:
        return None

    def _text_only(self) -> list[Any]:
        """The classes that have no labelled image."""
        return [name for name in self._class_list.new if not (self._images and name in self._images.counts)]

    # Reading arguments

    @property
    def _held(self) -> HeldImages:
        assert self._images is not None
        return self._images

    @property
    def _can_fit(self) -> bool:
        return self._has_fit

    def _read_images(self, features: Any, files: Files = None) -> tuple[HeldImages, Tensor, list[str | None]]:
        """The images that the model holds, which may be none; these ones' positions; and their files."""
        self._require_ready()
        features, paths = as_features(features, self.extract, files)
        if getattr(features, "ndim", 2) == 1:
            features, paths = (
                np.asarray(features.cpu() if isinstance(features, Tensor) else features)[None],
                paths[:1],
            )
        images = self._images or self._no_images(features)
        if not len(paths):
            return images, images.positions[:0], []
        rows = FeatureRows(features, images.positions.device, images.width, images.preparation)
        rows.warn_of_another_scale()
        return images, rows.all_positions(), paths

    def _no_images(self, features: Any) -> HeldImages:
        """An empty set of images like these, for a method that needs no fit."""
        raise NotImplementedError

    def _spelt_labels(self, labels: Any, count: int) -> list[Any]:
        classes, codes = encode_labels(labels, count)
        spelt = self._class_list.spellings(classes.tolist())
        return [spelt[code] for code in codes.tolist()]

    def _warn_of_added(self, names: list[Any]) -> None:
        if names and self._class_list.seen and self._can_fit:
            self._update_method()
            held = self._class_list
            new = {name: held.new_columns[name] for name in names}
            warn_of_look_alikes(self, self.new_classifier_, new, held.fit_columns)

    def _warn_of_dropped(self, fitted: "ZeroShotEstimator") -> None:
        """Warn of what this model holds that `fitted` was not given."""
        added, trained = list(self._class_list.new), fitted._class_list
        lost = [
            name
            for name, spelt in zip(added, trained.spellings(added), strict=True)
            if spelt not in trained.seen
        ]
        dropped = [
            *([f"the added classes {listed(lost)}"] if lost else []),
            *([f"the examples of {listed(self.example_counts_)}"] if self.example_counts_ else []),
            *([f"{self.unlabelled_count_:,} unlabelled images"] if self.unlabelled_count_ else []),
        ]
        if dropped:
            message = (
                f"A fit starts afresh, and has dropped {' and '.join(dropped)}. Add again what it lacks."
            )
            warnings.warn(message, DataWarning, stacklevel=3)

    def _require_ready(self) -> None:
        self._require_fitted()

    def _require_classes(self) -> None:
        self._require_ready()
        self._class_list.chosen("all")


def _check_count(n: Any) -> None:
    if not isinstance(n, Integral) or n < 0:
        raise SettingError(f"n must be a whole number from 0, not {n!r}.")
