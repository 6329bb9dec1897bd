"""Each image's best classes, as CSV and JSON. Both are written while the images are still being read."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from zsl.errors import ZslWarning
from zsl.files import naming_write_faults, text_file

FORMAT_VERSION = 1
JSON_KEYS = "format_version", "predictions"
SURE = 0.8  # an answer with a lower probability is doubtful


class Prediction(NamedTuple):
    image: str
    best: list[tuple[Any, float]]  # classes with their probabilities, the likeliest first
    known: bool | None  # False is "none of these", and None that the model cannot tell
    label: Any = None  # the right class, where it is given

    def as_json(self) -> dict[str, Any]:
        classes = [{"class": name, "probability": probability} for name, probability in self.best]
        return {"image": self.image, "classes": classes, "known": self.known}


Batches = Iterable[list[Prediction]]


def predictions_of(
    classifier: Any, names: Sequence[str], features: Any, top: int = 1, keep: float = 0.95
) -> list[Prediction]:
    """The `top` classes of each row of `features`, from what `model.classifier(among)` returns."""
    classes, probabilities = classifier.classes_.tolist(), classifier.predict_proba(features)
    best = (-probabilities).argsort(axis=1, kind="stable")[:, :top]
    if classifier.can_tell_unknown:
        known = classifier.is_known(features, keep).tolist()
    else:
        known = [None] * len(best)
        warn_of_open_known()
    return [
        Prediction(name, [(classes[at], round(float(row[at]), 6)) for at in columns], answer)
        for name, row, columns, answer in zip(names, probabilities, best, known, strict=True)
    ]


def warn_of_open_known() -> None:
    message = (
        "This model cannot yet tell an image of none of its classes, so `known` says nothing. "
        "Give it labelled images of two or more classes."
    )
    warnings.warn(message, ZslWarning, stacklevel=2)


def as_json(
    predictions: Iterable[Prediction], among: Any = "all", transductive: bool = False
) -> dict[str, Any]:
    """The content of the file that `write_json` writes."""
    records = [each.as_json() for each in predictions]
    return {
        "format_version": FORMAT_VERSION,
        "among": among,
        "transductive": transductive,
        "predictions": records,
    }


def write_json(path: Path, batches: Batches, about: Mapping[str, Any]) -> None:
    """Write one prediction a line. `about` has the other arguments of `as_json`."""
    with text_file(path) as file:
        file.write("{\n")
        for key, value in as_json([], **about).items():
            if key != "predictions":
                file.write(f'  "{key}": {json.dumps(value, ensure_ascii=False)},\n')
        file.write('  "predictions": [')
        for at, each in enumerate(each for batch in batches for each in batch):
            file.write(f"{',' if at else ''}\n    {json.dumps(each.as_json(), ensure_ascii=False)}")
        file.write("\n  ]\n}\n")


def write_table(path: Path, batches: Batches, transductive: bool) -> None:
    from zsl.data.formats.tables import write_csv

    words = {True: "true", False: "false", None: ""}
    rows = ((*cells, words[known]) for batch in batches for *cells, known in rows_of(batch))
    with naming_write_faults(path):
        write_csv(path, header_of(transductive), rows)


def header_of(transductive: bool) -> tuple[str, ...]:
    return "image", "rank", "class", "transductive probability" if transductive else "probability", "known"


def rows_of(batch: list[Prediction]) -> Iterator[tuple[str, int, str, float, bool | None]]:
    """One row for each of an image's best classes."""
    for image, best, known, _ in batch:
        for rank, (name, probability) in enumerate(best, start=1):
            yield image, rank, str(name), probability, known
