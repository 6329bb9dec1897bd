"""How the self-tuning model's time grows with the classes, on as many made-up images."""

import warnings
from dataclasses import replace

import torch

from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification import ZeroShotClassifierCV


def run(quick: bool) -> list[Measurement]:
    side, images, counts = (200, 200, (8, 16)) if quick else (4_000, 20_000, (200, 2_000))
    _tune(8, 32)  # the imports
    matrix = torch.rand(side, side)
    product = measure(f"a product of two {side:,}² float32 matrices", lambda: matrix @ matrix, repeats=3)[0]
    few, many = (_tune(count, images) for count in counts)
    return [
        product,
        replace(few, note=f"{few.seconds / product.seconds:.1f} products; {few.note}"),
        replace(many, note=f"{many.seconds / few.seconds:.1f} times the row above; {many.note}"),
    ]


def _tune(seen: int, images: int) -> Measurement:
    """From features to the classifiers of a quarter as many new classes."""
    classes, model = SyntheticClasses(seen + seen // 4, noise=2.2), ZeroShotClassifierCV(encoder=None)
    training = *classes.images(images), classes.descriptions
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* Nyström centres")
        row, new = measure(
            f"tune and fit {seen:,} classes, {images:,} images",
            lambda: model.fit(*training).predict_classifiers(classes.new_descriptions()),
        )
    features, labels = classes.images(images // 5, unseen=True)
    accuracy = (new.predict(features) == labels).mean()
    return replace(row, note=f"{accuracy:.1%} right among {len(new.classes_)} new classes")
