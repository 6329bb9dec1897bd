"""Checking the frames, measured outputs and targets that users hand over."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.data.sets.runs import NOT_MEASURED
from zsl.errors import ZslError, ZslWarning, listed


def as_frame(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise ZslError(f"Give a pandas DataFrame, whose columns have names, not a {type(frame).__name__}.")
    return frame


def read_outputs(y: Any, frame: pd.DataFrame, names: Sequence[Any] | None = None) -> np.ndarray:
    """(rows, outputs), with NaN for a missing one. Given their `names`, a frame may lack some outputs."""
    rows = len(frame)
    if isinstance(y, pd.DataFrame | pd.Series):
        _warn_if_reordered(y.index, frame.index)
        y = y if names is None or isinstance(names[0], int) else _by_name(pd.DataFrame(y), names, frame)
    try:
        values = _as_table(y).map(_measured).astype("Float64")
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
    given = _as_table(y)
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


def _as_table(y: Any) -> pd.DataFrame:
    y = as_numpy(y) if isinstance(y, Tensor) else y
    return pd.DataFrame(np.reshape(y, 1) if np.isscalar(y) or getattr(y, "ndim", 1) == 0 else y)


def _measured(cell: Any) -> Any:
    if isinstance(cell, str):
        return np.nan if cell.strip().casefold() in NOT_MEASURED else float(cell)
    return cell


def _by_name(y: pd.DataFrame, names: Sequence[Any], frame: pd.DataFrame) -> pd.DataFrame:
    """A lone column may have no name, or that of the frame's column that it was worked out from."""
    strange = [name for name in y if isinstance(name, str) and name not in names and name not in frame]
    known = y.columns.isin(names)
    if (strange and known.sum() < len(names)) or (len(names) > 1 and not known.any()):
        raise ZslError(
            f"y is named {listed(strange or y.columns)}, and the outputs are {listed(names, 20)}. Rename it."
        )
    return y.reindex(columns=names) if known.any() else y


def _warn_if_reordered(of_y: pd.Index, of_frame: pd.Index) -> None:
    if len(of_y) == len(of_frame) and not of_y.equals(of_frame) and set(of_y) == set(of_frame):
        message = (
            "y has the frame's index in another order, and rows are paired by position. "
            "Give y.loc[frame.index] to pair them by index, or y.to_numpy() if the order is right."
        )
        warnings.warn(message, ZslWarning, stacklevel=4)
