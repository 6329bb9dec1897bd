"""Which images are for training, validation or testing, and which have no label."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from zsl.data.names import name_key
from zsl.errors import DataError

_WORDS = {
    "train": "train|training|trainval",
    "val": "val|valid|validate|validation|dev",
    "test": "test|testing|eval|evaluation|holdout|heldout",
    "predict": "pred|predict|prediction",
    "unlabelled": "(un|not|non|notyet|tobe)(labell?ed|annotated|tagged|sorted|classified|categori[sz]ed)"
    "|(un|no|without|missing|needs?|to)(label(s|l?ing)?|annotations?|tags?)|to(sort|annotate|classify)"
    "|unassigned|unsup(ervised)?",
}
_FILLER = (
    "seg|single|public|private|imgs?|images?|photos|data|set|labels?|annotations?|list|metadata|solution"
    "|groundtruth|loc|v|(un)?seen|split|dir"
)
_PATTERNS = {part: re.compile(f"({_FILLER})*({words})({_FILLER})*") for part, words in _WORDS.items()}
# As pandas, R, databases and people write a missing value, and the folders of `zsl sort`.
_NO_LABEL = re.compile(
    r"|-1(\.0)?|[-\u2013\u2014]|\?+|NA|<NA>|\\N|(?i:n/a|null|tbd|_+(doubtful|unknown|none)_*)|NaN|nan"
)
STAND_INS = {"train": ("train",), "val": ("val",), "test": ("test", "val")}  # in the order of preference


class MissingPartError(DataError):
    """A source has parts, but not the one that is wanted."""


@lru_cache(2**12)
def part_of(name: str) -> str:
    """Which part `train`, `seg_test`, `val2017`, `trainLabels.csv` or `test-00000-of-00002` is, or ""."""
    letters = re.sub(r"-\d+-of-\d+.*|\..*|[\W\d_]", "", name_key(name))
    return next((part for part, pattern in _PATTERNS.items() if pattern.fullmatch(letters)), "")


def parts_among(paths: Iterable[Path]) -> dict[Path, str]:
    """The part of each path that is one. A word that all share, as in `birds_train`, does not count."""
    words = {path: re.split(r"(?<=[^\W_])[ _-]+(?=[^\W\d_])(?!of-)", path.name) for path in paths}
    shared = set.intersection(*map(set, words.values())) if len(words) > 1 else set()
    own = {path: "_".join(word for word in each if word not in shared) for path, each in words.items()}
    parts = {path: part for path in own if (part := part_of(path.name) or part_of(own[path]))}
    starts = {path: part_of(each[0]) for path, each in words.items()}  # as of `train_cropped` and `val_raw`
    is_split_by_starts = all(starts.values()) and is_split(starts.values())
    return starts if is_split_by_starts and not is_split(parts.values()) else parts


def is_split(parts: Iterable[str]) -> bool:
    """Whether there is a training part, and one to test on."""
    parts = set(parts)
    return "train" in parts and bool(parts & {"val", "test"})


def marks_of_no_label(labels: Iterable[str], known: Sequence[object]) -> set[str]:
    """Those of `labels` that say "unlabelled", such as a blank, -1 or `_unlabeled`, unless they are known."""
    labels = set(labels)
    signed = not known and {label.lstrip("+").removesuffix(".0") for label in labels} == {"-1", "1"}
    classes = set(map(name_key, labels if signed else known))
    marks = (label for label in labels if _NO_LABEL.fullmatch(label) or part_of(label) == "unlabelled")
    # `_unknown` is never the class "unknown".
    return {label for label in marks if label[:1] in ("", "_") or name_key(label) not in classes}


def select_part(
    source: Path, labels: Sequence[str], parts: Sequence[str], wanted: str, known: Sequence[object]
) -> tuple[dict[int, str], str | None, list[str]]:
    """The rows of the part `wanted` with their labels, "" for none; the part that was taken; and notes.

    A row with no part is a training row. A source of one part is read whole.
    """
    marks, notes = marks_of_no_label(labels, known), []
    if words := sorted(marks - {""}):
        notes.append(f"{source}: {' and '.join(map(repr, words))} means no label, and is no class.")
    labels = ["" if label in marks else label for label in labels]
    if not any(parts):
        return dict(enumerate(labels)), None, notes
    parts = [part_of(part) or part or "train" for part in parts]
    counts = Counter(part for part in parts if part != "unlabelled")
    choices = [part for part in STAND_INS[wanted] if part in counts]
    if not choices and (len(counts) > 1 or wanted == "val"):
        raise MissingPartError(
            f"{source} has no {wanted} part, only {', '.join(counts)}. Mark some as {wanted!r}."
        )
    labelled = {part for part, label in zip(parts, labels, strict=True) if label}
    chosen = next(iter([part for part in choices if part in labelled] or choices or counts), wanted)
    if others := ", ".join(f"{count:,} of {part!r}" for part, count in counts.items() if part != chosen):
        notes.append(f"{source}: only the part {chosen!r} is read. Left out: {others}.")
    taken = {chosen, "unlabelled"} if wanted == "train" else {chosen}
    rows = {at: labels[at] if part == chosen else "" for at, part in enumerate(parts) if part in taken}
    return rows, chosen, notes
