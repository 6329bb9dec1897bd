"""Tuning and fitting `ZeroShotClassifierCV` on one fold."""

from dataclasses import replace

import numpy as np

from zsl.benchmark.measure import Measurement, measure
from zsl.classification import ZeroShotClassifierCV
from zsl.data.dataset import ImageData
from zsl.data.sets.birds import load_birds
from zsl.data.splits import choose_splits


def run(quick: bool) -> list[Measurement]:
    data = _coloured_shapes() if quick else load_birds(precomputed="dinov2-small")
    assert data.features is not None
    split = choose_splits(data, fold=0)[0]
    training = data.features[split.train], data.labels[split.train], data.descriptions
    model = ZeroShotClassifierCV(encoder=None, repeats=1, zeta=None) if quick else ZeroShotClassifierCV()
    # An untuned fit first, which fills the cache of sentence embeddings.
    ZeroShotClassifierCV(encoder=model.encoder, repeats=0).fit(*training)
    fitting, _ = measure(f"tune and fit a fold of {data.name}", lambda: model.fit(*training))
    calibrating, _ = measure("calibrate it", model.calibration)
    note = (
        f"{len(split.train):,} images, {len(model.cv_results_)} trials, embeddings cached; "
        f"tuned MAU {model.best_score_:.1%}"
    )
    return [replace(fitting, note=note), calibrating]


def _coloured_shapes() -> ImageData:
    colours, shapes = ("red", "green", "blue", "black"), ("cube", "ball", "ring", "cone")
    classes = [f"{colour} {shape}" for colour in colours for shape in shapes]
    rng = np.random.default_rng(0)
    looks = {word: rng.normal(size=16) for word in colours + shapes}
    labels = np.repeat(classes, 10)
    means = np.array([sum(looks[word] for word in name.split()) for name in labels])
    features = means + rng.normal(size=means.shape)
    return ImageData("shapes", classes, labels, {name: f"A {name}." for name in classes}, features=features)
