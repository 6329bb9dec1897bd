"""How time and memory grow with the number of images, at default settings, on made-up classes."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.workload import synthetic_fold
from zsl.classification import ZeroShotClassifier

SIZES, QUICK_SIZES = (1_000, 2_000, 4_000, 10_000, 20_000, 40_000), (100, 200, 400)


def run(quick: bool) -> list[Measurement]:
    time_fit(200, quick=True)  # the imports
    rows = [time_fit(images, quick) for images in (QUICK_SIZES if quick else SIZES)]
    base = rows[2]
    return [
        replace(row, note=f"{row.note}; {row.seconds / base.seconds:.1f} times the time of {base.images:,}")
        for row in rows
    ]


def time_fit(images: int, quick: bool) -> Measurement:
    """From features on disk to the classifiers of the unseen classes."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* Nyström centres")
        fold, path = synthetic_fold(images, quick), Path(folder, "features.npy")
        np.save(path, fold.features)
        fold, model = replace(fold, features=np.load(path, mmap_mode="r")), ZeroShotClassifier()
        row, new = measure(
            f"{images:,} images",
            lambda: model.fit(fold.features, fold.labels, fold.descriptions).predict_classifiers(fold.new),
            repeats=3 if images <= 4_000 and not quick else 1,
        )
    note = f"{len(new.centres):,} centres; MAU {fold.mau(new):.1f}%"
    if (file_gib := fold.features.nbytes / 2**30) >= 0.1:
        note += f"; the peak includes the file's {file_gib:.1f} GiB"
    return replace(row, note=note, images=images)
