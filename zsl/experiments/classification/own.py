"""Training on a user's own data: an estimate on held-out classes, then one model of them all."""

import math
from pathlib import Path

import numpy as np
from sklearn.base import clone

from zsl.classification.build import build_model, check_model, summary_of
from zsl.classification.estimate import NO_ESTIMATE
from zsl.classification.methods.own import as_model
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.replacing import check_model_output
from zsl.data.dataset import ImageData, Split
from zsl.data.formats.images import require_images
from zsl.data.splits import FOLDS, deal_into_folds, place_in_class, split_classes
from zsl.distributed import rank
from zsl.errors import SettingError
from zsl.experiments.classification.experiment import Methods, check_backbone, score_folds
from zsl.experiments.classification.fold import Extras, adjustments, own_method, tuning_of
from zsl.experiments.classification.protocols import Draw
from zsl.experiments.classification.report import headline_of, report_of
from zsl.experiments.run import Run, seed_generators
from zsl.features import ImageFeatures, features_of
from zsl.files import locked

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
    seed = run.config.get("seed", 0)
    model = as_model(model, run.config.get("device", "auto"), seed)
    splits = held_out_splits(data, folds, fold)
    extractor = image_features if data.features is None else None
    _check_output(run, path := run.output_dir / "model.pt", data)
    check_backbone(model, extractor)
    check_model(model, data)
    images = [*(data.images or ()), *data.unlabelled_images] if extractor else []
    require_images([image for image in images if isinstance(image, Path)])

    features = features_of(data, extractor)
    own, none = own_method(model), np.empty(0, int)
    methods = Methods(list(adjustments(model)), {own: model})
    draws = [Draw(each, none, none) for each in splits]
    scored = score_folds(run, data, features, methods, draws, own, Extras(seed=seed)) if splits else []
    report = report_of(data, scored, own, extractor, model, model.device)
    if splits:
        chance = float(np.mean([1 / len(split.unseen_classes) for split in splits]))
        report["split"] |= {"images": len(draws[0].rows()), "chance": chance}
    seed_generators(seed)
    pile = data.unlabelled_images if extractor else data.unlabelled_features
    fitted = build_model(
        clone(model).set_params(image_features=extractor), data, features=features, unlabelled=pile
    )
    if rank() == 0:
        with locked(path):
            _check_output(run, path, data)  # the earlier model may have been given labels meanwhile
            fitted.save(path)
    if tuning := tuning_of(fitted):
        report["final_tuning"] = tuning
        run.say(f"On all classes: {tuning['report']}")
    estimate = fitted.estimate() if folds else None
    report["estimate"] = estimate and estimate.as_dict()
    run.say(estimate or (NO_ESTIMATE if folds else "There is no estimate: folds=0."))
    run.say(summary_of(fitted, path))
    run.finish(report, headline_of(report))
    return report["methods"][report["selected"]]["mau"] if splits else math.nan


def _check_output(run: Run, path: Path, data: ImageData) -> None:
    check_model_output(path, data.descriptions, inputs=run.inputs, force=run.force, flag="output_dir")


def held_out_splits(data: ImageData, folds: int, fold: int | None) -> list[Split]:
    """Class i is held out in fold i mod k. Few classes make k smaller than `folds`: each side needs two."""
    if not isinstance(folds, int) or folds < 0 or folds == 1:
        raise SettingError(f"folds must be 2 or more, or 0 to skip the estimate, not {folds!r}.")
    count = min(folds, len(data.classes) // 2)
    if count < 2:
        return []
    if fold not in (None, *range(count)):
        raise SettingError(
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
