"""The model and its labels, kept in step with the model's file, which other commands may rewrite."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from zsl.classification import NONE_OF_THESE
from zsl.errors import ModelFileError
from zsl.files import locked, stamp_of
from zsl.server.labelling.journal import SKIPPED, Journal
from zsl.server.labelling.pile import SAMPLE, Pile


class Store:
    """The labels are those of the model's file, and then the journal's unsaved ones.

    Hold `lock` around any use but `save` and `editing`, which take it once they have the file.

    Attributes:
        answers: each image's answer, by its number.
        version: rises whenever the model changes.
    """

    def __init__(self, path: Path, load: Callable[[], Any], pile: Pile, journal: Journal) -> None:
        self.path, self.pile, self.journal, self._load = path, pile, journal, load
        self.lock = RLock()
        self.answers = np.full(len(pile), None, object)
        self._stamp, self.model = stamp_of(path), load()
        self.version = self._saved_version = self._given = 0
        self._is_writing = False

    @property
    def classes(self) -> list[Any]:
        return [*self.model.classes_.tolist(), *self.model.new_descriptions_]

    @property
    def is_saved(self) -> bool:
        return self.version == self._saved_version

    def admit(self, numbers: Sequence[int]) -> None:
        """Look up the answers of images that have just been read."""
        self.look_up(numbers)
        self._teach([number for number in numbers if self.pile.keys[number] in self.journal.unsaved])

    def look_up(self, numbers: Sequence[int]) -> None:
        """Take these images' labels from the model, to which two files with the same pixels are one image."""
        if not len(numbers):
            return
        for number, label in zip(numbers, self.model.labels_of(self.pile.features[numbers]), strict=True):
            skipped = label is None and self.journal.answers.get(self.pile.keys[number]) == SKIPPED
            self.answers[number] = SKIPPED if skipped else label

    def record(self, kind: str, changes: list[dict[str, Any]], **about: Any) -> None:
        """Write the changes to the journal as an entry of this `kind`, and then give them to the model."""
        self.journal.append(**{kind: changes}, **about)
        self._teach([self.pile.numbers[each["image"]] for each in changes])
        if any(is_label(each["before"]) for each in changes):  # a copy's label changes too
            self.look_up(np.flatnonzero(self.answers != None).tolist())  # noqa: E711

    def give_pile(self) -> None:
        """Give the model the sample's images that were read since the last call."""
        end = min(self.pile.read, SAMPLE)
        numbers = self._given + np.flatnonzero(self.pile.usable[self._given : end])
        if len(numbers):
            self.model.add_unlabelled(self.pile.features[numbers])
            self.version += 1
        self._given = end

    def follow_file(self) -> None:
        """Take up what another command has written to the model's file."""
        if self._is_writing or (stamp := stamp_of(self.path)) in (self._stamp, None):
            return
        model = self._load()
        if model.image_features != self.model.image_features:
            raise ModelFileError(f"{self.path} now has other image features. Start `zsl label` again.")
        self.model, self._stamp, self._given = model, stamp, 0
        self.version += 1
        self._follow_renaming()
        self.admit(np.flatnonzero(self.pile.usable).tolist())

    def save(self) -> None:
        with self.editing():
            pass

    @contextmanager
    def editing(self) -> Iterator[Any]:
        """Yield the newest model, and save it afterwards. Other commands wait, and the page does not."""
        with locked(self.path):
            with self.lock:
                self.follow_file()
                yield self.model
                model, version, self._is_writing = copy(self.model), self.version, True
                held = {key: each for key, each in self.journal.unsaved.items() if key in self.pile.numbers}
            try:
                model.save(self.path)
                self._stamp, self._saved_version = stamp_of(self.path), version
            finally:
                self._is_writing = False
            with self.lock:
                if saved := [key for key, each in held.items() if self.journal.unsaved[key] == each]:
                    self.journal.append(saved=saved)

    def _teach(self, numbers: list[int]) -> None:
        if not numbers:
            return
        self.answers[numbers] = [self.journal.unsaved[self.pile.keys[number]] for number in numbers]
        features = self.pile.features
        if labelled := [number for number in numbers if is_label(self.answers[number])]:
            files = [str(self.pile.path(number)) for number in labelled]
            self.model.add_examples(features[labelled], self.answers[labelled].tolist(), files=files)
        others = [number for number in numbers if not is_label(self.answers[number])]
        if others and (held := np.array(others)[self.model.labelled_rows(features[others]) >= 0]).size:
            self.model.remove_examples(features[held])
        self.version += 1

    def _follow_renaming(self) -> None:
        """A class that is gone, and whose images now all have one other label, was renamed."""
        for old in set(self.answers) - {*self.classes, NONE_OF_THESE, SKIPPED, None}:
            now = set(self.model.labels_of(self.pile.features[self.answers == old])) - {None}
            if len(now) == 1:
                self.journal.append(renamed=old, to=now.pop())


def is_label(answer: Any) -> bool:
    return answer is not None and answer != SKIPPED
