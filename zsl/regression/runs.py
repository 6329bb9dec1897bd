"""The log of runs, which is all that a regressor has learned from."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zsl.storage import stored


@stored("run_log", "columns", "is_category", "y", "rounds", "numbers")
@dataclass(frozen=True)
class RunLog:
    """The runs in the order given. `y` is (runs, outputs), with NaN where an output was not measured."""

    columns: dict[Any, np.ndarray]
    is_category: dict[Any, bool]
    y: np.ndarray
    rounds: np.ndarray
    numbers: np.ndarray  # from 1. A run keeps its own when others are removed.

    @staticmethod
    def of(settings: pd.DataFrame, y: np.ndarray) -> "RunLog":
        """The first round, from checked settings."""
        is_category = {name: values.dtype == "category" for name, values in settings.items()}
        columns = {
            name: settings[name].to_numpy(object if named else float, copy=True)
            for name, named in is_category.items()
        }
        return RunLog(columns, is_category, y, np.zeros(len(y), dtype=int), np.arange(len(y)) + 1)

    @cached_property
    def settings(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.columns, pd.RangeIndex(len(self.y)))
        return frame.astype({name: "category" for name, named in self.is_category.items() if named})

    def __getitem__(self, rows: np.ndarray) -> "RunLog":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return RunLog(columns, self.is_category, self.y[rows], self.rounds[rows], self.numbers[rows])

    def merged(self, other: "RunLog") -> tuple["RunLog", np.ndarray]:
        """The log with a round of those runs that it lacks, and their measurements that are new, else NaN.

        A run here answers for one run there, so repeats within one table all count. A run that comes again
        with a further output is completed.
        """
        at_setting = defaultdict(list)
        for at, key in enumerate(setting_keys(self.settings)):
            at_setting[key].append(at)
        y, new, is_new = self.y.copy(), other.y.copy(), np.ones(len(other.y), dtype=bool)
        keys = setting_keys(other.settings)
        for wholly in True, False:  # a run's exact copy has the first claim to it
            for row in np.flatnonzero(is_new):
                if not (free := at_setting[keys[row]]):
                    continue
                equal = np.isclose(y[free], new[row], rtol=1e-9, atol=0, equal_nan=wholly)
                lacking = np.isnan(y[free] + new[row]) & (not wholly)
                for at in np.flatnonzero(equal.any(1) & (equal | lacking).all(1))[:1]:
                    run, is_new[row] = free.pop(at), False
                    new[row, ~np.isnan(y[run])] = np.nan
                    y[run] = np.where(np.isnan(y[run]), new[row], y[run])
        columns = {name: np.r_[values, other.columns[name][is_new]] for name, values in self.columns.items()}
        rounds = np.r_[self.rounds, np.full(is_new.sum(), self.rounds.max() + 1)]
        numbers = np.r_[self.numbers, self.numbers.max() + 1 + np.arange(is_new.sum())]
        return RunLog(columns, self.is_category, np.r_[y, new[is_new]], rounds, numbers), new


def setting_keys(settings: pd.DataFrame) -> np.ndarray:
    """A number for each row, which rows share if they are equal but for rounding."""
    keys = np.zeros(len(settings), dtype=np.uint64)
    for _, values in settings.items():
        if values.dtype == "category":
            names = [str(float(name) if isinstance(name, int) else name) for name in values.array.categories]
            own = pd.util.hash_array(np.array(names, dtype=object), categorize=False)[values.array.codes]
        else:
            mantissa, exponent = np.frexp(values.to_numpy(float))
            own = (np.ldexp(np.round(mantissa * 2**32), exponent) + 0).view(np.uint64)
        keys = pd.util.hash_array(keys * np.uint64(31) + own)
    return keys
