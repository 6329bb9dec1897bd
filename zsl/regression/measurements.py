"""Checking the frames, measured outputs and targets that users hand over."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.data.sets.runs import NOT_MEASURED
from zsl.errors import DataError, DataWarning, SettingError, UnknownNameError, listed

MOST_CATEGORIES = 100


def as_frame(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Give a pandas DataFrame, whose columns have names, not a {type(frame).__name__}.")
    return frame


def plain(value: Any) -> Any:
    """A value that a model's file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str) else str(value)


def category_columns(frame: pd.DataFrame, conditions: Sequence[Any]) -> dict[Any, bool]:
    """Whether each column of a new table holds categories. The conditions come first."""
    names = [*conditions, *(plain(name) for name in frame.columns if name not in conditions)]
    require_columns(frame, names)
    return {name: _holds_categories(frame[name].infer_objects(), name in conditions) for name in names}


def read_settings(frame: pd.DataFrame, is_category: Mapping[Any, bool]) -> pd.DataFrame:
    """These columns of `frame`, with every cell checked, as floats and categoricals."""
    require_columns(frame, list(is_category))
    columns = {name: read_column(frame[name], named) for name, named in is_category.items()}
    return pd.DataFrame(columns, frame.index)


def read_column(values: pd.Series, is_category: bool) -> Any:
    if is_category:
        codes, names = pd.factorize(values)
        numbers, categories = pd.factorize(pd.Index(list(map(plain, names)), dtype=object))
        found, is_bad, wanted = (
            pd.Categorical.from_codes(np.r_[numbers, -1][codes], categories),
            codes < 0,
            "a category",
        )
    else:
        cells = values if types.is_numeric_dtype(values) else values.astype(object)
        found = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_bad, wanted = ~np.isfinite(found), "a finite number"
    for at in np.flatnonzero(is_bad)[:1]:
        cell = "nothing" if pd.isna(values.iloc[at]) else repr(plain(values.iloc[at]))
        raise DataError(
            f"The column {values.name!r} has {cell} in row {values.index[at]}, and needs {wanted}."
        )
    return found


def require_columns(frame: pd.DataFrame, names: Sequence[Any]) -> None:
    if missing := [name for name in names if name not in frame]:
        raise UnknownNameError(
            f"The table has no column {listed(missing)}. It has {listed(frame.columns, 20)}."
        )
    if twice := set(frame.columns[frame.columns.duplicated()]) & set(names):
        raise DataError(f"The table has two columns named {listed(twice)}. Rename or remove one.")


def read_bounds(bounds: Any, names: Sequence[Any]) -> dict[Any, tuple[float, float]]:
    """Each output's lowest and highest possible value. A lone output without a name takes any key."""
    if not isinstance(bounds := bounds or {}, Mapping):
        raise SettingError(f"bounds must be a dict such as {{'yield': (0, 100)}}, not {bounds!r}.")
    if list(names) == [0] and len(bounds) == 1:
        bounds = {0: next(iter(bounds.values()))}
    if unknown := [name for name in bounds if name not in names]:
        raise UnknownNameError(f"bounds names {listed(unknown)}, and the outputs are {listed(names, 20)}.")
    return {name: read_interval(bounds.get(name, (None, None)), f"The bounds of {name!r}") for name in names}


def read_interval(
    ends: Any, what: str, default: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[float, float]:
    """A pair (low, high), in which None is the default end."""
    try:
        low, high = (float(own if end is None else end) for end, own in zip(ends, default, strict=True))
    except (TypeError, ValueError):
        low = high = np.nan
    if not low <= high:
        raise SettingError(f"{what} must be two numbers, (low, high), not {ends!r}.")
    return low, high


def read_outputs(y: Any, frame: pd.DataFrame, names: Sequence[Any] | None = None) -> np.ndarray:
    """(rows, outputs), with NaN for a missing one. Given their `names`, a frame may lack some outputs."""
    rows = len(frame)
    if isinstance(y, pd.DataFrame | pd.Series):
        _warn_if_reordered(y.index, frame.index)
        y = y if names is None or isinstance(names[0], int) else _by_name(pd.DataFrame(y), names, frame)
    try:
        values = _as_table(y).map(_measured).astype("Float64")
    except (TypeError, ValueError) as error:
        raise DataError(f"y must be numbers, of shape (rows,) or (rows, outputs) ({error}).") from error
    outputs = values.shape[1] if names is None else len(names)
    if values.shape != (rows, outputs):
        raise DataError(f"y has shape {np.shape(y)}, and needs {rows} rows and {outputs} outputs.")
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(np.isinf(numbers).any(1))[:1]:
        raise DataError(f"y is infinite in row {row} (from 0). Give a number, or NaN for no measurement.")
    if np.isnan(numbers).all():
        raise DataError("y holds no measurement.")
    return numbers


def named_outputs(y: Any, frame: pd.DataFrame) -> list[Any]:
    """The names that `y` has, or else the outputs' numbers."""
    given = _as_table(y)
    names = list(given.columns)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return list(range(len(names)))
    for name in names:  # a series keeps the name of the column that it was worked out from
        if name in frame and np.array_equal(frame[name].to_numpy(), given[name].to_numpy()):
            raise DataError(f"The output {name!r} is among the frame's columns too. Drop it from the frame.")
    return list(range(len(names))) if any(name in frame for name in names) else names


def read_targets(target: Any, names: Sequence[Any]) -> dict[int, float]:
    """The targets by the outputs' numbers. In a list, NaN or None leaves an output free."""
    if isinstance(target, Mapping | pd.Series):
        if unknown := [name for name in dict(target) if name not in names]:
            raise UnknownNameError(f"The model has no output {listed(unknown)}. It has {listed(names, 20)}.")
        target = [target.get(name) for name in names]
    try:
        values = np.array(target, dtype=np.float64).reshape(len(names))
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if np.isnan(values).all() or np.isinf(values).any():
        each = f" for each of {listed(names, 20)}, or for some of them by name" * (len(names) > 1)
        raise SettingError(f"The target must be a number{each}, not {target!r}.")
    return {at: float(value) for at, value in enumerate(values) if not np.isnan(value)}


def _holds_categories(values: pd.Series, is_condition: bool) -> bool:
    if types.is_datetime64_any_dtype(values) or types.is_timedelta64_dtype(values):
        raise DataError(
            f"The column {values.name!r} holds dates or times. Convert it to a number, such as hours."
        )
    # Numbers that are held as text are numbers, so that a slip among them is named.
    is_labelled = values.dtype == "category" or types.is_bool_dtype(values)
    if not is_labelled and (
        types.is_numeric_dtype(values)
        or pd.to_numeric(values.astype(object), errors="coerce").notna().mean() > 0.5
    ):
        return False
    if not is_condition and ((count := values.nunique()) > MOST_CATEGORIES or count == len(values) > 20):
        raise DataError(
            f"The column {values.name!r} holds {count} texts, such as {listed(values.unique()[:2])}. "
            "If it only names the rows, leave it out. If they are numbers, convert them."
        )
    return True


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
        raise UnknownNameError(
            f"y is named {listed(strange or y.columns)}, and the outputs are {listed(names, 20)}. Rename it."
        )
    return y.reindex(columns=names) if known.any() else y


def _warn_if_reordered(of_y: pd.Index, of_frame: pd.Index) -> None:
    if len(of_y) == len(of_frame) and not of_y.equals(of_frame) and set(of_y) == set(of_frame):
        message = (
            "y has the frame's index in another order, and rows are paired by position. "
            "Give y.loc[frame.index] to pair them by index, or y.to_numpy() if the order is right."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
