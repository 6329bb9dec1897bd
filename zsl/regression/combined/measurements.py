"""Checking the frames, measured outputs and targets that users hand over."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.errors import ZslError, listed


def as_frame(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise ZslError(f"Give a pandas DataFrame, whose columns have names, not a {type(frame).__name__}.")
    return frame


def read_outputs(y: Any, rows: int, names: Sequence[Any] | None = None) -> np.ndarray:
    """(rows, outputs), with NaN for a missing one. Given their `names`, a frame may lack some outputs."""
    if names is not None and isinstance(y, pd.DataFrame | pd.Series) and not isinstance(names[0], int):
        given = pd.DataFrame(y)
        if given.columns.isin(names).any():
            y = given.reindex(columns=names)
        elif len(names) > 1:
            raise ZslError(
                f"y has the columns {listed(given.columns)}, and the outputs are {listed(names, 20)}."
            )
    try:
        values = pd.DataFrame(as_numpy(y) if isinstance(y, Tensor) else y).astype("Float64")
    except (TypeError, ValueError) as error:
        raise ZslError(f"y must be numbers, of shape (rows,) or (rows, outputs) ({error}).") from error
    outputs = values.shape[1] if names is None else len(names)
    if values.shape != (rows, outputs):
        raise ZslError(f"y has shape {np.shape(y)}, and needs {rows} rows and {outputs} outputs.")
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(np.isinf(numbers).any(1))[:1]:
        raise ZslError(f"y is infinite in row {row} (from 0). Give a number, or NaN for no measurement.")
    if np.isnan(numbers).all():
        raise ZslError("y holds no measurement.")
    return numbers


def named_outputs(y: Any, frame: pd.DataFrame) -> list[Any]:
    """The names that `y` has, or else the outputs' numbers."""
    given = pd.DataFrame(as_numpy(y) if isinstance(y, Tensor) else y)
    names = list(given.columns)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return list(range(len(names)))
    for name in names:  # a series keeps the name of the column that it was worked out from
        if name in frame and np.array_equal(frame[name].to_numpy(), given[name].to_numpy()):
            raise ZslError(f"The output {name!r} is among the frame's columns too. Drop it from the frame.")
    return list(range(len(names))) if any(name in frame for name in names) else names


def read_targets(target: Any, names: Sequence[Any]) -> dict[int, float]:
    """The targets by the outputs' numbers. In a list, NaN or None leaves an output free."""
    if isinstance(target, Mapping | pd.Series):
        if unknown := [name for name in dict(target) if name not in names]:
            raise ZslError(f"The model has no output {listed(unknown)}. It has {listed(names, 20)}.")
        target = [target.get(name) for name in names]
    try:
        values = np.array(target, dtype=np.float64).reshape(len(names))
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if np.isnan(values).all() or np.isinf(values).any():
        each = f" for each of {listed(names, 20)}, or for some of them by name" * (len(names) > 1)
        raise ZslError(f"The target must be a number{each}, not {target!r}.")
    return {at: float(value) for at, value in enumerate(values) if not np.isnan(value)}
