"""How an estimator reads its classes and images with a vision-language checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.classification.classifier import WeightedColumns, class_array
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.held_images import HeldImages
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.methods.vision_language.experts import VisionLanguageScores
from zsl.classification.methods.vision_language.prompts import (
    VIEWS,
    ClassEmbeddings,
    ClassReader,
    find_subject,
    spoken_names,
)
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.text.descriptions import parse_descriptions
from zsl.classification.unknown import NameTest
from zsl.errors import UnsupportedError
from zsl.features import Concatenated, DINOv2
from zsl.features.images.base import ImageFeatures, Images, as_sequence
from zsl.features.text.base import Texts
from zsl.features.text.tower import TextTower

DINOV2_WIDTH = 384


class TwoTowerEstimator(ZeroShotEstimator):
    """The checkpoint's side of `VisionLanguageClassifier`. Nothing here is fitted."""

    model: str | None
    prompt: str | None
    subject: str | None
    device: str
    tower_: TextTower
    _embeddings: ClassEmbeddings | None = None  # in the order of the class list

    def extractor(self) -> ImageFeatures:
        """`image_features` or, where that is None, the default for features of the model's width."""
        if self.image_features is not None:
            return self.image_features
        default = self._default_extractor()
        if getattr(self, "_extractor", None) != default:  # the one in use keeps its networks loaded
            self._extractor = default
        return self._extractor

    def extract(self, images: Images) -> np.ndarray:
        """The vision-language embedding of image files or PIL images, and then the other backbone's."""
        return self.extractor().extract(as_sequence(images))

    @property
    def subject_(self) -> str | None:
        return self._class_embeddings().subject if self._reads_text and self._class_list.names else None

    def _names_prior(self) -> WeightedColumns:
        names, sides = self._class_list.names, []
        preparation = self._images.preparation if self._images else Preparation()
        if self._reads_text:
            texts = self._class_embeddings().plain
            scores = VisionLanguageScores(class_array(names), texts, texts.new_zeros(len(texts)))
            sides.append((scores, {name: at for at, name in enumerate(names)}, 1.0, 0.0))
        return WeightedColumns.of(names, sides, preparation, self._device)

    def _name_test(self) -> NameTest | None:
        if not (self._reads_text and (names := set(self._text_only()))):
            return None
        read = self._class_embeddings()
        texts = read.plain if read.views is None else read.views[:, VIEWS.index("name")]
        rows = [at for at, name in enumerate(self._class_list.names) if name in names]
        return None if read.bias is None else NameTest(texts[rows], read.bias)

    @property
    def _reads_text(self) -> bool:
        return self.model is not None and (self._images is None or self._images.preparation.split is not None)

    @property
    def _device(self) -> torch.device:
        if self._images is not None:
            return self._images.positions.device
        return resolve_device(self.device) if self._embeddings is None else self._embeddings.plain.device

    def _embedding_width(self) -> int:
        if self._images is not None and self._images.preparation.split is not None:
            return self._images.preparation.split
        return (
            self._tower().checkpoint().width if self._embeddings is None else self._embeddings.plain.shape[1]
        )

    def _no_images(self, features: Any) -> HeldImages:
        rows = FeatureRows(features, self._device)
        split = (
            None if self.model is None or rows.width < self._embedding_width() else self._embedding_width()
        )
        return HeldImages.empty(
            replace(rows.preparation, split=split), torch.zeros(0, rows.width, device=rows.device)
        )

    def _spoken(self, more: Sequence[Any] = ()) -> dict[Any, str]:
        read_as = {
            name: self._class_list.read_as.get(name, name) for name in [*self._class_list.names, *more]
        }
        read = spoken_names(read_as.values())
        return {name: read[given] for name, given in read_as.items()}

    def _readings(self) -> dict[Any, tuple[str, Any]]:
        """Each class's name as it is read, and its description."""
        read = self._spoken()
        return {name: (read[name], texts) for name, texts in self._class_list.descriptions.items()}

    def _class_embeddings(self) -> ClassEmbeddings:
        if self._embeddings is None:
            self._embeddings = self._embed(self._spoken(), self._texts_of(self._class_list.descriptions))
        return self._embeddings

    def _embed(self, read: Mapping[Any, str], described: Mapping[Any, Texts]) -> ClassEmbeddings:
        tower, names, subject = self._tower(), [read[name] for name in described], self.subject
        if self.prompt is not None or subject == "auto":
            subject = None if self.prompt is not None else find_subject(tower, names, self.device)
        plain = ClassReader(tower, subject, self.prompt).plain(names, list(described.values()), self.device)
        checkpoint = tower.checkpoint()
        return ClassEmbeddings(subject, (checkpoint.scale * plain).to(self._device), None, checkpoint.bias)

    def _views(self, described: Mapping[Any, Texts]) -> Tensor:
        tower, read = self._tower(), self._spoken(list(described))
        reader = ClassReader(tower, self.subject_, self.prompt)
        views = reader.views([read[name] for name in described], described.values(), self.device)
        return (tower.checkpoint().scale * views).to(self._device)

    def _texts_of(self, descriptions: Any) -> dict[Any, Texts]:
        self.check(descriptions)
        return parse_descriptions(descriptions, names_suffice=True)  # type: ignore[return-value]

    def _tower(self) -> TextTower:
        """The same files, until `model` is set to another."""
        if getattr(self, "_tower_of", None) != self.model:
            self.tower_, self._tower_of = TextTower(str(self.model)).pinned(), self.model
        return self.tower_

    def _default_extractor(self) -> ImageFeatures:
        """The checkpoint's image embedding and then, where the features have room for it, DINOv2-small."""
        others = DINOV2_WIDTH
        if self._images is not None:
            others = self._images.width - self._embedding_width() if self._reads_text else -1
        if others not in (0, DINOV2_WIDTH) or self.model is None:
            raise UnsupportedError(
                "The model has features of your own, so it cannot read images. "
                "Give it features, or set image_features to their extractor."
            )
        first = self._tower().backbone(self.device)
        return Concatenated([first, DINOv2(device=self.device)]) if others else first
