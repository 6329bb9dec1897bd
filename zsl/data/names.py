"""Matching class and column names as people type them."""

import difflib
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from zsl.errors import DataWarning, listed

NONE_OF_THESE = "none of these"  # a label, and no class


def tidy(name: object) -> str:
    """`name` as it is shown: composed Unicode, single spaces, and none at the ends."""
    visible = str(name).replace("\ufeff", "").replace("\u200b", "").replace("\0", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: object) -> str:
    """What two spellings of one name share, whatever their case, spaces, underscores and Unicode form."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    # Windows drops the full stop from a folder named "Passer sp."
    key = tidy(folded.replace("_", " ").replace("’", "'")).rstrip(". ") or tidy(name)
    # A spreadsheet turns the class 007 into 7, and pandas turns 7 into 7.0.
    number = re.fullmatch(r"([0-9]+)(?:[.,]0)?", key)
    return number[1].lstrip("0") or "0" if number else key


def column_key(name: object) -> str:
    """What `ImageId`, `image_id` and `Image ID` share."""
    return re.sub(r"(?<=[a-z]{2})[ -](?=[a-z]{2})", "", name_key(name))


def positions_of(header: Sequence[object], names: Iterable[str]) -> list[int]:
    """Where `header` has the first of `names` that it has at all."""
    keys: list[str] = []
    for name in names:
        if exact := [at for at, cell in enumerate(header) if cell == name]:  # `t` and `T` may be two columns
            return exact
        keys, wanted = keys or list(map(column_key, header)), column_key(name)
        if found := [at for at, key in enumerate(keys) if key == wanted]:
            return found
    return []


def named(header: Sequence[str], names: Iterable[str]) -> list[str]:
    """The columns that have one of `names`, in the order of `names`."""
    keys = set(map(column_key, header))
    places = (positions_of(header, [name]) for name in names if column_key(name) in keys)
    return list(dict.fromkeys(header[found[0]] for found in places))


def one_spelling(names: Iterable[str], source: object) -> dict[str, str]:
    """Each of `names` to the commonest spelling of its class, with a warning if `source` has several."""
    counts = Counter(names)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in counts.items():
        spellings[name_key(name)][tidy(name)] += count
    if merged := [" = ".join(group) for group in spellings.values() if len(group) > 1]:
        message = f"{source}: these names are taken as one class: {listed(merged)}. Rename any that are two."
        warnings.warn(message, DataWarning, stacklevel=2)
    return {name: spellings[name_key(name)].most_common(1)[0][0] for name in counts}


def match_names(names: Iterable[Any], known: Iterable[Any]) -> dict[Any, Any]:
    """Each of `names` that is one of the classes `known`, to that class as `known` spells it.

    Case, spacing and underscores never matter. A number in front (`001.Red_Disc`) and marks between words
    (`red+disc`) are passed over where only one name and one class then agree.
    """
    names, by_key = list(names), {name_key(name): name for name in known}
    matched = {name: by_key[name_key(name)] for name in names if name_key(name) in by_key}
    taken = set(matched.values())
    alike: dict[str, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for name in dict.fromkeys(name for name in names if name not in matched):
        alike[_number_and_words(name)[1]][0].append(name)
    for name in (name for name in by_key.values() if name not in taken):
        alike[_number_and_words(name)[1]][1].append(name)
    for given, classes in alike.values():
        numbers = {_number_and_words(name)[0] for name in given + classes} - {""}
        # "3 series" is not "5 series"
        if len(set(map(name_key, given))) == len(classes) == 1 and len(numbers) < 2:
            matched |= dict.fromkeys(given, classes[0])
    return matched


def joining_notes(matched: Mapping[Any, Any]) -> list[str]:
    """A line for the user on the pairs of `match_names` that differ by more than case and spacing."""
    pairs = [f"{name} = {known}" for name, known in matched.items() if name_key(name) != name_key(known)]
    return [f"Names taken as one class: {listed(pairs)}."] if pairs else []


def _number_and_words(name: object) -> tuple[str, str]:
    """The number or WordNet id in front, and the rest without the marks between its words."""
    front = re.match(r"(n\d{8}|\d+)[ .+-]+(?=[^\W\d])", key := name_key(name))
    words = key[front.end() :] if front else key
    # The marks of "B+" and of "737-300" tell classes apart.
    words = re.sub(r"(?<=[^\W\d])[ ,'+–-]+(?=\w)|(?<=\d)[ ,'+–-]+(?=[^\W\d])", "", words)
    return name_key(front[1]) if front else "", words


def nearest_name(name: str, others: Iterable[str]) -> str | None:
    """The one of `others` that `name` may be a slip for."""
    return _nearest(name, {_loose_key(other): other for other in others})


def near_pairs(names: Iterable[str], classes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each of `names` that may be a slip for one of `classes`, with it. "class 11" is none for "class 1"."""
    known = [(re.sub(r"\d", "", other), _loose_key(other), other) for other in classes]
    for name in names:
        words = re.sub(r"\d", "", name)
        if near := _nearest(name, {key: other for its_words, key, other in known if its_words != words}):
            yield name, near


def _nearest(name: str, by_key: Mapping[str, str]) -> str | None:
    key = _loose_key(name)
    # One wrong letter in four, as in "crwo", is a slip too.
    close = difflib.get_close_matches(key, by_key, n=1, cutoff=0.75 if len(key) == 4 else 0.8)
    return by_key[close[0]] if close else None


def _loose_key(name: str) -> str:
    """Without accents, punctuation or a number in front."""
    letters = unicodedata.normalize("NFKD", re.sub(r"^\d+[\W_]+(?=\D)", "", name_key(name)))
    return "".join(filter(str.isalnum, letters)) or name
