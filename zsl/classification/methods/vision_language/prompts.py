"""What the text tower is told of a class: its name in two prompts, and a few sentences of its description."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.errors import ZslWarning, listed
from zsl.features.text.articles import sentences_of
from zsl.features.text.base import Texts
from zsl.features.text.tower import TextTower
from zsl.features.text.words import words_of

VIEWS = "prompt", "name", "opening", "colours"
COLOURS = frozenset(
    (
        *("red", "orange", "yellow", "green", "blue", "purple", "violet", "pink", "brown", "black", "white"),
        *("grey", "gray", "olive", "buff", "chestnut", "rufous", "golden", "crimson", "scarlet", "cream"),
    )
)
COLOUR_SENTENCES = 3

_NUMBERING = re.compile(r"^\W*\d+(?:[\s._)-]+|$)")
_NUMBER = re.compile(r"(?<![^\W_])\d+(?![^\W_])")


def spoken(name: Any, numbers: bool = False) -> str:
    """`017.Blue_Jay` is "blue jay". A leading number is never read, and others only with `numbers`."""
    text = _NUMBERING.sub("", str(name).encode(errors="replace").decode())
    text = text if numbers else _NUMBER.sub(" ", text)
    return " ".join(text.replace("_", " ").lower().split()).strip(" .-#")


def spoken_names(described: Mapping[Any, Texts], seen: Iterable[Any] = ()) -> list[str]:
    """Of new classes. A number is read where it alone tells a class from another, as in "boeing 747"."""
    counts = Counter(map(spoken, {*seen, *described}))
    names = {name: spoken(name, not texts and counts[spoken(name)] > 1) for name, texts in described.items()}
    counts = Counter(names.values())
    bare = [name for name, texts in described.items() if not texts]
    if alike := [name for name in bare if counts[names[name]] > 1 or not names[name]]:
        message = f"The names {listed(alike)} have no words of their own. Rename or describe those classes."
        warnings.warn(message, ZslWarning, stacklevel=5)
    return list(names.values())


def colour_sentences(texts: Texts) -> list[str]:
    """Those with the most colour words, and of equals the earliest."""
    sentences = [sentence for text in texts for sentence in sentences_of(text)]
    sentences.sort(key=lambda sentence: -sum(word in COLOURS for word in words_of(sentence)))
    return sentences[:COLOUR_SENTENCES]


def photo_of(name: str, subject: str | None = None) -> str:
    return f"a photo of a {name}" + (f", a type of {subject}" if subject else "")


@dataclass(frozen=True)
class ClassReader:
    """`subject` is what all the classes are a type of, if anything."""

    tower: TextTower
    subject: str | None

    def plain(self, names: Sequence[str], device: str) -> Tensor:
        """(m, e): the usual embedding of a name, which is the mean with and without the subject."""
        return self.means([[photo_of(name), photo_of(name, self.subject)] for name in names], device)

    def views(self, names: Sequence[str], descriptions: Iterable[Texts], device: str) -> Tensor:
        """(m, views, e). Without a description, the first prompt stands in for the sentences."""
        groups = []
        for name, texts in zip(names, descriptions, strict=True):
            prompt = [photo_of(name, self.subject)]
            sentences = [sentences_of(texts[0])[:1], colour_sentences(texts)] if texts else [prompt, prompt]
            groups += [prompt, [name], *sentences]
        return self.means(groups, device).unflatten(0, (len(names), len(VIEWS)))

    def openings(self, descriptions: Iterable[Texts], device: str) -> Tensor:
        """(m, e): of each description's first sentence, which says what kind of thing this is."""
        return self.means([sentences_of(texts[0])[:1] for texts in descriptions], device)

    def means(self, groups: Sequence[Sequence[str]], device: str) -> Tensor:
        """Each group's mean embedding, at unit length and on the CPU."""
        rows = iter(self.tower.embed([text for group in groups for text in group], device))
        return normalize(torch.stack([sum(islice(rows, len(group))) for group in groups]))  # type: ignore[misc]
