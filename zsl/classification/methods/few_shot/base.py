"""Zero-shot classification by the nearest text embedding, on which the few-shot baselines build."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from zsl.arrays import as_numpy, as_tensor, resolve_device
from zsl.errors import DataError

EmbedNames: TypeAlias = Callable[[Sequence[str]], np.ndarray]  # class names -> unit text embeddings
Validation: TypeAlias = tuple[np.ndarray, np.ndarray]  # features and labels
Method = TypeVar("Method", bound="NearestText")

LOGIT_SCALE = 100.0  # CLIP's, which the baselines' published settings assume
BLOCK = 4096  # images that are scored at a time


@dataclass(frozen=True)
class ScoreClassifier:
    """A classifier made from a function of unit image embeddings."""

    classes_: np.ndarray
    embed: Callable[[Any], Tensor]
    logits: Callable[[Tensor], Tensor]

    @torch.no_grad()
    def decision_function(self, features: Any) -> np.ndarray:
        return as_numpy(torch.cat([self.logits(block) for block in self.embed(features).split(BLOCK)]))

    def predict(self, features: Any) -> np.ndarray:
        return self.classes_[self.decision_function(features).argmax(1)]


@dataclass(kw_only=True)
class NearestText:
    """Takes the class whose prompt is nearest to the image's embedding. It learns nothing.

    The embedding is the first columns of the features. Any further columns are not used.
    """

    device: str = "auto"

    def fit(
        self: Method,
        features: Any,
        labels: Any,
        descriptions: Mapping[str, Any],
        *,
        embed_names: EmbedNames,
        validation: Validation | None = None,
    ) -> Method:
        names, self.embed_names_ = list(descriptions), embed_names
        self.width_ = self.texts(names).shape[1]
        self.x_, self.labels_ = self.embed(features), np.asarray(labels)
        self.validation_ = validation and (self.embed(validation[0]), np.asarray(validation[1]))
        self.learn(names)
        return self

    def learn(self, names: list[str]) -> None:
        """Fit and tune on the labelled images of these classes."""

    def predict_classifiers(self, descriptions: Mapping[str, Any]) -> ScoreClassifier:
        names = list(descriptions)
        return ScoreClassifier(np.array(names), self.embed, self.scorer(names))

    def scorer(self, names: list[str]) -> Callable[[Tensor], Tensor]:
        """The function from image embeddings to the logits of these classes."""
        texts = self.texts(names)
        return lambda x: LOGIT_SCALE * x @ texts.T

    def texts(self, names: Sequence[str]) -> Tensor:
        return as_tensor(self.embed_names_(names), "The text embeddings").to(resolve_device(self.device))

    def embed(self, features: Any) -> Tensor:
        return unit_embeddings(features, self.width_, resolve_device(self.device))


def unit_embeddings(features: Any, width: int, device: torch.device) -> Tensor:
    """The vision-language model's image embeddings, which are the first `width` columns."""
    x = as_tensor(features, "The features")
    if x.shape[1] < width:
        raise DataError(
            f"The features have {x.shape[1]} columns, and must start with the {width} of the "
            "vision-language model's image embedding. Try image_features=siglip."
        )
    return normalize(x[:, :width].to(device))


def readable_name(name: object) -> str:
    """`017.Blue_Jay` is "Blue Jay". Any other number is part of the name."""
    return " ".join(re.sub(r"^\d+\.(?=\D)", "", str(name)).replace("_", " ").split())


def one_hot(labels: np.ndarray, names: Sequence[str], like: Tensor) -> Tensor:
    """(labels, names). A label that is not among the names has a row of zeros."""
    return torch.from_numpy(labels.astype(str)[:, None] == np.array(names, str)).to(like)


def best_of(candidates: Iterable[Tensor], targets: Tensor) -> int:
    """Which of several validation logits are the most accurate. Ties go to the lowest cross-entropy."""
    truth = targets.argmax(1)
    faults = [((each.argmax(1) != truth).sum(), cross_entropy(each, truth)) for each in candidates]
    errors, losses = (as_numpy(torch.stack(column)) for column in zip(*faults, strict=True))
    return int(np.lexsort((losses, errors))[0])
