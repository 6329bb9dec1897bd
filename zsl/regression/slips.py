"""Telling a slip of the pen, in a new measurement, from a surprise to learn from."""

import warnings
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from zsl.errors import ZslError, ZslWarning
from zsl.regression.output import OutputModel
from zsl.regression.rows import Rows

# A suspect measurement is refused if it is missed by this many times the largest one so far.
IMPOSSIBLE = 10


def check_for_slips(name: Any, model: OutputModel, rows: Rows, y: Tensor, index: pd.Index) -> None:
    """`y` has NaN where nothing was measured, and `index` names its rows."""
    impossible = (y <= 0) & model.axis.is_logarithmic
    if not (suspect := model.suspect(rows, y) | impossible).any():
        return
    predicted, largest = model.predict(rows), model.axis.decode(model.y).abs().max()
    missed = torch.where(suspect, (y - predicted).abs(), -1)
    impossible |= (missed > IMPOSSIBLE * largest) & (largest > 0)
    at = int(missed.masked_fill(impossible, torch.inf).argmax())
    found = f"The output {name!r} is {y[at]:g} in row {index[at]}, where {predicted[at]:.3g} was expected."
    if impossible.any():
        raise ZslError(f"{found} Correct it. If it is right, add it to the table and fit again.")
    warnings.warn(f"{found} It is learned, so make sure that it is right.", ZslWarning, stacklevel=3)
