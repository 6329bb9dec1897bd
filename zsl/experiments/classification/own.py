"""Training on a user's own data: an estimate on held-out classes, then one model of them all."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.arrays import resolve_device
from zsl.classification.base import ZeroShotEstimator
from zsl.classification.centres import choose_centres, require_room
from zsl.data.checks.inspection import class_findings, description_findings, image_files
from zsl.data.dataset import Description, ImageData, Split
from zsl.data.formats.images import require_images
from zsl.data.names import name_key
from zsl.data.splits import FOLDS, place_in_class, split_classes
from zsl.distributed import rank
from zsl.errors import ZslError, ZslWarning, listed
from zsl.experiments.classification.experiment import check_methods, describe_features, evaluate, headline_of
from zsl.experiments.classification.fold import own_method, tuning_of
from zsl.experiments.run import Run
from zsl.features import ImageFeatures, features_of
from zsl.storage import load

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
    splits = held_out_splits(data, folds, fold)
    check_model(data, model)
    require_images(image_files(data).values())
    for finding in (*class_findings(data), *description_findings(data)):
        warnings.warn(finding.message, ZslWarning, stacklevel=2)
    _warn_of_lost_classes(run.output_dir / "model.pt", data)

    extractor = image_features if data.features is None else None
    features = features_of(data, extractor)
    report = _estimate(run, data, features, model, splits, describe_features(extractor))
    fitted = clone(model).set_params(image_features=extractor).fit(features, data.labels, data.descriptions)
    if tuning := tuning_of(fitted):
        report["final_tuning"] = tuning
        run.console.print(f"On all classes: {tuning['report']}", soft_wrap=True)
    fitted.attribute_names_ = data.attribute_names
    if new := new_descriptions(data):
        fitted.add_classes(new)
    fitted.calibration()  # its refits need every process
    if rank() == 0:
        fitted.save(run.output_dir / "model.pt")
    added = f"new classes: {listed(new)}" if new else "no new class yet: add one with `zsl add-class`"
    message = f"{run.output_dir / 'model.pt'} has {len(data.classes)} seen classes, and {added}."
    run.console.print(message, soft_wrap=True)
    run.finish(report, headline_of(report) if splits else {})
    return report["methods"][report["selected"]]["mau"] if splits else math.nan


def new_descriptions(data: ImageData) -> dict[str, Description]:
    seen = set(data.classes)
    return {name: description for name, description in data.descriptions.items() if name not in seen}


def check_model(data: ImageData, model: ZeroShotEstimator) -> None:
    """Refuse settings, and descriptions of new classes, that would fail only after the long steps."""
    whole = split_classes("all", data.labels, [])
    check_methods(data, model, {}, [whole], None)
    centres = choose_centres(
        np.unique(data.labels, return_inverse=True)[1], model.get_params()["n_centres"], 0
    )
    width = 0 if data.features is None else data.features.shape[1]
    require_room(len(centres), len(data.classes), width, resolve_device(model.device))
    model.check_new({name: data.descriptions[name] for name in data.classes}, new_descriptions(data))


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
    rows = _sample(data.labels)
    splits = []
    for number in range(count) if fold is None else [int(fold)]:
        split = split_classes(f"fold{number}", data.labels[rows], data.classes[number::count])
        parts = rows[split.train], rows[split.test_seen], rows[split.test_unseen]
        splits.append(Split(split.name, split.unseen_classes, *parts))
    return splits


def _warn_of_lost_classes(path: Path, data: ImageData) -> None:
    """The descriptions that `zsl add-class` was given may be nowhere else."""
    added: dict[str, Any] = {}
    with suppress(ZslError):  # no earlier model, or one that cannot be opened here
        added = getattr(load(path), "new_descriptions_", {})
    described = set(map(name_key, data.descriptions))
    if lost := [name for name in added if name_key(name) not in described]:
        message = (
            f"This run will replace {path}, whose added classes {listed(lost)} are not in the descriptions. "
            "To keep them, describe them there, or choose another output_dir."
        )
        warnings.warn(message, ZslWarning, stacklevel=3)


def _sample(labels: np.ndarray) -> np.ndarray:
    """All rows, or of too many, an equal number from each class."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = place_in_class(labels[shuffled])
    most = max(MOST_ESTIMATE_IMAGES, np.count_nonzero(turns == 0))
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:most]])


def _estimate(
    run: Run,
    data: ImageData,
    features: np.ndarray,
    model: ZeroShotEstimator,
    splits: list[Split],
    features_name: str,
) -> dict[str, Any]:
    selected = own_method(model)
    if not splits:
        reason = "it needs images of four classes or more" if len(data.classes) < 4 else "folds=0"
        run.console.print(f"There is no estimate of the accuracy on new classes: {reason}.", soft_wrap=True)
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
    run.console.print(
        f"Estimate: {report['methods'][selected]['mau']:.1%} of images are named rightly among "
        f"{' or '.join(map(str, sorted(set(sizes))))} held-out classes, where guessing gives "
        f"{report['split']['chance']:.1%}."
        + (f" It used {used:,} of the images." if used < len(features) else ""),
        soft_wrap=True,
    )
    return report
