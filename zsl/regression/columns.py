"""From a data frame's columns, by name, to numbers between 0 and 1, and back."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api import types

from zsl.errors import ZslError, listed
from zsl.regression.rows import Rows
from zsl.storage import stored

MOST_CATEGORIES = 100
# A logarithmic axis must spread the measured values this much more evenly, as a share of the range.
EVENNESS_GAIN = 0.06


@stored("number_column", "name", "low", "high", "knee")
class NumberColumn:
    """People measure densely where a process changes fast, so the axis bends to space their values evenly.

    It is linear up to `knee`, a share of the range, and logarithmic beyond. None is linear throughout.
    """

    def __init__(self, name: Any, values: pd.Series) -> None:
        self.name = name
        levels = np.unique(self.given(values))
        self.low, self.high = float(levels[0]), float(levels[-1])
        self.knee: float | None = None
        if len(levels) < 4 or not self.varies:
            return
        shares, even = self._shares(levels), np.linspace(0, 1, len(levels))
        plain_log = self.low / (self.high - self.low)
        knees = [knee for knee in (plain_log, 0.1, 0.03, 0.01) if knee >= plain_log and knee > 0]
        unevenness: dict[float | None, float] = {None: _rms(shares - even) - EVENNESS_GAIN}
        unevenness |= {knee: _rms(np.log1p(shares / knee) / np.log1p(1 / knee) - even) for knee in knees}
        self.knee = min(unevenness, key=unevenness.__getitem__)

    @property
    def varies(self) -> bool:
        return self.high - self.low > 1e-12 * max(abs(self.low), abs(self.high))

    def given(self, values: pd.Series) -> np.ndarray:
        """(rows, 1)."""
        numbers = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(np.float64)
        for at in np.flatnonzero(~np.isfinite(numbers))[:1]:
            raise _bad_cell(values, at, self.name, "a finite number")
        return numbers[:, None]

    def encode(self, given: np.ndarray) -> np.ndarray:
        shares = self._shares(given)
        if self.knee is None:
            return shares
        return (np.log1p(shares.clip(min=0) / self.knee) + shares.clip(max=0) / self.knee) / np.log1p(
            1 / self.knee
        )

    def values_at(self, places: np.ndarray) -> np.ndarray:
        """The values at these places of the axis, from 0 to 1."""
        shares = places if self.knee is None else self.knee * np.expm1(places * np.log1p(1 / self.knee))
        return (self.low + shares * (self.high - self.low)).clip(self.low, self.high)

    def outside(self, values: pd.Series) -> np.ndarray:
        given = self.given(values)[:, 0]
        rounding = 1e-6 * (self.high - self.low if self.varies else abs(self.high))
        return (given < self.low - rounding) | (given > self.high + rounding)

    def excess(self, outside: pd.Series) -> str:
        given = self.given(outside)
        furthest = given.flat[np.abs(given - (self.low + self.high) / 2).argmax()]
        return (
            f"{self.name!r} goes to {furthest:g}, outside the measured range of {self.low:g} to {self.high:g}"
        )

    def within(self, other: Any) -> "NumberColumn":
        both = copy(self)
        both.low, both.high = max(self.low, other.low), min(self.high, other.high)
        if both.low > both.high:
            raise _nothing_shared(self.name)
        return both

    def _shares(self, given: np.ndarray) -> np.ndarray:
        return (given - self.low) / (self.high - self.low)


@stored("category_column", "name", "categories")
class CategoryColumn:
    def __init__(self, name: Any, values: pd.Series) -> None:
        self.name = name
        for at in np.flatnonzero(values.isna())[:1]:
            raise _bad_cell(values, at, name, "a category")
        self.categories = sorted({_plain(value) for value in values.unique()}, key=str)

    @property
    def varies(self) -> bool:
        return len(self.categories) > 1

    def given(self, values: pd.Series) -> np.ndarray:
        """(rows, categories), with a 1 in each row. Two categories need one column only."""
        codes = self._codes(values)
        for at in np.flatnonzero(codes < 0)[:1]:
            raise _bad_cell(
                values, at, self.name, f"a category that was measured: {listed(self.categories, 10)}"
            )
        return np.eye(len(self.categories))[codes, int(len(self.categories) == 2) :]

    def encode(self, given: np.ndarray) -> np.ndarray:
        """Any two categories lie as far apart as the ends of a number's range."""
        return given if given.shape[1] == 1 else given / 2**0.5

    def values_at(self, places: np.ndarray) -> np.ndarray:
        count = len(self.categories)
        return np.array(self.categories, dtype=object)[(places * count).astype(int).clip(max=count - 1)]

    def outside(self, values: pd.Series) -> np.ndarray:
        return self._codes(values) < 0

    def excess(self, outside: pd.Series) -> str:
        return f"{self.name!r} is {listed(outside.unique())}, outside the measured {listed(self.categories)}"

    def within(self, other: Any) -> "CategoryColumn":
        if not (both := [each for each in self.categories if each in other.categories]):
            raise _nothing_shared(self.name)
        return CategoryColumn(self.name, pd.Series(both, dtype=object))

    def _codes(self, values: pd.Series) -> np.ndarray:
        return pd.Index(self.categories, dtype=object).get_indexer(values.astype(object).map(_plain))


Column = NumberColumn | CategoryColumn


@stored("table_columns", "conditions", "inputs")
class Columns:
    """The named columns are the conditions, and all others the inputs. Constant ones say nothing."""

    def __init__(self, frame: pd.DataFrame, conditions: Sequence[Any]) -> None:
        _require(frame, [*conditions, *frame.columns])
        self.conditions = [_column(name, frame[name]) for name in conditions]
        self.inputs = [_column(_plain(name), frame[name]) for name in frame.columns if name not in conditions]
        if not any(column.varies for column in self.conditions):
            raise ZslError(
                f"All rows have the same {listed(conditions)}, so there is one task. "
                "Measure at two settings or more, or name the columns that tell the tasks apart."
            )

    @property
    def all(self) -> list[Column]:
        return self.conditions + self.inputs

    def rows(self, frame: pd.DataFrame, device: torch.device) -> Rows:
        """Columns that the model does not know are ignored, and constant ones may be absent."""
        given = self._given(frame)
        conditions, inputs = (
            [column.encode(given[column.name]) for column in columns if column.varies]
            for columns in (self.conditions, self.inputs)
        )
        arrays = (
            np.hstack(conditions).round(10),  # a formula's rounding makes no new task
            np.hstack(inputs or [np.zeros((len(frame), 1))]),
            np.hstack([given[column.name] for column in self.conditions if column.varies]),
        )
        return Rows(*(torch.from_numpy(array).to(device) for array in arrays))

    def filled_by(self, frame: pd.DataFrame) -> list[Column]:
        """The columns, with the ranges and categories of these rows only."""
        return [type(column)(column.name, frame[column.name]) for column in self.all]

    def _given(self, frame: pd.DataFrame) -> dict[Any, np.ndarray]:
        present = [column for column in self.all if column.varies or column.name in frame]
        _require(frame, [column.name for column in present])
        return {column.name: column.given(frame[column.name]) for column in present}


def _column(name: Any, values: pd.Series) -> Column:
    values = values.infer_objects()
    if types.is_datetime64_any_dtype(values) or types.is_timedelta64_dtype(values):
        raise ZslError(f"The column {name!r} holds dates or times. Convert it to a number, such as hours.")
    if types.is_numeric_dtype(values) and not types.is_bool_dtype(values):
        return NumberColumn(name, values)
    numeric_share = pd.to_numeric(values.astype(object), errors="coerce").notna().mean()
    if values.dtype != "category" and not types.is_bool_dtype(values) and numeric_share > 0.5:
        return NumberColumn(name, values)  # numbers held as text; it names any slip among them
    column = CategoryColumn(name, values)
    if len(column.categories) > MOST_CATEGORIES or len(column.categories) == len(values) > 20:
        raise ZslError(
            f"The column {name!r} holds {len(column.categories)} different texts, such as "
            f"{listed(column.categories, 2)}. If it only names the rows, leave it out. "
            "If they are numbers, convert them."
        )
    return column


def _require(frame: pd.DataFrame, names: Sequence[Any]) -> None:
    if missing := [name for name in names if name not in frame]:
        raise ZslError(f"The table has no column {listed(missing)}. It has {listed(frame.columns, 20)}.")
    if twice := set(frame.columns[frame.columns.duplicated()]) & set(names):
        raise ZslError(f"The table has two columns named {listed(twice)}. Rename or remove one.")


def _bad_cell(values: pd.Series, at: int, name: Any, wanted: str) -> ZslError:
    found = "nothing" if pd.isna(values.iloc[at]) else repr(_plain(values.iloc[at]))
    return ZslError(f"The column {name!r} has {found} in row {values.index[at]}, and needs {wanted}.")


def _nothing_shared(name: Any) -> ZslError:
    return ZslError(f"These outputs were measured at no common value of {name!r}. Give it a fixed one.")


def _plain(value: Any) -> Any:
    """A value that a model's file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str) else str(value)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
