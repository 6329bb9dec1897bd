"""From a user's own data to a model: the steps that `zsl fit` and `zsl train` share."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from zsl.arrays import resolve_device
from zsl.classification.inputs.disputed import undisputed_rows
from zsl.classification.inputs.held_images import NONE_OF_THESE
from zsl.classification.inputs.sampling import choose_centres, require_room
from zsl.classification.methods.prototypes.estimator import ZeroShotClassifierCV
from zsl.classification.methods.transfer.estimator import ZeroShotClassifier
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.methods.vision_language.estimator import VisionLanguageClassifier
from zsl.classification.methods.vision_language.towers import DINOV2_WIDTH
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.text.descriptions import seen_descriptions
from zsl.data.checks import class_findings, description_findings
from zsl.data.dataset import Description, ImageData
from zsl.data.names import match_names, name_key
from zsl.data.splits import split_classes
from zsl.errors import DataWarning, SettingError, listed
from zsl.features import choose_backbone

SIGLIP_WIDTH = 768


def choose_model(
    data: ImageData | None,
    method: str | None = None,
    *,
    backbone: str | None = None,
    subject: str | None = None,
    prompt: str | None = None,
    device: str = "auto",
    seed: int = 0,
) -> tuple[ZeroShotEstimator, list[str]]:
    """An unfitted model that suits the data, and notes for the user on that choice.

    `method` is "vl", "cv" or "classifier". Unless the data are features, the model has an extractor.
    """
    features = None if data is None else data.features
    texts = [each for each in (data.descriptions.values() if data else ()) if len(each)]
    notes, reads_text = [], True
    if method is None and texts and not isinstance(texts[0][0], str):
        method, notes = (
            "cv",
            ["The classes have attributes, so the model is the self-tuning one (--model cv)."],
        )
    elif method is None and data is not None and features is not None and not (backbone or subject or prompt):
        if len(texts) == len(data.descriptions) > 1 and len(data.classes) > 1:
            method = "cv"
            notes = ["The model is the self-tuning one. If the features start with SigLIP's, add --model vl."]
        elif reads_text := features.shape[1] in (SIGLIP_WIDTH, SIGLIP_WIDTH + DINOV2_WIDTH):
            notes = [
                "The features are taken to start with SigLIP's embedding. The labels will show if they do."
            ]
        else:
            notes = [
                "The images alone decide. If the features start with SigLIP's embedding, add --model vl."
            ]
    is_vl = method in (None, "vl")
    checkpoint, extractor = choose_backbone(backbone, is_vl, device)
    shared: dict[str, Any] = {"device": device, "random_state": seed}
    shared["image_features"] = extractor if features is None else None
    if is_vl:
        checkpoint = checkpoint if reads_text else None
        return VisionLanguageClassifier(checkpoint, prompt=prompt, subject=subject or "auto", **shared), notes
    if subject or prompt:
        flag = "--subject" if subject else "--prompt"
        raise SettingError(f"{flag} is for --model vl, and the model is {method}. Leave it out.")
    if not texts:
        raise SettingError(
            f"--model {method} learns from descriptions of the classes. Add --descriptions FILE."
        )
    if method == "cv":
        return ZeroShotClassifierCV(**shared), notes
    if method == "classifier":
        return ZeroShotClassifier(adjust=SVMDT(zeta=0.5, anchored=True), **shared), notes
    raise SettingError(f"The method must be 'vl', 'cv' or 'classifier', not {method!r}.")


def check_model(model: ZeroShotEstimator, data: ImageData | None) -> None:
    """Refuse what would fail only after the long steps, and warn of what deserves a second look."""
    if data is None or not _classes_of(data):
        model.check(data.descriptions if data and data.descriptions else {"any": ()})
        return
    check_settings(model, data)
    for finding in (*class_findings(data), *description_findings(data)):
        warnings.warn(finding.message, DataWarning, stacklevel=2)


def check_settings(model: ZeroShotEstimator, data: ImageData) -> None:
    """Refuse settings, and descriptions of new classes, that cannot work with these data."""
    seen = seen_descriptions(data.descriptions, np.array(_classes_of(data)), model.reads_names)
    model.check(seen)
    if (layer := model.adjustment()) is not None:
        layer.check(len(split_classes("all", data.labels, []).train))
    if not model.reads_names:
        codes = np.unique(data.labels, return_inverse=True)[1]
        centres = choose_centres(codes, getattr(model, "n_centres", None), 0)
        width = 0 if data.features is None else data.features.shape[1]
        require_room(len(centres), len(data.classes), width, resolve_device(model.device))
    model.check_new({name: data.descriptions.get(name) for name in seen}, _without_images(data))


def build_model(
    model: ZeroShotEstimator,
    data: ImageData | None,
    *,
    features: Any = None,
    classes: Sequence[str] | Mapping[str, Description] = (),
    unlabelled: Any = None,
) -> ZeroShotEstimator:
    """A copy of `model` that has learned from all of this. It is not saved.

    Args:
        model: unfitted.
        data: the labelled images and the descriptions. A described class with no image is added.
        features: of `data`'s images, if they have been extracted already.
        classes: further names, or `{name: description}`.
        unlabelled: features or paths.
    """
    built = clone(model)
    added = dict(classes) if isinstance(classes, Mapping) else dict.fromkeys(classes, ())
    if data is not None:
        known = match_names(added, [*data.classes, *data.descriptions])
        added = {name: each for name, each in added.items() if name not in known} | _without_images(data)
    if data is not None and len(data.labels):
        if features is None:
            features = built.extract(data.images or []) if data.features is None else data.features
        labels = data.labels
        files = [each if isinstance(each, os.PathLike) else None for each in data.images or ()]
        if any(files) and len(rows := undisputed_rows(features, labels.tolist(), files)) < len(files):
            features, labels, files = features[rows], labels[rows], [files[row] for row in rows]
        if _classes_of(data):
            built.fit(_with_columns(features, data), labels, data.descriptions, files=files or None)
        else:
            built.add_examples(_with_columns(features, data), labels, files=files or None)
        built.attribute_names_ = data.attribute_names
    if unlabelled is not None and len(unlabelled):
        built.add_unlabelled(_with_columns(unlabelled, data))
    if added:
        built.add_classes(added)
    built.calibrate()  # its refits need every process
    return built


def summary_of(model: ZeroShotEstimator, path: str | os.PathLike[str]) -> str:
    """One sentence on what the saved model holds."""
    new = model.new_descriptions_
    added = f"new classes: {listed(new)}" if new else "no new class yet: add one with `zsl add-class`"
    pile = (
        f" It has learned from {model.unlabelled_count_:,} unlabelled images."
        if model.unlabelled_count_
        else ""
    )
    return f"{path} has {len(model.classes_)} seen classes, and {added}.{pile}"


def _classes_of(data: ImageData) -> list[str]:
    return [name for name in data.classes if name_key(name) != NONE_OF_THESE]


def _without_images(data: ImageData) -> dict[str, Description]:
    seen = set(data.classes)
    return {name: description for name, description in data.descriptions.items() if name not in seen}


def _with_columns(features: Any, data: ImageData | None) -> Any:
    """So that the model matches a later table's columns by name."""
    named = (
        data is not None and data.feature_names and isinstance(features, np.ndarray) and features.ndim == 2
    )
    return pd.DataFrame(features, columns=data.feature_names) if named and data else features
