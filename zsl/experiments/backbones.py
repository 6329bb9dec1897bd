"""Comparing backbones on labelled photographs: accuracy from names and a few labels, speed and download."""

import io
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from zsl.arrays import resolve_device
from zsl.classification.methods.vision_language.estimator import VisionLanguageClassifier
from zsl.data.dataset import ImageData
from zsl.errors import DataError, listed
from zsl.features import choose_backbone

SHOTS = 0, 1, 4


class Sample(NamedTuple):
    """The photographs of one data set that every backbone is tried on."""

    name: str
    files: list[Any]
    labels: np.ndarray
    prompt: str | None
    ranks: np.ndarray  # (draws, files): each photograph's place in a shuffle of its class


class Result(NamedTuple):
    networks: list[str]
    accuracy: np.ndarray  # (data sets, shots, draws): the mean over classes
    per_second: float
    cpu_seconds: float  # for a photograph, over all threads
    megabytes: float


def sample_of(data: ImageData, name: str, prompt: str | None, images: int, draws: int, seed: int) -> Sample:
    """About `images` photographs, shared evenly among the classes, but eight a class where it has them."""
    if data.images is None or len(data.classes) < 2:
        raise DataError(f"Comparing backbones needs photographs of two classes or more, which {name} lacks.")
    random, each = np.random.default_rng(seed), max(2 * max(SHOTS), images // len(data.classes))
    groups = {
        label: random.permutation(np.flatnonzero(data.labels == label))[:each] for label in data.classes
    }
    if small := [label for label, rows in groups.items() if len(rows) <= max(SHOTS)]:
        raise DataError(
            f"A class needs {max(SHOTS) + 1} photographs, so that one is left to test on. "
            f"In {name}, add more to {listed(small)}, or leave them out."
        )
    rows = np.concatenate(list(groups.values()))
    ranks = [np.concatenate([random.permutation(len(own)) for own in groups.values()]) for _ in range(draws)]
    return Sample(name, [data.images[at] for at in rows], data.labels[rows], prompt, np.stack(ranks))


def try_backbone(option: str, samples: Sequence[Sample], device: str = "auto") -> Result:
    """What `zsl fit --backbone OPTION` would give on these photographs."""
    checkpoint, extractor = choose_backbone(option, reads_text=True, device=device)
    accuracy = []
    for sample in samples:
        model = VisionLanguageClassifier(checkpoint, prompt=sample.prompt, device=device)
        accuracy.append(accuracies(model, extractor.extract(sample.files), sample))
    parts: Any = getattr(extractor, "parts", [extractor])
    size = sum(path.stat().st_size for part in parts for path in part.files().weights())
    files = [file for row in zip(*(sample.files for sample in samples), strict=False) for file in row]
    speed = _speed(extractor, files, 16 if resolve_device(device).type == "cpu" else 2048)
    return Result([part.model for part in parts], np.array(accuracy), *speed, size / 1e6)


def accuracies(model: Any, features: np.ndarray, sample: Sample) -> np.ndarray:
    """(shots, draws). Within a draw, every number of labels is tested on the same photographs."""
    classes, labels = list(dict.fromkeys(sample.labels.tolist())), sample.labels
    found = np.empty((len(SHOTS), len(sample.ranks)))
    for row, draw in np.ndindex(found.shape):
        given, tested = sample.ranks[draw] < SHOTS[row], sample.ranks[draw] >= max(SHOTS)
        fitted = clone(model).add_classes(classes)
        if given.any():
            fitted.add_examples(features[given], labels[given])
        right = fitted.predict(features[tested]) == labels[tested]
        found[row, draw] = np.mean([right[labels[tested] == label].mean() for label in classes])
    return found


def _speed(extractor: Any, files: Sequence[Path], count: int) -> tuple[float, float]:
    """Photographs a second, and CPU seconds for each. Open files are used, since they are never cached."""
    opened = [io.BytesIO(file.read_bytes()) for file in islice(cycle(files), count)]
    extractor.extract(opened[: count // 4])  # loading the networks is not timed
    wall, cpu = time.perf_counter(), time.process_time()
    extractor.extract(opened)
    return count / (time.perf_counter() - wall), (time.process_time() - cpu) / count


def summary_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each backbone with its mean accuracy over the data sets."""
    header = ["backbone", *map(_labels, SHOTS), "photographs a second", "CPU ms each", "download MB"]
    return header, [
        [
            _name(each),
            *(f"{100 * value:.1f}" for value in each.accuracy.mean((0, 2))),
            *(f"{each.per_second:,.1f}", f"{1000 * each.cpu_seconds:,.0f}", f"{each.megabytes:,.0f}"),
        ]
        for each in results
    ]


def detail_table(results: Sequence[Result], samples: Sequence[Sample]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each backbone with its accuracies on each data set."""
    return ["backbone", *(sample.name for sample in samples)], [
        [_name(each), *(" / ".join(f"{100 * value:.0f}" for value in row) for row in each.accuracy.mean(2))]
        for each in results
    ]


def _labels(shots: int) -> str:
    return f"{shots} label{'s' * (shots != 1)} %"


def _name(result: Result) -> str:
    return " + ".join(Path(name).name for name in result.networks)
