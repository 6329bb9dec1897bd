"""What a method gets: images to train on, to tune on, without labels and to be tested on, and names."""

import math
import re
import warnings
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import numpy as np

from zsl.classification.methods.vision_language.prompts import COLOURS, spoken
from zsl.data.dataset import ImageData, Split
from zsl.data.splits import choose_splits, place_in_class
from zsl.errors import DataError, DataWarning, SettingError, listed
from zsl.features.text.words import words_of

FEW_SHOT, BASE_TO_NEW = "few_shot", "base_to_new"
MOST_VALIDATION_SHOTS = 4
CODE_LETTERS = 6


@dataclass(frozen=True)
class Draw:
    """A split of the classes and images, with the rows that are for tuning, and those that are unlabelled."""

    split: Split
    validation: np.ndarray
    unlabelled: np.ndarray

    def rows(self) -> np.ndarray:
        split = self.split
        return np.concatenate(
            [split.train, split.test_seen, split.test_unseen, self.validation, self.unlabelled]
        )


@dataclass(frozen=True)
class Protocol:
    """The settings of configs/task/classification.yaml that divide the data."""

    split: str = "folds"
    fold: int | None = None
    seed: int = 0
    shots: int | None = None
    unlabelled: str | None = None
    test_share: float = 0.3

    def __post_init__(self) -> None:
        least = 0 if self.split == FEW_SHOT else 1
        if self.shots is not None and (type(self.shots) is not int or self.shots < least):
            raise SettingError(
                f"shots must be a whole number from {least}, or null for all, not {self.shots!r}."
            )
        choices = (None, "test") if self.holds_classes_out else (None, "train", "test")
        if self.unlabelled not in choices:
            raise SettingError(
                f"With split={self.split}, unlabelled must be null or one of {listed(choices[1:])}."
            )
        if not (isinstance(self.test_share, float) and 0 < self.test_share < 1):
            raise SettingError(f"test_share must be between 0 and 1, not {self.test_share!r}.")
        if self.fold not in (None, 0) and not self.holds_classes_out:
            raise SettingError(f"split={self.split} has one fold. Repeat it with other seeds: -m seed=0,1,2")

    @property
    def holds_classes_out(self) -> bool:
        """Whether this is the paper's protocol, whose unseen classes have test images only."""
        return self.split not in (FEW_SHOT, BASE_TO_NEW)

    @property
    def metrics(self) -> list[str]:
        """Those that a paper reports. The last is the one that ranks the methods."""
        return {FEW_SHOT: ["accuracy"], BASE_TO_NEW: ["base", "new", "h"]}.get(self.split, ["mau"])

    def draws(self, data: ImageData) -> list[Draw]:
        # One order for every number of shots, so that fewer shots are a part of more.
        order = np.random.default_rng(self.seed).permutation(len(data.labels))
        if self.holds_classes_out:
            splits = choose_splits(data, self.split, self.fold, self.seed)
            return [self._draw(data, split, order, order[:0], order[:0]) for split in splits]
        parts = self._random_parts(data.labels, order) if data.parts is None else data.parts
        new = data.classes[math.ceil(len(data.classes) / 2) :] if self.split == BASE_TO_NEW else []
        if self.split == BASE_TO_NEW and len(new) < 2:
            raise DataError(
                f"base_to_new needs four classes or more, and {data.name} has {len(data.classes)}."
            )
        is_new, is_train, is_test = np.isin(data.labels, new), parts == "train", parts == "test"
        train, seen, unseen = map(np.flatnonzero, (is_train & ~is_new, is_test & ~is_new, is_test & is_new))
        published = np.flatnonzero((parts == "val") & ~is_new)
        return [
            self._draw(
                data, Split(self.split, new, train, seen, unseen), order, published, np.flatnonzero(is_train)
            )
        ]

    def _random_parts(self, labels: np.ndarray, order: np.ndarray) -> np.ndarray:
        """`test_share` of each class is for testing, and one image at least is on each side."""
        names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if (counts < 2).any():
            raise DataError(
                f"A class needs an image to train on and one to test on: {listed(names[counts < 2])}."
            )
        tested = np.clip(np.round(self.test_share * counts), 1, counts - 1)
        parts = np.full(len(labels), "train")
        parts[order[place_in_class(labels[order]) < tested[codes[order]]]] = "test"
        return parts

    def _draw(
        self, data: ImageData, split: Split, order: np.ndarray, validation: np.ndarray, pile: np.ndarray
    ) -> Draw:
        def first(rows: np.ndarray, count: int) -> np.ndarray:
            shuffled = order[np.isin(order, rows)]
            return np.sort(shuffled[place_in_class(data.labels[shuffled]) < count])

        train = split.train
        if self.shots is not None:
            names, counts = np.unique(data.labels[train], return_counts=True)
            if len(short := names[counts < self.shots]):
                message = (
                    f"These classes have under {self.shots} training images, and give all: {listed(short)}."
                )
                warnings.warn(message, DataWarning, stacklevel=3)
            train = first(train, self.shots)
            spare = validation if len(validation) else np.setdiff1d(split.train, train)
            validation = first(spare, min(self.shots, MOST_VALIDATION_SHOTS))
        piles = {
            None: order[:0],
            "train": np.setdiff1d(pile, train),
            "test": split.test_unseen
            if self.holds_classes_out
            else np.union1d(split.test_seen, split.test_unseen),
        }
        return Draw(replace(split, train=train), validation, piles[self.unlabelled])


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
