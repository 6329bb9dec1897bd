"""What every classifier answers from its evidence."""

import os
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch

from zsl import storage
from zsl.classification.classifier import WeightedColumns
from zsl.classification.editing import EditableModel
from zsl.classification.estimate import Estimate, estimate
from zsl.classification.evidence import Posterior
from zsl.classification.inputs.feature_rows import BLOCK, as_features
from zsl.classification.inputs.held_images import NONE_OF_THESE
from zsl.classification.pipeline import CalibratedClassifier, Learned, learn, scores_at
from zsl.classification.text_only import TextOnlyOdds
from zsl.classification.unknown import DistanceTest, NameTest, OutOfDistributionTest
from zsl.distributed import world_size
from zsl.errors import DataError, SettingError

# A subclass's `@stored` lists these beside its own.
ESTIMATOR_FIELDS = (
    *("image_features", "random_state", "attribute_names_", "_class_list", "_images", "_learned"),
    *("kept_", "centre_rows_", "_seen_classifier", "new_classifier_", "_saved_validation"),
)


class ZeroShotEstimator(EditableModel):
    """What every classifier offers, whatever its method.

    A model is a function of its evidence: classes, labelled images and unlabelled ones. The order in which
    they came and copies of an image change nothing. Wherever `features` are asked for, a model with an
    extractor also takes paths and PIL images.
    An edit returns the model, and one that is refused changes nothing.

    Attributes:
        classes_: the seen classes, which are those of `fit`. `classifier("all")` has the added ones too.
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
            self.extract,
            self._pile_prior(),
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
        positions = positions[rows]
        # A model of names alone learns from these images, for this choice only.
        posterior = self._learn().posterior or learn(
            self._class_list.names, self._prior(), images.with_unlabelled(positions)
        )
        return rows[posterior.suggest(positions, scores_at(self._prior(), positions), n).cpu().numpy()]

    def label_errors(self, n: int = 10) -> pd.DataFrame:
        """The `n` labels most likely to be wrong, the likeliest first.

        Returns:
            A data frame of `row` (among the labelled images, in the order given), `image` (its file, where
            that is known), `label`, the `likelier` class, and that class's `probability`. Copies and removed
            images take no row, so find one among your own features `x` by `labelled_rows(x) == row`.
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
        method = self if self._method_places_new_classes() and not self.unlabelled_count_ else None
        return estimate(accuracy, method, len(self._text_only()))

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

    def _learn(self) -> Learned:
        self._update_method()
        if self._learned is None:
            images = self._images
            if images is None or not (images.labels or len(images.unlabelled)):
                self._learned, self._posterior = Learned(), None
            else:
                self._posterior = learn(self._class_list.names, self._prior(), images, self._posterior)
                decides = not self._fit_covers_the_evidence()
                self._learned = Learned(self._posterior, decides, self._test(), self._text_only_odds(decides))
        return self._learned

    def _current_posterior(self) -> Posterior:
        return self._learn().posterior or learn(self._class_list.names, self._prior(), self._held)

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

    def _pile_prior(self) -> WeightedColumns:
        """What `_prior` is once there are unlabelled images."""
        return self._prior()

    @torch.no_grad()
    def _text_only_odds(self, decides: bool) -> TextOnlyOdds | None:
        held, text_only, posterior = self._class_list, set(self._text_only()), self._posterior
        if not (self._has_fit and text_only) or self.unlabelled_count_:
            return None
        positions = self._held.positions
        masks = [[name in side for name in held.names] for side in (held.fit_columns, text_only)]
        odds = TextOnlyOdds(*(torch.tensor(mask, device=positions.device) for mask in masks))
        if not decides or posterior is None or (scorer := posterior.scorer) is None:
            return odds
        prior, method = self._prior(), self._method_scores()
        logits = [
            odds(scorer, rows, posterior.logits(rows, scores_at(prior, rows)), scores_at(method, rows))
            for rows in positions.split(BLOCK)
        ]
        return odds.corrected(scorer, positions, torch.cat(logits))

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

    def _require_classes(self) -> None:
        self._require_ready()
        self._class_list.chosen("all")


def _check_count(n: Any) -> None:
    if not isinstance(n, Integral) or n < 0:
        raise SettingError(f"n must be a whole number from 0, not {n!r}.")
