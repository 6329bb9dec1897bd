"""From a user's own data to a saved model: the steps that `zsl fit` and `zsl train` share."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.arrays import resolve_device
from zsl.classification.inputs.sampling import choose_centres, require_room
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.text.descriptions import seen_descriptions
from zsl.data.checks.inspection import class_findings, description_findings, image_files
from zsl.data.dataset import Description, ImageData
from zsl.data.formats.images import require_images
from zsl.data.names import name_key
from zsl.data.splits import split_classes
from zsl.distributed import rank
from zsl.errors import ZslError, ZslWarning, listed
from zsl.features import ImageFeatures
from zsl.files import locked
from zsl.storage import load


def check_before_fitting(data: ImageData, model: ZeroShotEstimator, path: Path) -> None:
    """Refuse what would fail only after the long steps, and warn of what deserves a second look."""
    check_model(data, model)
    require_images(image_files(data).values())
    for finding in (*class_findings(data), *description_findings(data)):
        warnings.warn(finding.message, ZslWarning, stacklevel=2)
    _warn_of_lost_classes(path, data)


def fit_and_save(
    data: ImageData,
    features: np.ndarray,
    model: ZeroShotEstimator,
    extractor: ImageFeatures | None,
    path: Path,
) -> ZeroShotEstimator:
    """A copy of `model`, fitted on all classes with images, and with the other described ones added."""
    rows: Any = features
    if data.feature_names:  # so that the model matches a later table's columns by name
        import pandas as pd

        rows = pd.DataFrame(features, columns=data.feature_names)
    fitted = clone(model).set_params(image_features=extractor).fit(rows, data.labels, data.descriptions)
    fitted.attribute_names_ = data.attribute_names
    files = image_files(data)
    fitted.image_names_ = {
        row: str(files[row].absolute()) for row in fitted.centre_rows_.tolist() if row in files
    }
    if new := new_descriptions(data):
        fitted.add_classes(new)
    fitted.calibrate()  # its refits need every process
    if rank() == 0:
        with locked(path):
            fitted.save(path)
    return fitted


def summary_of(fitted: ZeroShotEstimator, path: Path) -> str:
    new = fitted.new_descriptions_
    added = f"new classes: {listed(new)}" if new else "no new class yet: add one with `zsl add-class`"
    return f"{path} has {len(fitted.classes_)} seen classes, and {added}."


def new_descriptions(data: ImageData) -> dict[str, Description]:
    seen = set(data.classes)
    return {name: description for name, description in data.descriptions.items() if name not in seen}


def check_model(data: ImageData, model: ZeroShotEstimator) -> None:
    """Refuse settings, and descriptions of new classes, that would fail only after the long steps."""
    model.check(seen_descriptions(data.descriptions, np.array(data.classes), model.reads_names))
    if (layer := model.adjustment()) is not None:
        layer.check(len(split_classes("all", data.labels, []).train))
    centres = choose_centres(
        np.unique(data.labels, return_inverse=True)[1], getattr(model, "n_centres", None), 0
    )
    width = 0 if data.features is None else data.features.shape[1]
    require_room(len(centres), len(data.classes), width, resolve_device(model.device))
    model.check_new({name: data.descriptions[name] for name in data.classes}, new_descriptions(data))


def _warn_of_lost_classes(path: Path, data: ImageData) -> None:
    """The descriptions and examples that `zsl add-class` was given may be nowhere else."""
    earlier = None
    with suppress(ZslError):  # no earlier model, or one that cannot be opened here
        earlier = load(path)
    if not isinstance(earlier, ZeroShotEstimator):
        return
    described = set(map(name_key, data.descriptions))
    if lost := [name for name in earlier.new_descriptions_ if name_key(name) not in described]:
        message = (
            f"This run will replace {path}, whose added classes {listed(lost)} are not in the descriptions. "
            "To keep them, describe them there, or write the model elsewhere."
        )
        warnings.warn(message, ZslWarning, stacklevel=3)
    if earlier.example_counts_:
        message = (
            f"This run will replace {path}, which has examples of {listed(earlier.example_counts_)}. "
            "They count from now on only if they are among the images."
        )
        warnings.warn(message, ZslWarning, stacklevel=3)
