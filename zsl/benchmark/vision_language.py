"""How the vision-language model's time grows with the classes and with the added names.

The text tower takes the same time for every text, so a made-up one stands in for it.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.benchmark.measure import Measurement, measure
from zsl.classification.holdout import quietly
from zsl.classification.methods.vision_language.estimator import VisionLanguageClassifier
from zsl.features.text.tower import Checkpoint, TextTower

EMBEDDING, OTHERS = 768, 384


class MadeUpTower(TextTower):
    def checkpoint(self) -> Checkpoint:
        return Checkpoint("siglip", EMBEDDING, 100.0)

    def embed(self, texts: Sequence[str], device: str = "cpu") -> Tensor:
        """A random vector for each text's last word."""
        seeds = (zlib.crc32(text.split()[-1].encode()) for text in texts)
        rows = np.array(
            [np.random.default_rng(seed).standard_normal(EMBEDDING, np.float32) for seed in seeds]
        )
        return normalize(torch.from_numpy(rows))


class MadeUpModel(VisionLanguageClassifier):
    def _tower(self) -> TextTower:
        return MadeUpTower("made up")


def run(quick: bool) -> list[Measurement]:
    images, classes, names = (64, (4, 8), (2, 20)) if quick else (20_000, (200, 2_000), (100, 1_000))
    _fit(3, 6)  # the imports
    (few, model), (many, _) = (_fit(count, images) for count in classes)
    some, more = (_add(model, count) for count in names)
    return [few, _beside(many, few), some, _beside(more, some)]


def _fit(classes: int, images: int) -> tuple[Measurement, MadeUpModel]:
    names, labels = np.array([f"seen{at}" for at in range(classes)]), np.arange(images) % classes
    means = torch.cat([MadeUpTower("").embed(names.tolist()), normalize(torch.randn(classes, OTHERS))], 1)
    features = means[labels] + 0.3 * torch.randn(images, EMBEDDING + OTHERS)
    title = f"fit {classes:,} named classes, {images:,} images"
    model = MadeUpModel(subject=None)
    return measure(title, lambda: model.fit(features, names[labels]).calibrate())[0], model


def _add(model: MadeUpModel, count: int) -> Measurement:
    with quietly():
        return measure(
            f"add {count:,} names", lambda: model.add_classes([f"new{at}" for at in range(count)]).calibrate()
        )[0]


def _beside(row: Measurement, above: Measurement) -> Measurement:
    return replace(row, note=f"{row.seconds / above.seconds:.1f} times the row above")
