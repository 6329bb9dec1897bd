"""Predicting where a class's images lie, from how its texts resemble those of the seen classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.text.mix import TextMix, centred_gram, centred_similarities
from zsl.classification.text.views import TEXT_VIEWS
from zsl.features.text.articles import ArticleReader
from zsl.features.text.base import Texts
from zsl.storage import stored

# The self-tuning model's views of an article's words, at the weights that it starts from.
WORD_VIEWS = "words", "lead", "opening", "appearance", "pairs"
NAME_WEIGHT, SENTENCE_WEIGHT = 0.7, 0.5  # of the tower's embeddings, beside the words' total of about 1
NUGGET = 0.1


@dataclass(frozen=True, eq=False)
class ClassTexts:
    """All that has been read of some classes."""

    views: Tensor  # (m, views, e), from the text tower
    words: Sequence[Mapping[str, Any] | None]  # each class's bags of words, or None without a description

    def __getitem__(self, classes: np.ndarray) -> "ClassTexts":
        return ClassTexts(self.views[classes], [self.words[at] for at in classes])


def fit_reader(descriptions: Sequence[Texts]) -> ArticleReader | None:
    described = [texts for texts in descriptions if texts]
    return ArticleReader(None).fit(described) if len(described) >= 2 else None


def read_words(reader: ArticleReader | None, descriptions: Sequence[Texts]) -> list[dict[str, Any] | None]:
    words: list[dict[str, Any] | None] = [None] * len(descriptions)
    described = [at for at, texts in enumerate(descriptions) if texts]
    if reader is not None and described:
        readings = reader.read([""] * len(described), [descriptions[at] for at in described])
        for row, at in enumerate(described):
            words[at] = {view: readings[view][row] for view in WORD_VIEWS}
    return words


@stored("text_similarity", "mix", "described", "centre", "embeddings", "name_weight")
@dataclass(frozen=True, eq=False)
class TextSimilarity:
    """A kernel between any classes and the seen ones: on their words, their names and their sentences."""

    mix: TextMix | None
    described: Tensor  # the seen classes that `mix` knows
    centre: Tensor  # (2, e): the seen classes' mean name, and their mean sentence
    embeddings: Tensor  # (n, 2, e): theirs, about that centre
    name_weight: float

    @staticmethod
    def fit(seen: ClassTexts, name_trust: float) -> "TextSimilarity":
        described, readings = _readings(seen)
        mix = TextMix({view: TEXT_VIEWS[view][0] for view in WORD_VIEWS})
        pairs = _name_and_sentences(seen)
        centre = pairs.mean(0)
        return TextSimilarity(
            mix.fit(readings) if len(described) >= 2 else None,
            described,
            centre,
            normalize(pairs - centre, dim=2, eps=1e-4),
            NAME_WEIGHT * name_trust,
        )

    def __call__(self, classes: ClassTexts) -> Tensor:
        """(m, n), in float64."""
        pairs = normalize(_name_and_sentences(classes) - self.centre, dim=2, eps=1e-4)
        weighted = pairs * pairs.new_tensor([[self.name_weight], [SENTENCE_WEIGHT]])
        similarities = (weighted.flatten(1) @ self.embeddings.flatten(1).T).double()
        described, readings = _readings(classes)
        if self.mix is not None and len(described):
            weights = torch.tensor([TEXT_VIEWS[view][1] for view in WORD_VIEWS], dtype=torch.float64)
            words = torch.tensordot(weights, self.mix.compare(readings), 1)
            similarities[described[:, None], self.described] += words.to(similarities)
        return similarities


@stored("mean_transfer", "similarity", "seen_similarities", "coefficients")
@dataclass(frozen=True, eq=False)
class MeanTransfer:
    """Kernel ridge regression from a class's texts to its mean in the image space."""

    similarity: TextSimilarity
    seen_similarities: Tensor  # (n,): the mean of the Gram matrix's rows
    coefficients: Tensor  # (n, d)

    @staticmethod
    def fit(seen: ClassTexts, means: Tensor, name_trust: float) -> "MeanTransfer":
        similarity = TextSimilarity.fit(seen, name_trust)
        gram = similarity(seen)
        # The means are centred, so adding a constant changes no answer. It makes the matrix invertible.
        system = centred_gram(gram, NUGGET) + 1 / len(gram)
        coefficients = torch.linalg.solve(system, means.double())
        return MeanTransfer(similarity, gram.mean(0).float(), coefficients.float())

    def __call__(self, classes: ClassTexts) -> Tensor:
        """(m, d)."""
        shifted = centred_similarities(self.similarity(classes).float(), self.seen_similarities)
        return shifted @ self.coefficients


def _name_and_sentences(classes: ClassTexts) -> Tensor:
    return normalize(classes.views.unflatten(1, (2, 2)).sum(2), dim=2)


def _readings(classes: ClassTexts) -> tuple[Tensor, dict[str, list[Any]]]:
    """The places of the described classes, and each view's bags of them."""
    described = {at: words for at, words in enumerate(classes.words) if words is not None}
    places = torch.tensor(list(described), dtype=torch.long, device=classes.views.device)
    return places, {view: [words[view] for words in described.values()] for view in WORD_VIEWS}
