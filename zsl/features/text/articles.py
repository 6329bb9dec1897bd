"""Reading a class's name and article in several ways, each of which a kernel then compares."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from zsl.features.text.base import Texts
from zsl.features.text.sentence_encoder import SentenceEncoder
from zsl.features.text.words import count_words, stem_of, words_of
from zsl.storage import stored

# How anything looks, in words of no one domain. A sentence is about appearance as far as it resembles these.
PROBES = (
    "it is red, yellow, blue, green, brown, black, grey or white in colour.",
    "its appearance: shape, size, colour, pattern and markings.",
    "it has dark stripes and pale spots, and is long, round or pointed.",
)
LEAD_LETTERS = 5  # so that "aster" meets "Asteraceae", which no stemmer arranges
PAIR_REACH = 3  # words this close form a pair, in either order: "white throat" and "the throat is white"
LEAST_FOR_PAIRS = 0.01  # of the weight of a text's most visual sentence

_SENTENCE_END = re.compile(r"(?<=[.!?।؟])\s+|(?<=[。！？])|\n\s*\n")
_PIECE = re.compile(r"\S.{0,599}(?!\S)|\S{1,600}")  # a text without full stops still has a lead


def sentences_of(text: str) -> list[str]:
    """Nothing with a word in it is dropped, and it makes no difference where the lines are wrapped."""
    parts = _SENTENCE_END.split(text.encode(errors="replace").decode())
    pieces = [piece for part in parts for piece in _PIECE.findall(" ".join(part.split()))]
    return [piece for piece in pieces if words_of(piece)] or ["."]


def name_terms(name: Any) -> Counter[str]:
    """The letter triples and quadruples of a name's words. Digits are dropped: a number is no feature."""
    words = [f" {word} " for word in words_of(re.sub(r"\d", " ", str(name)))]
    return Counter(
        word[at : at + size] for word in words for size in (3, 4) for at in range(len(word) - size + 1)
    )


class Sentences(NamedTuple):
    """Those of one text."""

    texts: list[str]
    visual: np.ndarray  # how much each resembles the probes
    embeddings: Tensor | None


@stored("article_reader", "encoder", "mean_", "deviation_")
@dataclass
class ArticleReader:
    """Turns each description into these views, all but the last of them weighted bags of terms.

    - `words`: every word, stop words and numbers too.
    - `lead`: the content words' first letters, those of sentence i weighing 1/i.
    - `opening`: the content words of the first sentence, which says what kind of thing this is.
    - `appearance` and `pairs`: the words, and the nearby pairs of words, of the sentences about appearance.
    - `name`: see `name_terms`.
    - `embedding`: the mean embedding of all sentences, weighted as for `appearance`. It needs an encoder.

    A sentence's likeness to the probes is the share of its words that they have, plus, with an encoder, the
    mean cosine of its embedding with theirs.
    """

    encoder: SentenceEncoder | None
    device: str = "auto"
    mean_: float = 0.0  # of the seen sentences' likeness to the probes
    deviation_: float = 1.0

    def fit(self, descriptions: Sequence[Texts]) -> "ArticleReader":
        fitted = copy(self)
        visual = np.sort(np.concatenate([text.visual for text in fitted._sentences(descriptions).values()]))
        fitted.mean_, fitted.deviation_ = float(visual.mean()), max(float(visual.std()), 1e-6)
        return fitted

    def read(self, names: Sequence[Any], descriptions: Sequence[Texts]) -> dict[str, list[Any]]:
        """Each view's reading of each class."""
        sentences = self._sentences(descriptions)
        readings = [self._read([sentences[text] for text in texts]) for texts in descriptions]
        views = {view: [reading[view] for reading in readings] for view in readings[0]}
        return views | {"name": [bag_of(name_terms(name)) for name in names]}

    def appearance_weights(self, visual: np.ndarray) -> np.ndarray:
        """A soft threshold one deviation above the seen sentences' mean, fading as such sentences add up.

        The first ones describe the usual look. Later ones go on to variants and lookalikes.
        """
        weights = (1 + np.tanh(1.5 * ((visual - self.mean_) / self.deviation_ - 1))) / 2 + 1e-6
        return weights / (1 + (weights.cumsum() - weights) / 2)

    def _sentences(self, descriptions: Sequence[Texts]) -> dict[str, Sentences]:
        split = {text: sentences_of(text) for texts in descriptions for text in texts}
        probed = set(_content(" ".join(PROBES)))
        shares = [np.array([_share(_content(part), probed) for part in parts]) for parts in split.values()]
        if self.encoder is None:
            return {
                text: Sentences(split[text], share, None) for text, share in zip(split, shares, strict=True)
            }
        everything = [*PROBES, *(part for parts in split.values() for part in parts)]
        sizes = [len(PROBES), *map(len, split.values())]
        probes, *blocks = self.encoder.embed(everything, self.device).split(sizes)
        return {
            text: Sentences(split[text], share + (block.double() @ probes.double().mean(0)).numpy(), block)
            for text, share, block in zip(split, shares, blocks, strict=True)
        }

    def _read(self, texts: Sequence[Sentences]) -> dict[str, Any]:
        views = "words", "lead", "opening", "appearance", "pairs"
        counts: dict[str, dict[str, float]] = {view: {} for view in views}
        embeddings = []
        for text in texts:
            weights = self.appearance_weights(text.visual)
            least = LEAST_FOR_PAIRS * weights.max()
            for place, (sentence, weight) in enumerate(zip(text.texts, weights.tolist(), strict=True)):
                content = _content(sentence)
                _add(counts["words"], map(stem_of, words_of(sentence)), 1)
                _add(counts["lead"], (word[:LEAD_LETTERS] for word in content), 1 / (1 + place))
                _add(counts["opening"], content if place == 0 else (), 1)
                _add(counts["appearance"], content, weight)
                _add(counts["pairs"], _pairs(content) if weight >= least else (), weight)
            if text.embeddings is not None:
                embeddings.append(torch.from_numpy(weights).float() @ text.embeddings)
        reading: dict[str, Any] = {view: bag_of(terms) for view, terms in counts.items()}
        return reading | ({"embedding": torch.stack(embeddings).sum(0)} if embeddings else {})


def bag_of(counts: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The terms' 32-bit hashes, which spare a saved model a vocabulary, and the roots of their counts."""
    from sklearn.utils import murmurhash3_32

    hashes = np.fromiter(map(murmurhash3_32, counts), np.int32, len(counts))
    return hashes, np.sqrt(np.fromiter(counts.values(), np.float64, len(counts)))


@lru_cache(maxsize=2**15)
def _content(sentence: str) -> tuple[str, ...]:
    kept = count_words(sentence)
    return tuple(stem_of(word) for word in words_of(sentence) if word in kept and not word.isdigit())


def _share(words: Sequence[str], among: set[str]) -> float:
    return sum(word in among for word in words) / (len(words) + 3)  # one word alone is little evidence


def _pairs(words: Sequence[str]) -> Iterable[str]:
    for at, word in enumerate(words):
        for other in words[at + 1 : at + 1 + PAIR_REACH]:
            yield f"{word} {other}" if word < other else f"{other} {word}"


def _add(counts: dict[str, float], terms: Iterable[str], weight: float) -> None:
    for term in terms:
        counts[term] = counts.get(term, 0) + weight
