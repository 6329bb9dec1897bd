"""Training on a user's own data: an estimate on held-out classes, then one model of them all."""

import math
from typing import Any

import numpy as np

from zsl.arrays import resolve_device
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.estimate import NO_ESTIMATE
from zsl.classification.methods.own import as_model
from zsl.data.dataset import ImageData, Split
from zsl.data.splits import FOLDS, deal_into_folds, place_in_class, split_classes
from zsl.errors import ZslError
from zsl.experiments.classification.experiment import describe_features, evaluate, headline_of
from zsl.classification.build import check_before_fitting, fit_and_save, summary_of
from zsl.experiments.classification.fold import own_method, tuning_of
from zsl.experiments.run import Run
from zsl.features import ImageFeatures, features_of

# More would slow the estimate, and hardly change it.
MOST_ESTIMATE_IMAGES = 10_000


def run_own(
    run: Run,
    data: ImageData,
    image_features: ImageFeatures | None,
    model: ZeroShotEstimator,
    folds: int = FOLDS,
    fold: int | None = None,
) -> float:
    """Write `model.pt`. Returns the estimated MAU on new classes, or NaN if no class was held out."""
    run.say(*data.notes)
    model = as_model(model, run.config.get("device", "auto"))
    splits = held_out_splits(data, folds, fold)
    path = run.output_dir / "model.pt"
    check_before_fitting(data, model, path)

    extractor = image_features if data.features is None else None
    features = features_of(data, extractor)
    report = _on_folds(run, data, features, model, splits, describe_features(extractor))
    fitted = fit_and_save(data, features, model, extractor, path)
    if tuning := tuning_of(fitted):
        report["final_tuning"] = tuning
        run.console.print(f"On all classes: {tuning['report']}", soft_wrap=True)
    estimate = fitted.estimate() if folds else None
    report["estimate"] = estimate and estimate.as_dict()
    run.console.print(
        str(estimate or (NO_ESTIMATE if folds else "There is no estimate: folds=0.")), soft_wrap=True
    )
    run.console.print(summary_of(fitted, path), soft_wrap=True)
    run.finish(report, headline_of(report) if splits else {})
    return report["methods"][report["selected"]]["mau"] if splits else math.nan


def held_out_splits(data: ImageData, folds: int, fold: int | None) -> list[Split]:
    """Class i is held out in fold i mod k. Few classes make k smaller than `folds`: each side needs two."""
    if not isinstance(folds, int) or folds < 0 or folds == 1:
        raise ZslError(f"folds must be 2 or more, or 0 to skip the estimate, not {folds!r}.")
    count = min(folds, len(data.classes) // 2)
    if count < 2:
        return []
    if fold not in (None, *range(count)):
        raise ZslError(
            f"fold={fold} does not exist: {len(data.classes)} classes make the folds 0 to {count - 1}."
        )
    rows, groups = _sample(data.labels), deal_into_folds(len(data.classes), count)
    splits = []
    for number in range(count) if fold is None else [int(fold)]:
        split = split_classes(f"fold{number}", data.labels[rows], [data.classes[at] for at in groups[number]])
        parts = rows[split.train], rows[split.test_seen], rows[split.test_unseen]
        splits.append(Split(split.name, split.unseen_classes, *parts))
    return splits


def _sample(labels: np.ndarray) -> np.ndarray:
    """All rows, or of too many, an equal number from each class."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = place_in_class(labels[shuffled])
    most = max(MOST_ESTIMATE_IMAGES, np.count_nonzero(turns == 0))
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:most]])


def _on_folds(
    run: Run,
    data: ImageData,
    features: np.ndarray,
    model: ZeroShotEstimator,
    splits: list[Split],
    features_name: str,
) -> dict[str, Any]:
    selected = own_method(model)
    if not splits:
        return {
            "selected": selected,
            "methods": {},
            "data": {
                "name": data.name,
                "classes": len(data.classes),
                "images": len(data.labels),
                **data.about,
            },
            "split": {"folds": []},
            "features": features_name,
            "vectors": None,
            "device": str(resolve_device(model.device)),
        }
    report = evaluate(run, data, features, model, {}, splits, selected, features_name)
    sizes = [len(split.unseen_classes) for split in splits]
    used = sum(map(len, (splits[0].train, splits[0].test_seen, splits[0].test_unseen)))
    report["split"] |= {"images": used, "chance": float(np.mean(1 / np.array(sizes)))}
    return report
