"""Descriptions that say too little, or the same as another."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from zsl.data.dataset import Description
from zsl.data.names import name_key


def text_of(description: Description) -> str | None:
    """All of a class's texts as one; None for attributes."""
    parts = [description] if isinstance(description, str) else list(description)
    return "\n".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else None


def word_count(text: str) -> int:
    """Roughly. Chinese, Japanese and Thai have no spaces, so each of their characters counts."""
    return len(re.sub("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]", " x ", text).split())


def short_texts(descriptions: Mapping[str, Description], fewer_words_than: int) -> list[str]:
    texts = {name: text_of(description) for name, description in descriptions.items()}
    return [name for name, text in texts.items() if text and word_count(text) < fewer_words_than]


def identical_descriptions(descriptions: Mapping[str, Description]) -> list[list[str]]:
    """The groups of classes that share one description, and so would get one classifier."""
    groups: dict[str | bytes, list[str]] = defaultdict(list)
    for name, description in descriptions.items():
        text = text_of(description)
        groups[np.asarray(description, float).tobytes() if text is None else name_key(text)].append(name)
    return [names for content, names in groups.items() if content and len(names) > 1]
