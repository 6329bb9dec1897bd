"""Where an output was measured: each column's range, the sums that the runs keep, and their combinations."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.names import near_pairs
from zsl.data.sets.runs.sums import find_sums
from zsl.errors import listed
from zsl.regression.columns import Columns, NumberColumn
from zsl.regression.hpm.conditions import HULL_MARGIN, ExtrapolationWarning

# A value is unusual for the rest of its row beyond this many deviations of the runs' own.
UNUSUAL = 2.5


class NewTaskWarning(ExtrapolationWarning):
    """A condition has a name that was never measured, so the prediction is that of a new task."""


class Domain:
    """The settings of some runs, against which others are checked."""

    def __init__(self, settings: pd.DataFrame, conditions: Sequence[Any]) -> None:
        runs, self.conditions = settings.drop_duplicates(), list(conditions)
        self.columns = {column.name: column for column in Columns(runs, conditions).all}
        self.numbers = [
            each for each in self.columns.values() if isinstance(each, NumberColumn) and each.varies
        ]
        self.sums = find_sums(runs[[each.name for each in self.numbers]])
        design = self._design(runs)
        self._mean, centred = design.mean(0), design - design.mean(0)
        self._precision = np.linalg.inv(centred.T @ centred + 1e-3 * np.eye(design.shape[1]))
        residuals, spare = self._residuals(runs)[0], len(runs) - design.shape[1]
        deviations = np.sqrt((residuals**2).sum(0) / spare) if spare > 0 else np.inf
        self._limits = np.maximum(UNUSUAL * deviations, np.abs(residuals).max(0) + HULL_MARGIN)

    def is_outside(self, settings: pd.DataFrame) -> np.ndarray:
        return np.any(
            [np.zeros(len(settings), dtype=bool), *(rows for rows, _ in self.faults(settings))], axis=0
        )

    def faults(self, settings: pd.DataFrame) -> Iterator[tuple[np.ndarray, str]]:
        """Each way in which some settings are unlike the runs: those rows, and a clause that says so."""
        explained = np.zeros(len(settings), dtype=bool)
        for rows, clause in [
            *self.new_names(settings),
            *self.beyond_ranges(settings),
            *self.broken_sums(settings),
        ]:
            explained |= rows
            yield rows, clause
        unusual = self.unusual(settings) & ~explained[:, None]
        for row, at in np.argwhere(unusual)[:1]:
            name = self.numbers[at].name
            yield (
                unusual.any(1),
                f"{name!r} is in its range, but no run is near {described(settings.iloc[row])}",
            )

    def new_names(self, settings: pd.DataFrame) -> Iterator[tuple[np.ndarray, str]]:
        for name in self.columns:
            if (rows := self.is_new(settings, [name])).any():
                yield rows, f"{name!r} is {listed(settings[name][rows].unique())}, which was never measured"

    def beyond_ranges(self, settings: pd.DataFrame) -> Iterator[tuple[np.ndarray, str]]:
        for column in (each for each in self.columns.values() if isinstance(each, NumberColumn)):
            name, values = column.name, settings[column.name]
            excess = np.maximum(column.low - values.to_numpy(), values.to_numpy() - column.high)
            if (
                rows := excess > 1e-6 * (column.high - column.low if column.varies else abs(column.high))
            ).any():
                measured = f"the measured range of {column.low:g} to {column.high:g}"
                yield rows, f"{name!r} goes to {values.iloc[excess.argmax()]:g}, outside {measured}"

    def broken_sums(self, settings: pd.DataFrame) -> Iterator[tuple[np.ndarray, str]]:
        for each in self.sums:
            if (rows := each.is_broken(settings)).any():
                found = settings[each.columns][rows].iloc[0].sum()
                yield (
                    rows,
                    f"{listed(each.columns, 20)} sum to {found:g}, and in other runs to {each.total:g}",
                )

    def unusual(self, settings: pd.DataFrame, ignored: Collection[Any] = ()) -> np.ndarray:
        """(rows, `numbers`): whether the value is far from what the runs pair with the rest of its row.

        That is the residual of a linear regression on the other columns, as in a test for hidden
        extrapolation. A new name has no runs to compare with.
        """
        residuals, leverages = self._residuals(settings)
        checked = np.array([each.name not in ignored for each in self.numbers], dtype=bool)
        is_far = np.abs(residuals) > self._limits * np.sqrt(1 + leverages)
        return is_far & checked & ~self.is_new(settings, list(self.columns))[:, None]

    def is_new(self, settings: pd.DataFrame, names: Sequence[Any]) -> np.ndarray:
        """Whether one of these columns has a category that no run has."""
        found = np.zeros(len(settings), dtype=bool)
        for name in names:
            if (known := self.columns[name].categories) is not None:
                found |= self.columns[name].places(settings[name]) >= len(known)
        return found

    def possible_slips(self, settings: pd.DataFrame) -> str:
        """A question for each new name that is near a measured one."""
        return " ".join(
            f"Is the {name} {new!r} the same as {old!r}? If so, spell it alike."
            for name, column in self.columns.items()
            if column.categories is not None
            for new, old in near_pairs(
                map(str, settings[name][self.is_new(settings, [name])].unique()[:20]),
                map(str, column.categories),
            )
        )

    def _design(self, settings: pd.DataFrame) -> np.ndarray:
        numbers = [each.places(settings[each.name]) for each in self.numbers]
        indicators = [
            each.places(settings[name])[:, None] == np.arange(1, len(each.categories))
            for name, each in self.columns.items()
            if each.categories is not None and numbers
        ]
        return np.column_stack([np.empty((len(settings), 0)), *numbers, *indicators])

    def _residuals(self, settings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Of each number's regression on the other columns, and the rows' leverages in that regression."""
        centred, count = self._design(settings) - self._mean, len(self.numbers)
        weighted, diagonal = centred @ self._precision, self._precision.diagonal()[:count]
        leverages = (weighted * centred).sum(1, keepdims=True) - weighted[:, :count] ** 2 / diagonal
        return weighted[:, :count] / diagonal, leverages.clip(min=0)


def warn_if_outside(domains: Mapping[Any, Domain], whole: Domain, settings: pd.DataFrame) -> None:
    """Once for each fault. It names the outputs if it is not true of them all."""
    outputs: dict[str, list[Any]] = {}
    for output, domain in domains.items():
        for _, clause in domain.faults(settings):
            outputs.setdefault(clause, []).append(output)
    new_tasks = [clause for _, clause in whole.new_names(settings)]
    for clause, names in outputs.items():
        if clause in new_tasks:
            message = f"{clause}. It is predicted as a new task. {whole.possible_slips(settings)}"
            warnings.warn(message.strip(), NewTaskWarning, stacklevel=4)
        else:
            whose = f" of {listed(names)}" * (len(names) < len(domains))
            warnings.warn(
                f"{clause}. There the prediction{whose} is a guess.", ExtrapolationWarning, stacklevel=4
            )


def described(setting: Any) -> str:
    """A row in words, such as `thickness=1.5, material=steel`."""
    return ", ".join(f"{key}={v:.4g}" if isinstance(v, float) else f"{key}={v}" for key, v in setting.items())
