"""The hyper-process model: `auto` on 25 tasks, and the cost of ten times the landmarks."""

from dataclasses import replace
from functools import partial

import numpy as np

from zsl.benchmark.measure import Measurement, measure
from zsl.data.sets.beta import load_beta
from zsl.data.sets.families import load_family
from zsl.data.sets.tasks import Family
from zsl.regression import HyperProcessModel, PredictedModel


def run(quick: bool) -> list[Measurement]:
    cases = [("beta, grid", load_beta(), 50 if quick else 500)]
    if not quick:
        cases.append(("5 inputs, Sobol", load_family("plume"), 2048))
    rows = []
    for name, family, usual in cases:
        first = None
        for count in (usual, 10 * usual):
            title = f"HPM auto, {len(family.sources)} tasks, {count:,} landmarks ({name})"
            row, model = measure(title, partial(_fit_and_predict, family, count), repeats=1 if quick else 3)
            target = family.targets[0]
            note = f"one target's MSE {np.mean((model(target.x) - target.y[:, 0]) ** 2):.2g}"
            if first:
                note = f"{row.seconds / first.seconds:.1f} times the row above; {note}"
            rows.append(first := replace(row, note=note))
    return rows


def _fit_and_predict(family: Family, n_landmarks: int) -> PredictedModel:
    models, conditions = zip(*((source.model, source.condition) for source in family.sources), strict=True)
    hpm = HyperProcessModel(n_landmarks=n_landmarks).fit(models, conditions, family.sources[0].bounds)
    return hpm.predict_model(family.targets[0].condition)
