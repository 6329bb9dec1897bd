"""The classification experiment: every method on every split, with one table and one report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from zsl.arrays import resolve_device
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.methods.own import as_model
from zsl.classification.text.descriptions import parse_descriptions, seen_descriptions
from zsl.data.dataset import ImageData, Split
from zsl.data.splits import choose_splits
from zsl.distributed import rank
from zsl.errors import ZslError, check_number, listed
from zsl.experiments.classification.figures import draw_figures
from zsl.experiments.classification.fold import Extras, adjustments, own_method, run_fold
from zsl.experiments.classification.report import (
    describe_vectors,
    ds_kernel_of,
    log_folds,
    print_table,
    summarise,
)
from zsl.experiments.classification.unnamed import without_names
from zsl.experiments.run import Run
from zsl.features import ImageFeatures, features_of
from zsl.memo import Memo


def run_classification(
    run: Run,
    data: ImageData,
    image_features: ImageFeatures | None,
    model: ZeroShotEstimator,
    baselines: Mapping[str, Any] | None = None,
    split: str = "folds",
    fold: int | None = None,
    seed: int = 0,
    selected: str | None = None,
    generalised: bool = True,
    transductive: bool = False,
    explain: int = 0,
    named: bool = True,
    save_model: bool = False,
) -> float:
    """Returns the selected method's MAU, which is never the transductive one."""
    run.say(*data.notes)
    check_number("explain", explain, least=0)
    data = data if named else without_names(data, seed)
    splits = choose_splits(data, split, fold, seed)
    model = as_model(model, run.config.get("device", "auto"), seed)
    baselines = {
        name: as_model(method, model.device, seed)
        for name, method in (baselines or {}).items()
        if method is not None
    }
    selected = check_methods(data, model, baselines, splits, selected)
    features = features_of(data, image_features)
    name, path = describe_features(image_features), run.output_dir / "model.pt" if save_model else None
    extractor = image_features if data.features is None else None
    extras = Extras(generalised, transductive, int(explain), path, extractor, seed)
    report = evaluate(run, data, features, model, baselines, splits, selected, name, extras)
    print_table(run, report)
    report["split"] = {"name": split, "folds": [each.name for each in splits], "seed": seed}
    run.finish(report, headline_of(report))
    return report["methods"][selected]["mau"]


def check_methods(
    data: ImageData,
    model: ZeroShotEstimator,
    baselines: Mapping[str, Any],
    splits: Sequence[Split],
    selected: str | None,
) -> str:
    """Refuse what cannot work, before any long step. Returns the name of the selected method."""
    descriptions = seen_descriptions(data.descriptions, np.array(data.classes), model.reads_names)
    for method in model, *baselines.values():
        method.check(descriptions)
    if (layer := model.adjustment()) is not None:
        layer.check(min(len(split.train) for split in splits))
    names = [*adjustments(model), *baselines]
    if selected not in (None, *names):
        raise ZslError(
            f"selected={selected} is not a method of this run. Choose one of {listed(names, most=20)}."
        )
    return selected or own_method(model)


def evaluate(
    run: Run,
    data: ImageData,
    features: np.ndarray,
    model: ZeroShotEstimator,
    baselines: Mapping[str, Any],
    splits: Sequence[Split],
    selected: str,
    features_name: str,
    extras: Extras | None = None,
) -> dict[str, Any]:
    """Score the methods, draw and log them, and return the content of `metrics.json`."""
    memo = Memo(run.sweep_cache).given(features, data.labels, data.descriptions)
    progress = tqdm(splits, "folds", unit="fold", leave=False, disable=True if rank() > 0 else None)
    first = extras or Extras()
    later = replace(first, explain=0, model_path=None)
    folds = [
        run_fold(model, baselines, data, features, split, memo, later if at else first)
        for at, split in enumerate(progress)
    ]
    report = {
        "selected": selected,
        **summarise(folds),
        "data": {"name": data.name, "classes": len(data.classes), "images": len(data.labels), **data.about},
        "split": {"folds": [split.name for split in splits]},
        "features": features_name,
        "vectors": describe_vectors(
            ds_kernel_of(model), parse_descriptions(data.descriptions, model.reads_names)
        ),
        "device": str(resolve_device(model.device)),
    }
    if rank() == 0:
        log_folds(run, folds)
        draw_figures(run, data, folds, selected)
    return report


def describe_features(extractor: ImageFeatures | None) -> str:
    source = getattr(extractor, "model", None) or getattr(extractor, "file", None)
    kind = "given" if extractor is None else type(extractor).__name__
    return f"{kind} {source}" if isinstance(source, str) else kind


def headline_of(report: Mapping[str, Any]) -> dict[str, float]:
    """What TensorBoard's hyperparameter table compares runs by."""
    selected = report["methods"][report["selected"]]
    return {f"selected/{name}": value for name, value in selected.items() if value is not None} | {
        f"mean_mau/{name}": metrics["mau"] for name, metrics in report["methods"].items()
    }
