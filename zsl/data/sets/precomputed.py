"""A built-in data set's stored features."""

from pathlib import Path

import numpy as np

from zsl.data.downloads import data_folders, find
from zsl.data.layouts.feature_files import read_features
from zsl.errors import DataError, UnreadableFileError


def read_precomputed(data_set: str, name: str) -> tuple[np.ndarray, list[str]]:
    """The features and the labels of one file, or of several side by side: `siglip-base+dinov2-small`."""
    first, *others = files = [read_features(precomputed_file(data_set, part)) for part in name.split("+")]
    if first.labels is None or any(file.labels != first.labels for file in others):
        raise DataError(f"The files of {name!r} must each have `labels`, and the same ones.")
    return np.hstack([file.features for file in files]) if others else first.features, first.labels


def precomputed_file(data_set: str, name: str) -> Path:
    """Stored features have no download."""
    path = f"{data_set}/features/{name.removesuffix('.npz')}.npz"
    if found := find(path):
        return found
    raise UnreadableFileError(
        f"There are no precomputed features at {data_folders()[0] / path}. Set ZSL_DATA_DIR to the folder "
        "that has them, or leave out image_features=precomputed to extract them from the photographs."
    )
