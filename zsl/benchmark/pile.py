"""Learning from a pile of unlabelled features, and one round of labelling it."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import normalize

from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.vision_language import EMBEDDING, OTHERS, MadeUpModel, MadeUpTower

ROUND = 20  # labels


def run(quick: bool) -> list[Measurement]:
    classes, sizes, small = (4, (60, 600), 200) if quick else (100, (10_000, 100_000), 5_000)
    _learn(3, 30)  # the imports
    tenth, whole = (_learn(classes, images) for images in sizes)
    growth = f"{whole.seconds / tenth.seconds:.1f} times the row above; {whole.note}"
    return [_round(classes, small), tenth, replace(whole, note=growth)]


def _made_up(classes: int, images: int) -> tuple[MadeUpModel, np.ndarray, np.ndarray]:
    """A model of names, and images that those names tell about as well as SigLIP's do."""
    generator, names = torch.Generator().manual_seed(0), [f"kind{at}x" for at in range(classes)]
    looks = normalize(torch.randn(classes, EMBEDDING + OTHERS, generator=generator))
    looks[:, :EMBEDDING] += 0.15 * MadeUpTower("").embed(names)
    codes = torch.arange(images) % classes
    features = torch.randn(images, EMBEDDING + OTHERS, generator=generator).mul_(0.04)
    for at, look in enumerate(looks):
        features[at::classes] += look
    return MadeUpModel(prompt="{}").add_classes(names), features.numpy(), np.array(names)[codes]


def _learn(classes: int, images: int) -> Measurement:
    model, features, labels = _made_up(classes, images)

    def accuracy() -> float:
        return float(np.mean(model.predict(features[:1000]) == labels[:1000]))

    before = accuracy()
    row, _ = measure(
        f"learn a pile of {images:,} images, {classes} classes",
        lambda: model.add_unlabelled(features).calibrate(),
    )
    return replace(row, note=f"accuracy goes from {before:.0%} to {accuracy():.0%}")


def _round(classes: int, images: int) -> Measurement:
    model, features, labels = _made_up(classes, images)
    asked = [model.add_unlabelled(features).suggest(features, ROUND)]

    def answer() -> None:
        model.add_examples(features[asked[-1]], labels[asked[-1]])
        asked.append(model.suggest(features, ROUND))

    for _ in range(4):
        answer()
    title = f"{ROUND} more labels and the next suggestion, pile of {images:,}, {classes} classes"
    return measure(title, answer, repeats=3)[0]
