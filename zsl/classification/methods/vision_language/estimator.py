"""The estimator that starts as SigLIP, and learns from the images what SigLIP misses."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from zsl.arrays import resolve_device
from zsl.classification.class_list import ClassList
from zsl.classification.classifier import WeightedColumns, class_array
from zsl.classification.explanation.attribution import Explanation
from zsl.classification.explanation.likeness import explain_by_likeness
from zsl.classification.holdout import quietly
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.held_images import NONE_OF_THESE
from zsl.classification.inputs.preparation import warn_of_drowned_features
from zsl.classification.inputs.training_set import TrainingSet, encode_labels
from zsl.classification.methods.vision_language.experts import Experts, VisionLanguageScores, expert_names
from zsl.classification.methods.vision_language.image_space import block_widths, fit_image_space, unit_blocks
from zsl.classification.methods.vision_language.prompts import (
    spoken_names,
    warn_of_unreadable,
)
from zsl.classification.methods.vision_language.towers import TwoTowerEstimator
from zsl.classification.methods.vision_language.transfer import (
    ClassTexts,
    MeanTransfer,
    fit_reader,
    read_words,
)
from zsl.classification.methods.vision_language.weights import (
    DISTRUSTED,
    Sample,
    caution,
    learn_weights,
    name_trust,
)
from zsl.classification.model import ESTIMATOR_FIELDS
from zsl.classification.text.descriptions import parse_descriptions, seen_descriptions
from zsl.errors import DataError, DataWarning, SettingError, UnsupportedError, ZslError, listed
from zsl.features import SigLIP
from zsl.features.images.base import ImageFeatures
from zsl.features.locations import portable
from zsl.features.text.base import Texts
from zsl.storage import stored

_FITTED = "_name_trust", "_weights", "_space", "_units", "_articles", "_transfer"


@stored(
    "vision_language_classifier",
    "model",
    "prompt",
    "subject",
    "tower_",
    "_embeddings",
    *_FITTED,
    *ESTIMATOR_FIELDS,
)
class VisionLanguageClassifier(TwoTowerEstimator):
    """Classifies by name as SigLIP does, and learns from labelled and unlabelled images how to do better.

    It needs no `fit` and no descriptions, and `fit` and `add_examples` teach it the same. Where some classes
    have labelled images and others none, it also learns a transfer from a class's texts to its mean image.

    The first columns of the features must be `model`'s image embedding. Any others are further features.

    Args:
        model: a checkpoint of the SigLIP or CLIP kind, by its name on the Hugging Face hub or as a folder.
            The default is a download of 813 MB. With None, or with features that are narrower than its
            embedding, no text is read: the features may be of any origin, and the images alone decide.
        prompt: what the images are, with `{}` for a class's name, such as "a satellite photo of {}".
        subject: without a prompt, what the classes are a type of, such as "bird". "auto" finds it out from
            their names, and None names none.
        image_features: what `extract` uses. By default `model`'s image embedding, and then DINOv2-small.
        device: "auto" takes a GPU when there is one.
        random_state: seeds the choice of held-out classes and images.

    Attributes:
        subject_: the subject in use, or None.
        name_trust_: from 0 to 1, how well `model` knows the labelled classes by their names.
        weights_: each expert's weight, for "seen" classes and for "new" ones.
        tower_: the text half of `model`, pinned to its files.

    Example:
        >>> model = VisionLanguageClassifier().add_classes(["blue jay", "raven"])  # doctest: +SKIP
        >>> model.predict(["garden.jpg"])  # doctest: +SKIP
        array(['blue jay'], dtype='<U8')

    References:
        Zhai et al., Sigmoid Loss for Language Image Pre-Training, https://arxiv.org/abs/2303.15343
    """

    reads_names = True
    is_calibrated = True

    def __init__(
        self,
        model: str | None = SigLIP.model,
        *,
        prompt: str | None = None,
        subject: str | None = "auto",
        image_features: ImageFeatures | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.prompt = prompt
        self.subject = subject
        self.image_features = image_features
        self.device = device
        self.random_state = random_state

    @torch.no_grad()
    def predict_classifiers(self, descriptions: Any, *, strict: bool = True) -> VisionLanguageScores:
        """Classifiers of a list of names, or of `{name: description}`, in the order given."""
        described = self._texts_of(descriptions)
        if not self._reads_text:
            raise UnsupportedError(
                "This model reads no text, so a class needs labelled images. Use add_examples."
            )
        if not self._can_fit:
            texts = self._embed(spoken_names(described), described).plain
            return VisionLanguageScores(class_array(list(described)), texts, texts.new_zeros(len(texts)))
        self._require_fitted()
        read = self._read(described)
        experts = Experts.of(self._space, read.views, self._transfer(read), self._units)
        scores = experts.classifier(class_array(list(described)), self._weights[1], self.kept_.preparation)
        bare = scores.biases.new_tensor([not texts for texts in described.values()])
        return replace(scores, biases=scores.biases - bare * caution(self._name_trust))

    def explain(self, name: Any, features: Any = None, top: int = 5, images: Any = None) -> Explanation:
        """The classes and labelled images that the added class `name`, or the images `features`, resemble."""
        return explain_by_likeness(self, name, features, top, images)

    @property
    def name_trust_(self) -> float:
        self._require_fitted()
        return self._name_trust

    @property
    def weights_(self) -> dict[str, dict[str, float]]:
        self._require_fitted()
        names = expert_names(len(self._units))
        rows = (dict(zip(names, row, strict=True)) for row in self._weights[:, :-1].tolist())
        return dict(zip(("seen", "new"), rows, strict=True))

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        if not (self.subject is None or isinstance(self.subject, str)):
            raise SettingError(
                f"subject must be 'auto', a word such as 'bird', or None, not {self.subject!r}."
            )
        if self.prompt is not None and not (isinstance(self.prompt, str) and "{}" in self.prompt):
            raise SettingError(
                f"prompt needs {{}} for a class's name, as in 'a photo of {{}}'. It is {self.prompt!r}."
            )
        for name, description in parse_descriptions(descriptions, names_suffice=True).items():
            if not isinstance(description, tuple):
                raise DataError(
                    f"The description of {str(name)!r} is a vector, and this model reads only names and "
                    "texts. ZeroShotClassifierCV takes attributes."
                )
        resolve_device(self.device)

    def add_classes(self, descriptions: Mapping[Any, Any] | Sequence[str]) -> "VisionLanguageClassifier":
        """Add classes by a list of names, or by `{name: description}`, which replaces an earlier text."""
        self.check(descriptions)  # type: ignore[arg-type]
        return super().add_classes(descriptions)

    def refit_on(self, features: Any, labels: np.ndarray, descriptions: Any) -> "VisionLanguageClassifier":
        return copy(self)._fit_method(features, labels, descriptions, keep_weights=True)

    def for_saving(self) -> "VisionLanguageClassifier":
        saved = super().for_saving()
        if self.model is not None:
            saved.tower_ = self._tower()
            saved.model = portable(saved.tower_.model)
        if self.image_features is None:
            with suppress(ZslError):  # the features are the user's own, or DINOv2 cannot be had to pin it
                default: Any = self.extractor()
                for backbone in getattr(default, "parts", [default]):
                    backbone.for_saving()
                saved.image_features = default
        return saved

    def after_loading(self) -> None:
        super().after_loading()
        self._tower_of = self.model

    # The transfer is fitted on all labelled images, when a class with none first needs it.

    def _start(self, given: FeatureRows, rows: np.ndarray, labels: list[Any], descriptions: Any) -> None:
        of_a_class = [label for label in labels if label != NONE_OF_THESE]
        classes = encode_labels(of_a_class, len(of_a_class))[0]
        if not len(classes):
            raise DataError("Training needs labelled images of a class, and there are none.")
        self._embeddings = None
        self._class_list = ClassList(dict(self._texts_of(seen_descriptions(descriptions, classes, True))))
        given.preparation = preparation = self._no_images(given.given).preparation
        positions = given.all_positions()
        self._hold(preparation, positions if len(rows) == len(given) else positions[rows], labels, rows)
        for block in preparation.blocks(given.width):
            warn_of_drowned_features(positions, preparation.columns, block)

    def _follow_edit(self, earlier: "VisionLanguageClassifier") -> None:
        if earlier._reads_text and not self._reads_text:
            self._warn_of_added(self._text_only())
        before, after = earlier._readings(), self._readings()
        if list(before.items()) != list(after.items()):
            self._embeddings = self.new_classifier_ = None
        if not self._has_fit:
            return
        old, images = earlier._held.labels, self._held
        # A file may hold a transfer and no views. Further labels must not then need the tower.
        irreplaceable = self._embeddings is not None and self._embeddings.views is None and self._text_only()
        if (
            self.unlabelled_count_
            or images.labels[: len(old)] != old
            or (sum(images.counts.values()) > self.kept_.counts.sum() and not irreplaceable)
            or any(after.get(name) != before[name] for name in earlier._held.counts)
            or earlier.subject_ != self.subject_
        ):
            self._drop_fit()

    def _forget_removed(self) -> None:
        if self._has_fit and len(self.kept_.descriptions) > len(self._class_list.fit_columns):
            self._drop_fit()
            self._learned = None
        self._forget_removed_descriptions()

    def _drop_fit(self) -> None:
        super()._drop_fit()
        self._class_list = replace(self._class_list, fit_columns={}, new_columns={})
        for name in _FITTED:
            self.__dict__.pop(name, None)

    def _update_method(self) -> None:
        self._follow_settings()
        if self._class_list.names and self._reads_text:
            self._class_embeddings()
        if self._method_places_new_classes() and self._text_only():
            self._require_fitted()
            super()._update_method()

    def _follow_settings(self) -> None:
        if self._added_with != self._prediction_settings():
            self._drop_fit()
            self._embeddings = self._learned = None
            self._added_with = self._prediction_settings()

    def _require_fitted(self) -> None:
        if not self._has_fit and self._can_fit:
            self._follow_settings()
            images = self._held
            places = np.flatnonzero([label != NONE_OF_THESE for label in images.labels])
            labels = class_array([images.labels[at] for at in places])
            self._fit_method(images.features(places), labels, self._class_list.descriptions)
            if len(self.kept_.rows) == len(images.labels):  # so that a file holds them once
                self.kept_ = replace(self.kept_, centres=images.positions)
            columns = {name: at for at, name in enumerate(self.kept_.descriptions)}
            self._class_list = replace(self._class_list, fit_columns=columns)
        super()._require_fitted()

    @torch.inference_mode(False)  # the weights are learned by gradients, whatever mode the caller is in
    def _fit_method(
        self, features: Any, labels: Any, descriptions: Any, keep_weights: bool = False
    ) -> "VisionLanguageClassifier":
        data = TrainingSet.of(
            features, labels, descriptions, str(self._device), None, self.random_state, True
        )
        described, images, embedding = self._texts_of(data.descriptions), data.images, self._embedding_width()
        with quietly():
            kept, targets = data.kept(split=embedding), data.targets
        batches = ((targets[rows], unit_blocks(images.as_given(rows), embedding)) for rows in images.blocks())
        space, means = fit_image_space(batches, targets.bincount(), block_widths(images.width, embedding))

        self._space, self._units = space, space.lengths(space(means)).mean(0)
        self._articles = fit_reader(list(described.values()))
        texts = self._read(described)
        if not keep_weights:
            sample = Sample.of(data, kept, embedding, self.random_state)
            self._name_trust = name_trust(
                sample.images, sample.targets, texts.views[sample.classes, :2].mean(1)
            )
            self._weights = learn_weights(sample, texts, self._name_trust, self.random_state)
        self._transfer = MeanTransfer.fit(texts, space(means), self._name_trust)
        experts = Experts.of(space, texts.views, space(means), self._units)
        return self._keep(kept, experts.classifier(kept.classes, self._weights[0], kept.preparation))

    @property
    def _can_fit(self) -> bool:
        return self._has_fit or (
            self._images is not None and len(self._images.counts) >= 2 and self._reads_text
        )

    def _method_places_new_classes(self) -> bool:
        """Names and unlabelled images mostly show where such classes lie, which spares each round a refit."""
        return self._can_fit and (not self.unlabelled_count_ or self._needs_descriptions())

    def _needs_descriptions(self) -> bool:
        """Whether a class with no image is described, and the names fail on the labelled images."""
        if not (self._can_fit and any(self._class_list.new[name] for name in self._text_only())):
            return False
        images = self._held
        places = [at for at, label in enumerate(images.labels) if label != NONE_OF_THESE]
        column = {name: at for at, name in enumerate(self._class_list.names)}
        classes, targets = torch.tensor([column[images.labels[at]] for at in places]).unique(
            return_inverse=True
        )
        names, rows = self._class_embeddings().plain[classes.tolist()], images.positions[places]
        trust = name_trust(unit_blocks(rows, names.shape[1]), targets.to(rows.device), names)
        return trust <= DISTRUSTED

    def _pile_prior(self) -> WeightedColumns:
        return super()._prior() if self._needs_descriptions() else self._names_prior()

    def _to_predict(self) -> dict[Any, Any]:
        held = self._class_list
        return {name: each for name, each in held.new.items() if name not in held.fit_columns}

    def _fit_covers_the_evidence(self) -> bool:
        return False

    def _prediction_settings(self) -> str:
        return repr((self.prompt, self.subject))

    def _prior(self) -> WeightedColumns:
        return self._pile_prior() if self.unlabelled_count_ else self._names_prior()

    def _warn_of_added(self, names: list[Any]) -> None:
        if names and not self._reads_text:
            message = (
                f"This model reads no text. Give {listed(names)} labelled images, or it cannot tell them."
            )
            warnings.warn(message, DataWarning, stacklevel=3)
            return
        bare = [name for name in names if not self._class_list.new[name]]
        warn_of_unreadable(bare, self._spoken(), str(self.model))
        super()._warn_of_added(names)

    def _require_ready(self) -> None:
        """It needs no fit."""

    def _read(self, described: Mapping[Any, Texts]) -> ClassTexts:
        """The classes' views and words. Those of the model's own classes are read once, and kept."""
        own, words = self._class_list.descriptions, read_words(self._articles, list(described.values()))
        if any(own.get(name) != texts for name, texts in described.items()):
            return ClassTexts(self._views(described), words)
        if (views := self._class_embeddings().views) is None:
            views = self._views(self._texts_of(own))
            self._embeddings = replace(self._class_embeddings(), views=views)
        place = {name: at for at, name in enumerate(own)}
        return ClassTexts(views[[place[name] for name in described]], words)
