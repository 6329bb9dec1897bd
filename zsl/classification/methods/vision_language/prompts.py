"""What the text tower is told of a class: its name in prompts, and a few sentences of its description."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.errors import DataWarning, listed
from zsl.features.text.articles import sentences_of
from zsl.features.text.base import Texts
from zsl.features.text.tower import TextTower
from zsl.features.text.words import words_of
from zsl.storage import stored

VIEWS = "prompt", "name", "opening", "colours"
COLOURS = frozenset(
    (
        *("red", "orange", "yellow", "green", "blue", "purple", "violet", "pink", "brown", "black", "white"),
        *("grey", "gray", "olive", "buff", "chestnut", "rufous", "golden", "crimson", "scarlet", "cream"),
    )
)
COLOUR_SENTENCES = 3
OPENING_SHARE = 0.15  # of a description's first sentence in its class's embedding
SUBJECTS = (
    *("bird", "fish", "insect", "butterfly", "spider", "reptile", "frog", "mammal", "dog", "cat", "horse"),
    *("seashell", "flower", "tree", "leaf", "plant", "mushroom", "fruit", "vegetable", "seed", "food"),
    *("drink", "car", "aircraft", "boat", "train", "motorcycle", "clothing", "shoe", "jewellery"),
    *("furniture", "tool", "machine part", "electronic device", "musical instrument", "toy", "coin"),
    *("building", "room", "landscape", "mineral", "texture", "painting", "road sign", "sport", "person"),
)

_NUMBERING = re.compile(r"^\W*\d+(?:[\s._)-]+|$)")
_NUMBER = re.compile(r"(?<![^\W_])\d+(?![^\W_])")
_CODE = re.compile(
    r"(class|type|group|category|label|cluster|item|sku|[a-z]{0,2})[\W_]*(\d+[\W_]*[a-z]?[\W_]*)+|[a-z]?"
)


def spoken(name: Any, numbers: int = 0) -> str:
    """`017.Blue_Jay` is "blue jay". `numbers` 1 keeps all numbers but a leading one, and 2 keeps all."""
    text = str(name).encode(errors="replace").decode()
    text = text if numbers > 1 else _NUMBERING.sub("", text)
    text = text if numbers else _NUMBER.sub(" ", text)
    return " ".join(text.replace("_", " ").lower().split()).strip(" .-#")


def spoken_names(names: Iterable[Any]) -> dict[Any, str]:
    """How each name is read. A number is read where it tells one from another, as in "speed limit 30"."""
    read = {name: spoken(name) for name in names}
    for numbers in 1, 2:
        counts = Counter(read.values())
        read = {name: spoken(name, numbers) if counts[text] > 1 else text for name, text in read.items()}
    return read


def warn_of_unreadable(names: Iterable[Any], read: Mapping[Any, str], checkpoint: str) -> None:
    """Warn of those `names` that say nothing to the checkpoint. `read` is `spoken_names` of all classes."""
    counts, multilingual = (
        Counter(read.values()),
        re.search("siglip2|multilingual|xlm|i18n", checkpoint.lower()),
    )

    def fault(name: Any) -> str | None:
        if _CODE.fullmatch(spoken(name, 2)):
            return "are codes, with no words"
        letters = [unicodedata.name(letter, "") for letter in read[name] if letter.isalpha()]
        if not any(multilingual or letter.startswith("LATIN") for letter in letters):
            return "are in a script that it cannot read"
        return "read the same as another class's" if counts[read[name]] > 1 else None

    faults = {name: fault(name) for name in names}
    for cause in dict.fromkeys(filter(None, faults.values())):
        faulty = listed(name for name in faults if faults[name] == cause)
        message = (
            f"The model cannot tell the classes {faulty} by their names, which {cause}. "
            "Add a description in English, or a few labelled images of each."
        )
        warnings.warn(message, DataWarning, stacklevel=4)


def colour_sentences(texts: Texts) -> list[str]:
    """Those with the most colour words, and of equals the earliest."""
    sentences = [sentence for text in texts for sentence in sentences_of(text)]
    sentences.sort(key=lambda sentence: -sum(word in COLOURS for word in words_of(sentence)))
    return sentences[:COLOUR_SENTENCES]


def photo_of(name: str, subject: str | None = None) -> str:
    return f"a photo of a {name}" + (f", a type of {subject}" if subject else "")


def find_subject(tower: TextTower, names: Iterable[str], device: str) -> str | None:
    """The one of `SUBJECTS` that is nearest to more than half of the names, if there is one."""
    subjects, classes = (tower.embed(list(map(photo_of, each)), device) for each in (SUBJECTS, names))
    votes = (classes @ subjects.T).argmax(1).bincount()
    return SUBJECTS[int(votes.argmax())] if 2 * votes.max() > len(classes) else None


@stored("class_embeddings", "subject", "plain", "views", "bias")
@dataclass(frozen=True, eq=False)
class ClassEmbeddings:
    """What the tower has read of a model's classes, times its scale. With these the model needs no tower."""

    subject: str | None
    plain: Tensor  # (classes, e): see `ClassReader.plain`
    views: Tensor | None = None  # (classes, views, e), once the transfer has needed them
    bias: float | None = None  # the checkpoint's


@dataclass(frozen=True)
class ClassReader:
    """`subject` is what all the classes are a type of, if anything. A `prompt` takes its place."""

    tower: TextTower
    subject: str | None
    prompt: str | None = None

    def prompts(self, name: str) -> list[str]:
        """The plain one steadies the other, which a single wording can tilt towards some classes."""
        own = photo_of(name, self.subject) if self.prompt is None else self.prompt.replace("{}", name)
        return [photo_of(name), own]

    def plain(self, names: Sequence[str], descriptions: Sequence[Texts], device: str) -> Tensor:
        """(m, e): the mean of a name's prompts, moved a little towards its description's first sentence."""
        texts = self.means(list(map(self.prompts, names)), device)
        if described := [at for at, each in enumerate(descriptions) if each]:
            openings = self.means([sentences_of(descriptions[at][0])[:1] for at in described], device)
            texts[described] = texts[described].lerp(openings, OPENING_SHARE)
        return texts

    def views(self, names: Sequence[str], descriptions: Iterable[Texts], device: str) -> Tensor:
        """(m, views, e). Without a description, the prompt stands in for the sentences."""
        groups = []
        for name, texts in zip(names, descriptions, strict=True):
            prompt = self.prompts(name)[-1:]
            sentences = [sentences_of(texts[0])[:1], colour_sentences(texts)] if texts else [prompt, prompt]
            groups += [prompt, [name], *sentences]
        return self.means(groups, device).unflatten(0, (len(names), len(VIEWS)))

    def means(self, groups: Sequence[Sequence[str]], device: str) -> Tensor:
        """Each group's mean embedding, at unit length and on the CPU."""
        rows = iter(self.tower.embed([text for group in groups for text in group], device))
        return normalize(torch.stack([sum(islice(rows, len(group))) for group in groups]))  # type: ignore[misc]
