"""The estimator that starts as SigLIP, and learns from the seen classes what SigLIP misses."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.classification.classifier import class_array
from zsl.classification.explanation.attribution import Explanation
from zsl.classification.explanation.likeness import explain_by_likeness
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.training_set import TrainingSet
from zsl.classification.methods.vision_language.experts import (
    Experts,
    VisionLanguageScores,
    expert_names,
    require_embedding,
)
from zsl.classification.methods.vision_language.extractor import default_extractor
from zsl.classification.methods.vision_language.image_space import block_widths, fit_image_space, unit_blocks
from zsl.classification.methods.vision_language.prompts import (
    VIEWS,
    ClassReader,
    photo_of,
    spoken,
    spoken_names,
)
from zsl.classification.methods.vision_language.subjects import find_subject
from zsl.classification.methods.vision_language.transfer import (
    ClassTexts,
    MeanTransfer,
    fit_reader,
    read_words,
)
from zsl.classification.methods.vision_language.weights import Sample, learn_weights, name_trust
from zsl.classification.model import ESTIMATOR_FIELDS, ZeroShotEstimator
from zsl.classification.text.descriptions import parse_descriptions
from zsl.classification.unknown import NameTest, StrangerTest
from zsl.errors import ZslError
from zsl.features import SigLIP
from zsl.features.images.base import ImageFeatures, Images, as_sequence
from zsl.features.text.base import Texts
from zsl.features.text.tower import TextTower
from zsl.storage import stored

UNFITTED_SENTENCES = 0.15  # without a fit, a description's share of its class's embedding


@stored(
    "vision_language_classifier",
    *("model", "subject", "tower_", "name_trust_"),
    *("_weights", "_space", "_units", "_articles", "_transfer", *ESTIMATOR_FIELDS),
    subject_in_use="subject_",
)
class VisionLanguageClassifier(ZeroShotEstimator):
    """Classifies by name as SigLIP does, and learns from labelled images how to do better.

    It needs no `fit` and no descriptions. A fit adds the seen classes' mean images, and a transfer from a
    class's texts to its mean image. It learns on held-out classes how far to trust each of them.

    The first columns of the features must be `model`'s image embedding. Any others are further features.

    Args:
        model: a checkpoint of the SigLIP or CLIP kind, by its name on the Hugging Face hub or as a folder.
            The default is a download of 813 MB.
        subject: what the classes are a type of, such as "bird". "auto" finds it out, and None names none.
        image_features: what `extract` uses. By default `model`'s image embedding, and then DINOv2-small.
        device: "auto" takes a GPU when there is one.
        random_state: seeds the choice of held-out classes and images.

    Attributes:
        subject_: the subject in use, or None.
        name_trust_: from 0 to 1, how well `model` knows the seen classes by their names.
        weights_: each expert's weight, for "seen" classes and for "new" ones.
        tower_: the text half of `model`, pinned to its files.

    Example:
        >>> model = VisionLanguageClassifier().add_classes(["blue jay", "raven"])  # doctest: +SKIP
        >>> model.predict(model.extract(["garden.jpg"]))  # doctest: +SKIP
        array(['blue jay'], dtype='<U8')

    References:
        Zhai et al., Sigmoid Loss for Language Image Pre-Training, https://arxiv.org/abs/2303.15343
    """

    reads_names = True
    is_calibrated = True

    tower_: TextTower
    subject_: str | None

    def __init__(
        self,
        model: str = SigLIP.model,
        *,
        subject: str | None = "auto",
        image_features: ImageFeatures | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.subject = subject
        self.image_features = image_features
        self.device = device
        self.random_state = random_state

    def fit(
        self, features: Any, labels: Any, descriptions: Mapping[Any, Any] | None = None
    ) -> "VisionLanguageClassifier":
        """Learn from (N, d) features and their N labels, which are names. Descriptions are optional."""
        return self._fit(features, labels, descriptions, None)

    @torch.no_grad()
    def predict_classifiers(self, descriptions: Any, *, strict: bool = True) -> VisionLanguageScores:
        """Classifiers of a list of names, or of `{name: description}`, in the order given."""
        described = self._texts_of(descriptions)
        classes, names = class_array(list(described)), spoken_names(described, self._class_list.seen)
        if not self.__sklearn_is_fitted__():
            texts = self._unfitted_texts(names, list(described.values()))
            return VisionLanguageScores(classes, texts, texts.new_zeros(len(texts)))
        read = self._read(names, list(described.values()))
        experts = Experts.of(self._space, read.views, self._transfer(read), self._units)
        new = experts.classifier(classes, self._weights[1], self.kept_.preparation)
        bare = read.views[:, VIEWS.index("name")] * read.views.new_tensor([[bool(name)] for name in names])
        bias = self.tower_.checkpoint().bias
        return new if bias is None else replace(new, names=NameTest(bare, bias))

    def extractor(self) -> ImageFeatures:
        """`image_features` or, where that is None, the default for features of the width trained on."""
        if self.image_features is not None:
            return self.image_features
        images = [self.kept_.centres] if self.__sklearn_is_fitted__() else self._class_list.examples.values()
        default = default_extractor(
            self._tower(), next((each.shape[1] for each in images), None), self.device
        )
        if getattr(self, "_extractor", None) != default:  # the one in use keeps its networks loaded
            self._extractor = default
        return self._extractor

    def extract(self, images: Images) -> np.ndarray:
        """The vision-language embedding of image files or PIL images, and then the other backbone's."""
        return self.extractor().extract(as_sequence(images))

    def explain(self, name: Any, features: Any = None, top: int = 5) -> Explanation:
        """The seen classes and training images that the added class `name`, or these images, resemble."""
        return explain_by_likeness(self, name, features, top)

    @property
    def weights_(self) -> dict[str, dict[str, float]]:
        self._require_fitted()
        names = expert_names(len(self._units))
        rows = (dict(zip(names, row, strict=True)) for row in self._weights[:, :-1].tolist())
        return dict(zip(("seen", "new"), rows, strict=True))

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        if not (self.subject is None or isinstance(self.subject, str)):
            raise ZslError(f"subject must be 'auto', a word such as 'bird', or None, not {self.subject!r}.")
        for name, description in parse_descriptions(descriptions, names_suffice=True).items():
            if not isinstance(description, tuple):
                raise ZslError(
                    f"The description of {str(name)!r} is a vector, and this model reads only names and "
                    "texts. ZeroShotClassifierCV takes attributes."
                )
        resolve_device(self.device)

    def refit_on(self, features: Any, labels: np.ndarray) -> "VisionLanguageClassifier":
        other = VisionLanguageClassifier(**self.get_params(deep=False) | {"device": str(self._units.device)})
        return other._fit(features, labels, self.kept_.descriptions, self)

    def for_saving(self) -> "VisionLanguageClassifier":
        saved = copy(super().for_saving())
        saved.tower_ = self._tower()
        saved.model = saved.tower_.model
        if self.image_features is None:
            with suppress(ZslError):  # the features are the user's own, or DINOv2 cannot be had to pin it
                default: Any = self.extractor()
                for backbone in getattr(default, "parts", [default]):
                    backbone.for_saving()
                saved.image_features = default
        return saved

    @torch.inference_mode(False)  # the weights are learned by gradients, whatever mode the caller is in
    def _fit(
        self, features: Any, labels: Any, descriptions: Any, like: "VisionLanguageClassifier | None"
    ) -> "VisionLanguageClassifier":
        """A model `like` another takes its subject and its weights."""
        data = TrainingSet.of(features, labels, descriptions, self.device, None, self.random_state, True)
        described, images = self._texts_of(data.descriptions), data.images
        tower = self._pinned() if like is None else like.tower_
        embedding = tower.checkpoint().width
        require_embedding(images.width, embedding)
        kept, targets = data.kept(split=embedding), data.targets
        batches = ((targets[rows], unit_blocks(images.as_given(rows), embedding)) for rows in images.blocks())
        space, means = fit_image_space(batches, targets.bincount(), block_widths(images.width, embedding))

        self.tower_, self._space, self._units = tower, space, space.lengths(space(means)).mean(0)
        self.subject_ = self._subject_of(means[:, :embedding]) if like is None else like.subject_
        self._articles = fit_reader(list(described.values()))
        texts = self._read([spoken(name) for name in described], list(described.values()))
        if like is None:
            sample = Sample.of(data, kept, embedding, self.random_state)
            self.name_trust_ = name_trust(sample, texts.views)
            self._weights = learn_weights(sample, texts, self.name_trust_, self.random_state)
        else:
            self.name_trust_, self._weights = like.name_trust_, like._weights
        self._transfer = MeanTransfer.fit(texts, space(means), self.name_trust_)
        experts = Experts.of(space, texts.views, space(means), self._units)
        return self._keep(kept, experts.classifier(kept.classes, self._weights[0], kept.preparation))

    def _preparation(self) -> Preparation:
        if self.__sklearn_is_fitted__():
            return self.kept_.preparation
        new = self.new_classifier_  # it knows the width, so that predicting opens no file of the tower
        if isinstance(new, VisionLanguageScores):
            return Preparation(split=new.texts.shape[1])
        return Preparation(split=self._tower().checkpoint().width)

    def _stranger_test(self) -> StrangerTest | None:
        test, columns = super()._stranger_test(), list(self._class_list.new_columns.values())
        names = getattr(self.new_classifier_, "names", None)
        if test is None or names is None or not columns:
            return test
        return replace(test, names=replace(names, embeddings=names.embeddings[columns]))

    def _example_rows(self, features: Any) -> FeatureRows:
        images = super()._example_rows(features)
        require_embedding(images.width, self._preparation().split or 0)
        return images

    def _tower(self) -> TextTower:
        return self.tower_ if self.__sklearn_is_fitted__() else self._pinned()

    def _pinned(self) -> TextTower:
        """The same files, until `model` is set to another."""
        if getattr(self, "_tower_of", None) != self.model:
            self.tower_, self._tower_of = TextTower(str(self.model)).pinned(), self.model
        return self.tower_

    def after_loading(self) -> None:
        super().after_loading()
        self._tower_of = self.model

    def _texts_of(self, descriptions: Any) -> dict[Any, Texts]:
        self.check(descriptions)
        return parse_descriptions(descriptions, names_suffice=True)  # type: ignore[return-value]

    def _subject_of(self, classes: Tensor) -> str | None:
        return find_subject(self.tower_, classes, self.device) if self.subject == "auto" else self.subject

    def _read(self, names: Sequence[str], descriptions: Sequence[Texts]) -> ClassTexts:
        views = ClassReader(self.tower_, self.subject_).views(names, descriptions, self.device)
        scaled = self.tower_.checkpoint().scale * views.to(self._units.device)
        return ClassTexts(scaled, read_words(self._articles, descriptions))

    def _unfitted_texts(self, names: Sequence[str], descriptions: Sequence[Texts]) -> Tensor:
        """With no images to go by, the names say what the subject is."""
        tower = self._tower()
        scale = tower.checkpoint().scale
        reader = ClassReader(tower, self._subject_of(tower.embed(list(map(photo_of, names)), self.device)))
        texts = reader.plain(names, self.device)
        if described := [at for at, each in enumerate(descriptions) if each]:
            openings = reader.openings([descriptions[at] for at in described], self.device)
            texts[described] = texts[described].lerp(openings, UNFITTED_SENTENCES)
        return (scale * texts).to(resolve_device(self.device))
