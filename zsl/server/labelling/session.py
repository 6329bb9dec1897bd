"""What the labelling page can ask and do, with no HTTP in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsl.classification import NONE_OF_THESE
from zsl.data.names import match_names, name_key, tidy
from zsl.errors import DataError, UnknownNameError
from zsl.features.images.extraction import Block
from zsl.results.predictions import SURE
from zsl.server.labelling.journal import SKIPPED
from zsl.server.labelling.pile import SAMPLE
from zsl.server.labelling.scores import Scores
from zsl.server.labelling.stopping import advice_of, estimate_of
from zsl.server.labelling.store import Store, is_label

SCREEN, RANDOM_A_SCREEN = 12, 3
GUESSES = 3  # on a card
RESCORED = 1000  # images, before a view is listed; the rest follow in the background


@dataclass(frozen=True)
class Answer:
    """What the user says of one image.

    Args:
        image: its number.
        answer: a class's name, `NONE_OF_THESE` or `SKIPPED`.
        accepted: she left it as the page showed it. That does not replace an answer given since.
        shown: the answer that the image had on her page.
    """

    image: int
    answer: str
    accepted: bool = False
    shown: str | None = None


class Session:
    """One run of `zsl label`. Its public methods may be called from any thread, and return JSON's types.

    Attributes:
        faults: what went wrong in the background, by the name of the job.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.pile, self.journal = store, store.pile, store.journal
        self.scores = Scores(self.pile)
        self.faults: dict[str, str] = {}
        self._learned = -1
        self._has_estimate = False
        self._asked: list[int] = []  # the present screen of the view "next", which every tab shares
        self._drawn: set[int] = set()

    def add_images(self, block: Block) -> None:
        with self.store.lock:
            self.store.admit(self.pile.add(block))

    def learn(self) -> None:
        """Bring the classifier and the estimate up to date."""
        with self.store.lock:
            self.store.follow_file()
            self.store.give_pile()
            if self._learned != self.store.version:
                self.scores.use(self.store.model.classifier("all"))
                self._estimate()
                self._learned = self.store.version

    def screen(self, view: str = "next", name: str = "", page: int = 0) -> dict[str, Any]:
        """One screen of a view: "next", "random", or one of `_listed`. The view "class" takes a `name`."""
        with self.store.lock:
            if not self.pile.is_read and np.count_nonzero(self._open()) < 2 * SCREEN:
                return self._screen(view, name, [], waiting=True)
            self.learn()
            if view == "next":
                return self._screen(view, name, self._next())
            if view == "random":
                return self._screen(view, name, self._draw(SCREEN))
            numbers = self._listed(view, name)
            page = min(page, max(len(numbers) - 1, 0) // SCREEN)
            shown = numbers[page * SCREEN : (page + 1) * SCREEN]
            return self._screen(view, name, shown, page=page, pages=-(-len(numbers) // SCREEN))

    def answer(
        self, answers: Sequence[Answer], view: str = "next", name: str = "", screen: Sequence[int] = ()
    ) -> dict[str, Any]:
        """Put the answers on the disk, as one step to undo. The rest says where undoing leads back to."""
        with self.store.lock:
            self.store.follow_file()
            known = {str(each): each for each in (*self.store.classes, NONE_OF_THESE, SKIPPED)}
            keys, changes = [self._key(each.image) for each in answers], []
            self.store.look_up([each.image for each in answers])
            for each, key in zip(answers, keys, strict=True):
                if each.answer not in known:
                    raise UnknownNameError(f"The model no longer has a class {each.answer!r}.")
                before = self.store.answers[each.image]
                if each.accepted and _text(before) != each.shown:
                    continue
                change: dict[str, Any] = {"image": key, "file": self.pile.names[each.image]}
                change |= {"answer": known[each.answer], "before": before}
                if each.image in self._drawn and before is None:
                    change["unknown_when_drawn"] = not self.scores.known[each.image]
                changes.append(change)
            if changes:
                self.store.record("answers", changes, view=view, name=name, screen=[*map(self._key, screen)])
            return {"saved": len(changes), "status": self.status()}

    def undo(self) -> dict[str, Any]:
        """Take back the last step, but for the images that have changed since. Returns its screen."""
        with self.store.lock:
            self.store.follow_file()
            if not self.journal.history:
                raise DataError("There is nothing to undo.")
            last, numbers = self.journal.history[-1], self.pile.numbers
            if not self.pile.is_read and any(each["image"] not in numbers for each in last["answers"]):
                raise DataError("The photographs of that step are still being read. Try again soon.")
            possible = {*self.store.classes, NONE_OF_THESE, SKIPPED, None}
            changes = [
                {**each, "answer": each["before"], "before": each["answer"]}
                for each in last["answers"]
                if each["image"] in numbers
                and self.store.answers[numbers[each["image"]]] == each["answer"] != each["before"]
                and each["before"] in possible
            ]
            self.store.record("undone", changes)
            self.learn()
            keys = last["screen"] or [each["image"] for each in changes]
            shown = [numbers[key] for key in keys if key in numbers]
            if last["view"] == "next":
                self._asked = shown
            undone = [numbers[each["image"]] for each in changes]
            return self._screen(last["view"], last["name"], shown, undone=undone)

    def edit_class(self, name: str, description: str = "", old: str | None = None) -> dict[str, Any]:
        """Add the class `name`, or give the class `old` this name and description."""
        name, description = tidy(name), description.strip()
        if not name or name_key(name) == name_key(NONE_OF_THESE):
            raise DataError(f"A class needs a name, and {NONE_OF_THESE!r} is taken.")
        with self.store.editing() as model:
            classes = {str(each): each for each in self.store.classes}
            if old is None and (taken := match_names([name], classes)):
                raise DataError(f"There is already a class {taken[name]!r}.")
            if old is not None and old not in classes:
                raise UnknownNameError(f"The model no longer has a class {old!r}.")
            held = name if old is None else classes[old]
            self.store.version += 1
            if old not in (None, name):
                model.rename_class(held, name)
                self.store.answers[self.store.answers == held] = name
                self.journal.append(renamed=held, to=name)
                held = name
            if old is None or description not in ("", self._descriptions().get(held)):
                model.add_classes({held: description} if description else [held])
        return {"name": name, "status": self.status()}

    def status(self) -> dict[str, Any]:
        """The counts, the classes, the estimate and the advice."""
        with self.store.lock:
            self.store.follow_file()
            pile, scores, is_open = self.pile, self.scores, self._open()
            counts = Counter(self.store.answers[pile.usable & ~is_open])
            guessed, texts = Counter(scores.guess[is_open & scores.known]), self._descriptions()
            settled = self._learned == self.store.version and not len(scores.stale())
            # Until all are scored again, the first ones stand for the pile.
            scored = np.flatnonzero(is_open & scores.has_score)[: None if settled else SAMPLE]
            in_doubt = float(self._doubtful()[scored].mean()) if len(scored) else 1.0
            curve = self.journal.curve if self._has_estimate else []
            advice = advice_of(curve, in_doubt)
            return {
                "folder": str(pile.folder),
                "model": str(self.store.path),
                "none": NONE_OF_THESE,
                "sure": SURE,
                "total": len(pile),
                "read": pile.read,
                "unreadable": len(pile.unreadable),
                "first_unreadable": pile.unreadable[:20],
                "open": int(np.count_nonzero(is_open)),
                "labelled": counts.total() - counts[SKIPPED],
                "skipped": counts[SKIPPED],
                "rejected": counts[NONE_OF_THESE],
                "doubtful": round(in_doubt * np.count_nonzero(is_open)),
                "unknown": int(np.count_nonzero(is_open & ~scores.known)),
                "settled": settled,
                "classes": [
                    {
                        "name": str(each),
                        "description": texts.get(each, ""),
                        "labelled": counts[each],
                        "guessed": guessed[each],
                    }
                    for each in self.store.classes
                ],
                "curve": curve,
                "advice": "done" if pile.is_read and not is_open.any() else advice,
                "can_undo": bool(self.journal.history),
                "faults": list(self.faults.copy().values()),
            }

    def _open(self) -> np.ndarray:
        return self.pile.usable & np.equal(self.store.answers, None)  # type: ignore[call-overload]

    def _doubtful(self) -> np.ndarray:
        return self.scores.has_score & self.scores.known & (self.scores.probability < SURE)

    def _key(self, number: int) -> str:
        if number not in self.pile.keys:
            raise DataError(f"There is no image {number}.")
        return self.pile.keys[number]

    def _descriptions(self) -> dict[Any, str]:
        described = self.store.model.descriptions_ | self.store.model.new_descriptions_
        return {name: "\n".join(texts) for name, texts in described.items() if isinstance(texts, tuple)}

    def _next(self) -> list[int]:
        is_open = self._open()
        if not is_open[self._asked].any():
            drawn = self._draw(RANDOM_A_SCREEN)
            is_open[drawn] = False
            # Labels within the sample spare the model a new neighbour graph.
            candidates = np.flatnonzero(is_open)[: max(np.count_nonzero(is_open[:SAMPLE]), 20 * SCREEN)]
            if count := min(SCREEN - len(drawn), len(candidates)):
                candidates = candidates[self.store.model.suggest(self.pile.features[candidates], count)]
            self._asked = [*drawn, *candidates.tolist()]
            # Images with the same guess are easier to check side by side.
            self.scores.update(self._asked)
            self._asked.sort(key=lambda number: str(self.scores.guess[number]))
        return self._asked

    def _draw(self, count: int) -> list[int]:
        drawn = np.flatnonzero(self._open())[:count].tolist()
        self._drawn.update(drawn)
        return drawn

    def _listed(self, view: str, name: str) -> list[int]:
        answers, scores, is_open = self.store.answers, self.scores, self._open()
        if view == "errors":
            return self._likely_errors()
        if view == "skipped":
            return np.flatnonzero(answers == SKIPPED).tolist()
        if view == "labelled":
            recency = {key: at for at, key in enumerate(self.journal.answers)}
            return sorted(self._labelled(), key=lambda number: -recency.get(self.pile.keys[number], -1))
        held = {str(each): each for each in self.store.classes}.get(name, name)

        def in_view() -> np.ndarray:
            if view == "class":
                return is_open & scores.known & (scores.guess == held)
            return is_open & (self._doubtful() if view == "doubtful" else ~scores.known)

        stale = scores.stale()  # its own come first, and then those whose guess may well change
        scores.update(stale[(scores.probability - in_view())[stale].argsort(kind="stable")[:RESCORED]])
        numbers = np.flatnonzero(in_view())
        labelled = np.flatnonzero(answers == held).tolist() if view == "class" else []
        return [*numbers[scores.probability[numbers].argsort(kind="stable")].tolist(), *labelled]

    def _labelled(self) -> list[int]:
        return np.flatnonzero(self.pile.usable & ~self._open() & (self.store.answers != SKIPPED)).tolist()

    def _likely_errors(self) -> list[int]:
        numbers = [each for each in self._labelled() if self.pile.keys[each] not in self.journal.confirmed]
        numbers = [each for each in numbers if self.store.answers[each] != NONE_OF_THESE]
        if not numbers:
            return []
        model = self.store.model
        by_row = dict(zip(model.labelled_rows(self.pile.features[numbers]).tolist(), numbers, strict=True))
        errors = model.label_errors(len(model.labels_))
        return [by_row[row] for row in errors["row"][errors["probability"] >= 0.5] if row in by_row]

    def _estimate(self) -> None:
        """Judge the model on the images drawn at random, each without its own label.

        They count up to the first image with no answer, so that images added since get their share.
        """
        answers, keys, drawn = self.store.answers, self.pile.keys, self.journal.random
        end = np.append(self._open(), True).argmax()
        checks = [each for each in range(end) if keys.get(each) in drawn and is_label(answers[each])]
        right = [drawn[keys[each]] for each in checks if answers[each] == NONE_OF_THESE]
        if named := [each for each in checks if answers[each] != NONE_OF_THESE]:
            guesses = self.store.model.leave_one_out(self.pile.features[named]).argmax(1)
            right += (self.scores.classifier.classes_[guesses] == answers[named]).tolist()
        self._has_estimate = len(right) >= RANDOM_A_SCREEN
        # Within a screen only the corrections are in, which are no fair sample.
        midway = 0 < np.count_nonzero(self._open()[self._asked]) < len(self._asked)
        if self._has_estimate and not midway:
            labels = len(self.store.model.labels_)
            if [point := estimate_of(right, labels)] != self.journal.curve[-1:]:
                self.journal.append(estimate=point)

    def _screen(self, view: str, name: str, numbers: list[int], **more: Any) -> dict[str, Any]:
        cards = self._cards(numbers) if numbers else []
        return {"view": view, "name": name, "cards": cards, "status": self.status(), **more}

    def _cards(self, numbers: list[int]) -> list[dict[str, Any]]:
        self.store.look_up(numbers)
        probabilities, answers = self.scores.update(numbers), self.store.answers[numbers]
        # A label would vote for itself.
        if named := [at for at, each in enumerate(answers) if is_label(each) and each != NONE_OF_THESE]:
            probabilities[named] = self.store.model.leave_one_out(self.pile.features[numbers][named])
        classes = self.scores.classifier.classes_
        return [
            {
                "image": number,
                "file": self.pile.names[number],
                "answer": _text(answer),
                "guesses": [
                    {"name": str(classes[at]), "probability": float(row[at])}
                    for at in (-row).argsort(kind="stable")[:GUESSES]
                ],
                "known": bool(self.scores.known[number]),
                "random": number in self._drawn,
            }
            for number, answer, row in zip(numbers, answers, probabilities, strict=True)
        ]


def _text(answer: Any) -> str | None:
    return None if answer is None else str(answer)
