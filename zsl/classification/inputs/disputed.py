"""Photographs whose copies have different labels in one source, where neither label is the newer."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from zsl.classification.inputs.copies import first_copies, sketch
from zsl.errors import AmbiguousInputError, DataWarning, listed


def undisputed_rows(features: np.ndarray, labels: Sequence[Any], files: Sequence[object]) -> np.ndarray:
    """The rows whose copies all have one label. A class that would have none left is an error."""
    images = first_copies(sketch(torch.as_tensor(features)), features.shape[1])
    rows = pd.DataFrame({"image": images, "label": list(labels), "file": list(map(str, files))})
    is_disputed = rows.groupby("image").label.transform("nunique") > 1
    if is_disputed.any():
        copies = rows[is_disputed].drop_duplicates(["image", "label"]).groupby("image").file
        examples = "; ".join(copies.agg(" and ".join)[:3])
        fault = f"Photographs with a copy in another class: {copies.ngroups:,}, such as {examples}."
        if lost := sorted(set(rows.label) - set(rows.label[~is_disputed]), key=str):
            raise AmbiguousInputError(
                f"{fault} No others are left of {listed(lost)}. Keep each in one class."
            )
        warnings.warn(f"{fault} They are left out. `zsl check` lists copies.", DataWarning, stacklevel=2)
    return np.flatnonzero(~is_disputed)
