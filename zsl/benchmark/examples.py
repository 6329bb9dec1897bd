"""Adding a thousand examples to a fitted model, beside the fit that it saves."""

from dataclasses import replace

import numpy as np

from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.workload import bird_fold
from zsl.classification import ZeroShotClassifier


def run(quick: bool) -> list[Measurement]:
    fold = bird_fold(quick)
    model = ZeroShotClassifier()

    def fit() -> None:
        model.fit(fold.features, fold.labels, fold.descriptions).add_classes(fold.new).calibrate()

    fitting, _ = measure(f"– fitting and calibrating on {len(fold.labels):,} images", fit)
    order = np.random.default_rng(0).permutation(len(fold.new_labels))
    given, tested = np.split(order, [min(1000, len(order) * 5 // 6)])
    features, labels = fold.new_features, fold.new_labels

    def accuracy() -> float:
        return 100 * float(np.mean(model.classifier("new").predict(features[tested]) == labels[tested]))

    before = accuracy()
    adding, _ = measure(
        f"adding {len(given):,} examples of {len(fold.new)} {fold.name} classes, and a classifier of all",
        lambda: model.add_examples(features[given], labels[given]).classifier("all"),
    )
    gain = f"accuracy among them on {len(tested):,} other images goes from {before:.0f}% to {accuracy():.0f}%"
    return [
        replace(adding, note=f"{fitting.seconds / adding.seconds:.0f} times as fast as a fit; {gain}"),
        fitting,
    ]
