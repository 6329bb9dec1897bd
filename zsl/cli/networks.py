"""Telling a saved model's pretrained networks which device to use, and where their files are now."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zsl.classification.base import ZeroShotEstimator
from zsl.features.images.backbone import Backbone


def place_networks(model: ZeroShotEstimator, folders: Sequence[Path], device: str) -> None:
    if isinstance(model.image_features, Backbone):
        model.image_features = replace(model.image_features, device=device)
        for folder in folders:
            model.image_features = replace(model.image_features, model=str(folder))
