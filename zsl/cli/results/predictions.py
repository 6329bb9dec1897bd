"""Each image's best classes, and their table, CSV and JSON. All are written as the images are read."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from zsl.cli.columns import print_blocks
from zsl.errors import ZslError, ZslWarning
from zsl.files import atomic_write

if TYPE_CHECKING:
    from zsl.cli.inputs import Block

FORMAT_VERSION = 1


class Prediction(NamedTuple):
    image: str
    best: list[tuple[Any, float]]  # classes with their probabilities, the likeliest first
    known: bool | None  # False is "none of these", and None that the model cannot tell
    label: Any = None  # the right class, where it is given


Batches = Iterable[list[Prediction]]


def predictions_of(
    chosen: Any, block: "Block", top: int, keep: float, adapted: Any = None
) -> list[Prediction]:
    """`adapted`, a transductive form of the classifier `chosen`, gives the probabilities if there is one."""
    classes, probabilities = chosen.classes_.tolist(), (adapted or chosen).predict_proba(block.features)
    best = (-probabilities).argsort(axis=1, kind="stable")[:, :top]
    if chosen.can_tell_strangers:
        known = chosen.is_known(block.features, keep).tolist()
    else:
        known = [None] * len(best)
        warn_of_open_known()
    return [
        Prediction(name, [(classes[at], round(float(row[at]), 6)) for at in columns], answer)
        for name, row, columns, answer in zip(block.names, probabilities, best, known, strict=True)
    ]


def warn_of_open_known() -> None:
    message = (
        "This model cannot yet tell an image of none of its classes, so `known` says nothing. "
        "A new `zsl fit` on several classes learns that."
    )
    warnings.warn(message, ZslWarning, stacklevel=2)


def print_table(batches: Batches, transductive: bool) -> None:
    words = {True: "yes", False: "no", None: "?"}
    blocks = (
        [(image, str(rank), name, f"{p:.3f}", words[known]) for image, rank, name, p, known in _rows(batch)]
        for batch in batches
    )
    print_blocks(_header(transductive), blocks)


def write_table(path: Path, batches: Batches, transductive: bool) -> None:
    from zsl.data.formats.tables import write_csv

    words = {True: "true", False: "false", None: ""}
    rows = ((*cells, words[known]) for batch in batches for *cells, known in _rows(batch))
    with naming_write_faults(path):
        write_csv(path, _header(transductive), rows)


def write_json(path: Path, batches: Batches, about: Mapping[str, Any]) -> None:
    """One prediction a line."""
    with text_file(path) as file:
        file.write("{\n")
        for key, value in {"format_version": FORMAT_VERSION, **about}.items():
            file.write(f'  "{key}": {json.dumps(value, ensure_ascii=False)},\n')
        file.write('  "predictions": [')
        for at, (image, best, known, _) in enumerate(each for batch in batches for each in batch):
            classes = [{"class": name, "probability": p} for name, p in best]
            record = json.dumps({"image": image, "classes": classes, "known": known}, ensure_ascii=False)
            file.write(f"{',' if at else ''}\n    {record}")
        file.write("\n  ]\n}\n")


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """It appears once it is whole. Bytes of a file's name that are no text are spelt out."""
    with (
        naming_write_faults(path),
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        yield file


@contextmanager
def naming_write_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ZslError(f"Could not write {path} ({error.strerror}).") from error


def _header(transductive: bool) -> tuple[str, ...]:
    return "image", "rank", "class", "transductive probability" if transductive else "probability", "known"


def _rows(batch: list[Prediction]) -> Iterator[tuple[str, int, str, float, bool | None]]:
    for image, best, known, _ in batch:
        for rank, (name, probability) in enumerate(best, start=1):
            yield image, rank, str(name), probability, known
