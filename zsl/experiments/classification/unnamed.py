"""A data set as it would be if no model had ever heard of its classes."""

import re
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

import numpy as np

from zsl.classification.methods.vision_language.prompts import COLOURS, spoken
from zsl.data.dataset import ImageData
from zsl.features.text.words import words_of

CODE_LETTERS = 6


def without_names(data: ImageData, seed: int) -> ImageData:
    """Each class is called by a random code, and its name is struck from its description."""
    random = np.random.default_rng(seed)
    codes = {name: "".join(random.choice(list(ascii_lowercase), CODE_LETTERS)) for name in data.classes}
    return replace(
        data,
        classes=list(codes.values()),
        labels=np.array([codes[label] for label in data.labels.tolist()]),
        descriptions={code: struck(name, data.descriptions[name]) for name, code in codes.items()},
        splits={
            name: replace(split, unseen_classes=[codes[each] for each in split.unseen_classes])
            for name, split in data.splits.items()
        },
        about=data.about | {"edition": f"{data.about.get('edition', data.name)}, without names"},
    )


def struck(name: str, description: Any) -> Any:
    """Without the words of `name` and their plurals. Colours stay, as they also describe."""
    if isinstance(description, list | tuple):
        return [struck(name, each) for each in description]
    words = [word for word in words_of(spoken(name)) if word not in COLOURS]
    if not isinstance(description, str) or not words:
        return description
    forms = [f"{word}(?:e?s)?" + (f"|{word[:-1]}ies" if word.endswith("y") else "") for word in words]
    return re.sub(rf"\b(?:{'|'.join(forms)})\b", " ", description, flags=re.IGNORECASE)
