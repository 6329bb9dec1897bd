"""Sittings at the labelling page, answered truly, on the stored features of `domains/` in the data folder."""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import zsl
from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.data.downloads import find
from zsl.errors import UnreadableFileError
from zsl.server.labelling.simulation import accuracy_on_the_rest, label_truly, session_on

LABELS = {"steel": 24, "eurosat": 50}
DOMAINS = "birds", "dtd", "eurosat", "flowers", "grocery", "pets", "steel"
SITTINGS, LABELS_A_SITTING = 21, 72


class Sitting(NamedTuple):
    accuracy: float  # on the images that have no label
    low: float  # of the page's interval
    high: float


def run(quick: bool) -> list[Measurement]:
    rows = []
    for name, labels in LABELS.items():
        work = partial(_sittings, [name] * (1 if quick else 5), labels, quick)
        row, found = measure(f"{name}, {labels} labels", work)
        accuracies = [each.accuracy for each in found]
        spread = f"{len(found)} sittings, from {min(accuracies):.1%} to {max(accuracies):.1%}"
        rows.append(replace(row, note=f"{np.mean(accuracies):.1%} right on the rest; {spread}"))
    names = list(islice(cycle(DOMAINS), 1 if quick else SITTINGS))
    work = partial(_sittings, names, LABELS_A_SITTING, quick)
    row, found = measure(f"{len(names)} sittings of {LABELS_A_SITTING} labels, in all domains", work)
    held = sum(each.low <= each.accuracy <= each.high for each in found)
    width = np.mean([each.high - each.low for each in found])
    return [
        *rows,
        replace(row, note=f"the interval holds the accuracy {held} times, and is {width:.0%} wide"),
    ]


def _sittings(names: list[str], labels: int, quick: bool) -> list[Sitting]:
    found = []
    for seed, name in enumerate(names):
        model, features, truth = _made_up() if quick else _domain(name)
        with TemporaryDirectory() as folder:
            model.add_classes(np.unique(truth).tolist()).save(path := Path(folder, "model.pt"))
            with session_on(path, features, seed) as (session, rows):
                estimate = label_truly(session, truth[rows].tolist(), labels)["status"]["curve"][-1]
                found.append(
                    Sitting(accuracy_on_the_rest(session, truth[rows]), estimate["low"], estimate["high"])
                )
    return found


def _domain(name: str) -> tuple[zsl.VisionLanguageClassifier, np.ndarray, np.ndarray]:
    """The model gets no prompt, as from a user who gives only the names."""
    if not (path := find(f"domains/{name}.npz")):
        raise UnreadableFileError(
            f"There is no domains/{name}.npz in ZSL_DATA_DIR. See docs/methods/results.md."
        )
    with np.load(path) as stored:
        return zsl.VisionLanguageClassifier(), stored["features"].astype(np.float32), stored["labels"]


def _made_up() -> tuple[zsl.VisionLanguageClassifier, np.ndarray, np.ndarray]:
    return zsl.VisionLanguageClassifier(None), *SyntheticClasses(5, 16).images(120)
