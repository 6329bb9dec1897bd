"""The write-ahead log of the labelling page, which lies beside the model.

An answer is synced to this file before the page confirms it, and reaches the model's file a moment later.
The log also keeps what a model does not: skips, which images were drawn at random, the undo history and the
accuracy curve. Each line after `HEADER` is a JSON object of one of the kinds in `Journal._apply`.
Images go by content hash.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zsl.errors import OutputError
from zsl.files import naming_write_faults, text_file

# An answer is a class, NONE_OF_THESE, this, or None for an image that has none.
SKIPPED = ""
HEADER = '{"format": "zsl labels", "format_version": 1}'


class Journal:
    """The state that the log's lines add up to. One process at a time may have it open.

    Attributes:
        answers: each image's latest answer, the most recent last.
        unsaved: the answers that the model's file may lack.
        random: the images that were asked for at random, and whether the model then called each unknown.
        confirmed: the images whose present label was given twice.
        history: the entries that can be undone, the most recent last.
        curve: the accuracy estimates, by rising number of labels.
        former_names: the names that `--classes` has listed, or that classes had before they were renamed.
    """

    def __init__(self, model: Path) -> None:
        self.path = model.with_name(f"{model.stem}.labels.jsonl")
        self.answers: dict[str, Any] = {}
        self.unsaved: dict[str, Any] = {}
        self.random: dict[str, bool] = {}
        self.confirmed: set[str] = set()
        self.history: list[dict[str, Any]] = []
        self.curve: list[dict[str, Any]] = []
        self.former_names: list[Any] = []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o666, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise OutputError(f"Another `zsl label` has {model} open. Use its page, or stop it.") from None
        lines = self.path.read_bytes().splitlines() if self.path.exists() else [HEADER.encode()]
        if lines[:1] != [HEADER.encode()]:
            self._lock.release()
            raise OutputError(f"{self.path} is not a log that this zsl wrote. Choose another --model.")
        for line in lines:
            with suppress(ValueError):  # a line that was cut short was never confirmed
                self._apply(json.loads(line))

    def append(self, **entry: Any) -> None:
        """Return once the entry is on the disk."""
        if not self.path.exists():
            with text_file(self.path) as start:
                start.write(HEADER)
        with naming_write_faults(self.path), self.path.open("ab") as file:
            # The line break comes first, so that an earlier line that was cut short cannot spoil this one.
            file.write(b"\n" + json.dumps(entry).encode())
            file.flush()
            os.fsync(file.fileno())
        self._apply(entry)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def _apply(self, entry: dict[str, Any]) -> None:
        match entry:
            case {"answers": answers}:
                self.history.append(entry)
                self._set(answers)
            case {"undone": answers}:
                del self.history[-1:]
                self._set(answers)
            case {"saved": keys}:
                for key in keys:
                    self.unsaved.pop(key, None)
            case {"restored": keys}:
                self.unsaved = {key: self.answers[key] for key in keys if key in self.answers}
            case {"renamed": old, "to": new}:
                self.former_names.append(old)
                changes = [each for action in self.history for each in action["answers"]]
                for table in self.answers, self.unsaved:
                    table.update({key: new for key, answer in table.items() if answer == old})
                for each in changes:
                    each.update({field: new for field in ("answer", "before") if each[field] == old})
            case {"listed": names}:
                self.former_names += names
            case {"estimate": point}:
                self.curve = [*(each for each in self.curve if each["labels"] < point["labels"]), point]

    def _set(self, answers: list[dict[str, Any]]) -> None:
        for each in answers:
            key = each["image"]
            self.answers.pop(key, None)
            self.answers[key] = self.unsaved[key] = each["answer"]
            if each["answer"] == each["before"]:
                self.confirmed.add(key)
            else:
                self.confirmed.discard(key)
            if "unknown_when_drawn" in each:
                self.random.setdefault(key, each["unknown_when_drawn"])
