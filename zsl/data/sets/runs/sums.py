"""Finding the columns that add up to one total, as a blend's parts do."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

# A sum may be off by rounding, as 3 × 33.3 is: by this share of its members' range.
SUM_TOLERANCE = 0.02
SLIPS = 1 / 8  # the share of the settings that may break a sum


class Sum(NamedTuple):
    """Columns that add up to `total` in all runs but a few slips."""

    columns: list[Any]
    total: float
    rounding: float  # how far a run may be off

    def is_broken(self, settings: pd.DataFrame) -> np.ndarray:
        return np.abs(settings[self.columns].sum(axis=1).to_numpy() - self.total) > self.rounding


def find_sums(numbers: pd.DataFrame) -> list[Sum]:
    values, sums = numbers.drop_duplicates().to_numpy(float), list[Sum]()
    usual = _without_outliers(values)
    for rows in [values] if len(usual) == len(values) else [values, usual]:
        for members in _members(rows):
            names, totals = numbers.columns[members].tolist(), rows[:, members].sum(1)
            rounding = SUM_TOLERANCE * np.median(np.ptp(rows[:, members], axis=0))
            if np.ptp(totals) <= 2 * rounding and not any(set(names) <= set(other.columns) for other in sums):
                total = float(f"{np.median(totals):.10g}")
                misses = np.abs(values[:, members].sum(1) - total)
                sums.append(Sum(names, total, max(rounding, 1.001 * misses[misses <= 2 * rounding].max())))
    return sums


def _without_outliers(values: np.ndarray) -> np.ndarray:
    """A run that is off a sum lies where no other does, so its leverage is among the highest."""
    slips = int(SLIPS * len(values))
    if len(values) - slips <= values.shape[1] + 1:  # so few rows would fit some sum by chance
        return values
    for dropped in map(len, np.array_split(range(slips), 8)):  # in turns, as a large slip hides a small one
        scaled = (values - values.mean(0)) / np.ptp(values, axis=0).clip(min=1e-300)
        leverages = (scaled * np.linalg.pinv(scaled, 1e-9).T).sum(1).round(9)
        values = values[np.lexsort([*values.T, leverages])[: len(values) - dropped]]
    return values


def _members(values: np.ndarray) -> list[list[int]]:
    """A member of a sum falls by what the others rise, so its regression on them has weights of 0 and 1."""
    varying = np.flatnonzero(np.ptp(values, axis=0)) if len(values) > 2 else np.arange(0)
    if len(varying) < 2:
        return []
    centred: Any = np.linalg.qr(values - values.mean(0), mode="r")
    found = []
    for at in varying:
        others = varying[varying != at]
        weights = nnls(centred[:, others], -centred[:, at], maxiter=100 * len(others))[0]
        members = [at, *others[weights > 0.5]]
        for member in members[1:]:  # a narrow column can earn a weight from the sum's rounding alone
            rest = [each for each in members if each != member]
            if np.ptp(values[:, rest].sum(1)) <= np.ptp(values[:, members].sum(1)):
                members = rest
        found.append(sorted(members))
    return found
