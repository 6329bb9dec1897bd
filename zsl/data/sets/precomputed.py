"""A built-in data set's stored features."""

import numpy as np

from zsl.data.downloads import precomputed_file
from zsl.data.layouts.feature_files import read_labelled_features
from zsl.errors import ZslError


def read_precomputed(data_set: str, name: str) -> tuple[np.ndarray, list[str]]:
    """The features and the labels of one file, or of several side by side: `siglip-base+dinov2-small`."""
    blocks, labels = zip(
        *(read_labelled_features(precomputed_file(data_set, part)) for part in name.split("+")), strict=True
    )
    if any(others != labels[0] for others in labels):
        raise ZslError(f"The files of {name!r} differ in their labels. They must hold the same images.")
    return np.hstack(blocks) if len(blocks) > 1 else blocks[0], labels[0]
