"""What is wrong, or looks wrong, in a data set: found without training."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from tqdm import tqdm

from zsl.data.dataset import Description, ImageData
from zsl.data.formats.images import open_image
from zsl.data.names import NONE_OF_THESE, name_key, near_pairs
from zsl.errors import ZslError, listed

FEW_IMAGES = 5
FEW_WORDS = 5
_MOST_NAMES = 20
_DECODERS = 4  # a large photograph takes hundreds of megabytes while it is open


class Finding(NamedTuple):
    level: Literal["error", "warning", "note"]  # an error would stop training
    message: str


def class_findings(data: ImageData) -> Iterator[Finding]:
    counts = Counter(data.labels.tolist())
    if few := [name for name in data.classes if counts[name] < FEW_IMAGES and name != NONE_OF_THESE]:
        yield Finding(
            "warning", f"Under {FEW_IMAGES} images: {listed(few, _MOST_NAMES)}. Add more if you can."
        )
    unseen = [name for name in data.descriptions if name not in counts]
    if totals := [name for name in unseen if name_key(name) in ("total", "sum", "mean", "average")]:
        yield Finding("warning", f"{listed(totals)} is taken as a class. If it sums up the table, remove it.")
    for first, second in near_pairs(unseen, data.classes):
        if second in data.descriptions:  # else the error about its missing description names both
            yield Finding("warning", f"{first!r} has no images, and nearly matches {second!r}. Is it a slip?")


def description_findings(data: ImageData) -> Iterator[Finding]:
    if short := short_texts(data.descriptions, FEW_WORDS):
        names = listed(short, _MOST_NAMES)
        yield Finding(
            "warning", f"Very short texts, under {FEW_WORDS} words: {names}. Say what each looks like."
        )
    for group in identical_descriptions(data.descriptions):
        yield Finding(
            "warning", f"Identical descriptions: {listed(group, _MOST_NAMES)}. Say how they differ."
        )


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


def image_files(data: ImageData) -> dict[int, Path]:
    return {row: image for row, image in enumerate(data.images or ()) if isinstance(image, Path)}


def image_findings(data: ImageData) -> Iterator[Finding]:
    """Decode every image file. Two are duplicates when their pixels are the same, whatever their bytes."""
    if data.features is not None:
        yield from _feature_findings(data.features, data.labels)
        return
    by_row = image_files(data)
    rows, files = list(by_row), list(by_row.values())
    digests: list[bytes | ZslError] = []
    with ThreadPoolExecutor(_DECODERS) as pool:
        digests += tqdm(pool.map(_digest, files), "Reading", len(files), unit="image", delay=2, leave=False)
    yield from (Finding("error", str(digest)) for digest in digests if isinstance(digest, ZslError))
    for group in _repeats(digests):
        names = listed((files[at] for at in group), _MOST_NAMES)
        yield _duplicates(f"images {names}", data.labels[[rows[at] for at in group]])


def _feature_findings(features: np.ndarray, labels: np.ndarray) -> Iterator[Finding]:
    for group in _repeats([hashlib.sha256(row.tobytes()).digest() for row in np.asarray(features)]):
        yield _duplicates(f"features in the rows {listed(group)} (from 0)", labels[group])


def _duplicates(what: str, labels: np.ndarray) -> Finding:
    classes = sorted(set(labels.tolist()))
    where = f", in the different classes {listed(classes)}" if len(classes) > 1 else ""
    return Finding("warning", f"Duplicate {what}{where}. Keep one.")


def _digest(path: Path) -> bytes | ZslError:
    try:
        image = open_image(path)
    except ZslError as error:
        return error
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def _repeats(values: Sequence[object]) -> list[list[int]]:
    places = defaultdict(list)
    for at, value in enumerate(values):
        places[value].append(at)
    return [group for group in places.values() if len(group) > 1]
