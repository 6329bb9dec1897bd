"""The training, validation and test parts of a published data set, as its folders and files name them."""

import re
from collections.abc import Iterable
from pathlib import Path

_WORDS = {
    "train": "train|training|trainval",
    "val": "val|valid|validation|dev",
    "test": "test|testing|eval|evaluation",
    "unlabelled": "pred|predict|prediction|unlabeled|unlabelled",
}
_FILLER = "seg|single|imgs?|images?|data|set|labels?|annotations?|list|metadata|solution|groundtruth|loc|v"
_PATTERNS = {part: re.compile(f"({_FILLER})*({words})({_FILLER})*") for part, words in _WORDS.items()}


def part_of(name: str) -> str | None:
    """Which part `train`, `seg_test`, `val2017`, `trainLabels.csv` or `test-00000-of-00002` is, if any."""
    letters = re.sub(r"-\d+-of-\d+.*|\..*|[\W\d_]", "", name.lower())
    return next((part for part, pattern in _PATTERNS.items() if pattern.fullmatch(letters)), None)


def parts_among(paths: Iterable[Path]) -> dict[Path, str]:
    """The part of each that is one. A word that all share, as in `birds_train`, does not count."""
    words = {path: re.split(r"(?<=[^\W_])[ _-]+(?=[^\W\d_])(?!of-)", path.name) for path in paths}
    shared = set.intersection(*map(set, words.values())) if len(words) > 1 else set()
    own = {path: "_".join(word for word in each if word not in shared) for path, each in words.items()}
    return {path: part for path in own if (part := part_of(path.name) or part_of(own[path]))}


def of_part(parts: dict[Path, str], part: str) -> list[Path]:
    """Those of `part`. Where there is no test part, the validation part stands in for it."""
    wanted = "val" if part == "test" and "test" not in parts.values() else part
    return [path for path, own in parts.items() if own == wanted]
