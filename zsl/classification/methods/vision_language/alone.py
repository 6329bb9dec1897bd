"""The rival: a vision-language model with nothing learned."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from zsl.arrays import resolve_device
from zsl.classification.classifier import class_array
from zsl.classification.inputs.training_set import TrainingSet
from zsl.classification.methods.vision_language.experts import VisionLanguageScores
from zsl.classification.methods.vision_language.prompts import ClassReader, colour_sentences, spoken
from zsl.classification.model import ESTIMATOR_FIELDS, ZeroShotEstimator
from zsl.classification.text.descriptions import parse_descriptions
from zsl.errors import DataError
from zsl.features import SigLIP
from zsl.features.text.tower import TextTower
from zsl.storage import stored


@stored("vision_language_alone", "model", "subject", "named", *ESTIMATOR_FIELDS)
@dataclass
class VisionLanguageAlone(ZeroShotEstimator):
    """Takes the nearest text embedding, for seen classes as for new ones.

    A class is the mean of "a photo of a {name}" and of that with ", a type of {subject}". Unless `named`, it
    is the mean of its description's three sentences with the most colour words.
    """

    model: str = SigLIP.model
    subject: str | None = None
    named: bool = True
    device: str = "auto"

    reads_names = True
    is_calibrated = True

    def _fit_method(self, features: Any, labels: Any, descriptions: Any) -> "VisionLanguageAlone":
        kept = TrainingSet.of(features, labels, descriptions, self.device, reads_names=True).kept()
        seen = replace(self.predict_classifiers(kept.descriptions), preparation=kept.preparation)
        return self._keep(kept, seen)

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        parsed = parse_descriptions(descriptions, names_suffice=self.named)
        if not all(isinstance(each, tuple) for each in parsed.values()):
            raise DataError("A vision-language model reads names and texts, and these classes have vectors.")

    def predict_classifiers(self, descriptions: Any, *, strict: bool = True) -> VisionLanguageScores:
        self.check(descriptions)
        described: dict[Any, Any] = parse_descriptions(descriptions, names_suffice=True)
        reader = ClassReader(TextTower(self.model), self.subject)
        if self.named:
            texts = reader.plain([spoken(name) for name in described], [], self.device)
        else:
            texts = reader.means([colour_sentences(each) for each in described.values()], self.device)
        texts = (reader.tower.checkpoint().scale * texts).to(resolve_device(self.device))
        return VisionLanguageScores(class_array(list(described)), texts, texts.new_zeros(len(texts)))
