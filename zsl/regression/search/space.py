"""The settings that a search may choose: a table of candidates, or a region of the columns' ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar
from scipy.stats import qmc

from zsl.errors import DataError, SettingError, UnknownNameError, check_number, listed
from zsl.regression.columns import CategoryColumn, Column, NumberColumn
from zsl.regression.domain import Domain
from zsl.regression.measurements import read_column, read_interval, read_settings
from zsl.regression.runs import setting_keys
from zsl.regression.search.goals import Limit

# The settings of one answer differ by this share of a range, in one column at least.
APART = 0.05


@dataclass
class Choices:
    """A column that takes one of `values`. They share the unit interval evenly."""

    values: Any  # an array, or a categorical

    def at(self, places: np.ndarray) -> Any:
        return self.values[(places * len(self.values)).astype(int).clip(max=len(self.values) - 1)]

    def places(self, values: pd.Series) -> np.ndarray:
        """NaN for a value that is no choice."""
        own, asked = (setting_keys(pd.DataFrame({0: each})) for each in (self.values, values.array))
        numbers = pd.Index(own).get_indexer(asked)
        return np.where(numbers < 0, np.nan, (numbers + 0.5) / len(self.values))


@dataclass
class Interval:
    """A number from `low` to `high`, on its column's axis. With a `step`, it is `origin` and whole steps."""

    column: NumberColumn
    low: float
    high: float
    step: float | None = None
    origin: float = 0.0

    def at(self, places: np.ndarray) -> np.ndarray:
        start, end = self.column.places([self.low, self.high])
        return self.column.values_at(start + places * (end - start)).clip(self.low, self.high)

    def places(self, values: pd.Series) -> np.ndarray:
        """NaN for a value outside."""
        (start, end), slack = self.column.places([self.low, self.high]), 1e-9 * (self.high - self.low)
        inside = values.between(self.low - slack, self.high + slack).to_numpy()
        return np.where(inside, (self.column.places(values) - start) / (end - start), np.nan)

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """To the step, or else to the digits that tell a hundredth of the axis."""
        if self.step is not None:
            first, last = (self.low - self.origin) / self.step, (self.high - self.origin) / self.step
            steps = np.round((values - self.origin) / self.step).clip(
                np.ceil(first - 1e-9), np.floor(last + 1e-9)
            )
            return _tidy(self.origin + self.step * steps)
        width = np.ptp(self.column.places([self.low, self.high])) * self.column.transform.unit
        step = 10 ** np.floor(np.log10(np.hypot(values, self.column.transform.knee) * width / 100))
        return _tidy(np.round(values / step) * step).clip(self.low, self.high)


class Region:
    """Every setting within the ranges, steps and levels that keeps the runs' sums and the `limits`.

    Ranges and categories that are not given are those at which all of `domains` were measured. Combinations
    that are far from the runs are left out, unless nothing else is left.
    """

    def __init__(
        self,
        domains: Sequence[Domain],
        runs: pd.DataFrame,
        limits: Sequence[Limit],
        fixed: Any,
        ranges: Any = None,
        steps: Any = None,
        levels: Any = None,
    ) -> None:
        self.domains, self.runs, self.limits = domains, runs, limits
        self.is_category = {name: runs[name].dtype == "category" for name in runs}
        given = {"fixed": fixed, "ranges": ranges, "steps": steps, "levels": levels}
        self.fixed, ranges, steps, levels = (self._by_column(*each) for each in given.items())
        if not all(map(is_scalar, self.fixed.values())):
            raise SettingError(f"fixed must be a dict of one value for each column, not {fixed!r}.")
        if named := [name for name in ranges | steps if self.is_category[name]]:
            raise SettingError(f"{listed(named)} holds categories, which take levels, and no range or step.")
        if both := [name for name in self.fixed if name in ranges | levels]:
            raise SettingError(f"{listed(both)} is fixed, and has a range or values too. Give one of them.")
        levels |= {name: [value] for name, value in self.fixed.items()}
        self.given = [*levels, *ranges]
        self._ranged = set(levels | ranges) - set(self.fixed)
        self.axes = {
            name: self._choices(name, levels[name])
            if name in levels
            else self._axis(name, ranges, steps.get(name))
            for name in runs
        }
        self.free = [
            name for name, axis in self.axes.items() if isinstance(axis, Interval) or len(axis.values) > 1
        ]

    def sample(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        """Settings across the region, and those in it that are nearest to the runs, indexed by their keys."""
        # Stretched past the cube, so that its faces and corners, where extremes lie, get their share.
        points = (
            1.1 * qmc.Sobol(max(len(self.free), 1), seed=random).random(count)[:, : len(self.free)] - 0.05
        )
        runs = self.runs.iloc[np.argsort(setting_keys(self.runs))[: count // 4]]
        measured = self.places(runs)
        points = np.r_[points, np.where(np.isnan(measured), random.random(measured.shape), measured)]
        settings = self._made(points)
        self._avoids_unusual = bool((usual := self.is_usual(settings)).any())
        return settings[usual] if self._avoids_unusual else settings

    def near(
        self, settings: pd.DataFrame, radius: float, count: int, random: np.random.Generator
    ) -> pd.DataFrame:
        """Settings that differ from these in a few columns: by about `radius` of a range, or by a choice."""
        points = np.nan_to_num(self.places(settings))[np.arange(count) % len(settings)]
        moved = points + radius * random.normal(size=points.shape)
        moved = np.where(np.array(self.choice_counts()) > 0, random.random(points.shape), moved)
        found = self._made(
            np.where(random.random(points.shape) < max(0.3, 1.5 / len(self.free)), moved, points)
        )
        return found[self.is_usual(found)] if self._avoids_unusual else found

    def includes(self, settings: pd.DataFrame, names: Sequence[Any] | None = None) -> np.ndarray:
        """Whether each setting keeps the limits and the given values and ranges, or those of `names`."""
        inside = [
            ~np.isnan(self.axes[name].places(settings[name]))
            for name in (self.given if names is None else names)
        ]
        kept = [limit.is_kept(settings) for limit in self.limits]
        return np.all([np.ones(len(settings), dtype=bool), *inside, *kept], axis=0)

    def are_alike(self, settings: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
        """Whether each setting differs too little from one of `others` to be worth listing beside it."""
        others = others[self.includes(others)]
        apart = np.abs(self.places(settings)[:, None] - self.places(others)) * np.maximum(
            self.choice_counts(), 1
        )
        return (apart < APART).all(2).any(1)

    def varies(self, name: Any) -> bool:
        return name in self.free

    def is_on_steps(self, settings: pd.DataFrame) -> np.ndarray:
        found = np.ones(len(settings), dtype=bool)
        for name, axis in self.axes.items():
            if isinstance(axis, Interval) and axis.step is not None:
                steps = (settings[name].to_numpy() - axis.origin) / axis.step
                found &= np.abs(steps - np.round(steps)) < 1e-6
        return found

    def is_usual(self, settings: pd.DataFrame) -> np.ndarray:
        return ~np.any([domain.unusual(settings, self._ranged).any(1) for domain in self.domains], axis=0)

    def keeps_sums(self, settings: pd.DataFrame) -> np.ndarray:
        broken = [rows for domain in self.domains for rows, _ in domain.broken_sums(settings)]
        return ~np.any([np.zeros(len(settings), dtype=bool), *broken], axis=0)

    def choice_counts(self) -> list[int]:
        """The number of choices of each free column, or 0 for an interval."""
        return [len(getattr(self.axes[name], "values", ())) for name in self.free]

    def places(self, settings: pd.DataFrame) -> np.ndarray:
        """The points of the unit cube, which has an axis for each free column."""
        columns = [self.axes[name].places(settings[name]) for name in self.free]
        return np.column_stack([np.empty((len(settings), 0)), *columns])

    def at(self, points: np.ndarray, rounded: bool = False) -> pd.DataFrame:
        """The settings at points of the unit cube, moved onto the sums as far as the ranges allow."""
        places = dict.fromkeys(self.axes, np.zeros(len(points))) | dict(
            zip(self.free, points.clip(0, 1).T, strict=True)
        )
        values = {name: axis.at(places[name]) for name, axis in self.axes.items()}
        intervals = {name: axis for name, axis in self.axes.items() if isinstance(axis, Interval)}
        for names, total, _ in self.domains[0].sums:
            _share_out(values, {name: intervals[name] for name in names if name in intervals}, names, total)
        if rounded:
            values |= {name: axis.rounded(values[name]) for name, axis in intervals.items()}
            for names, total, _ in self.domains[0].sums:
                for name in filter(intervals.__contains__, names):  # the first that can takes the rest
                    axis = intervals[name]
                    rest = total - np.sum([values[other] for other in names if other != name], axis=0)
                    values[name] = (
                        axis.rounded(rest) if axis.step else _tidy(rest.round(12)).clip(axis.low, axis.high)
                    )
        return pd.DataFrame(values)

    def _made(self, points: np.ndarray) -> pd.DataFrame:
        settings = self.at(points, rounded=True)
        settings = settings.set_axis(setting_keys(settings))
        return settings[
            ~settings.index.duplicated() & self.includes(settings, []) & self.keeps_sums(settings)
        ]

    def _by_column(self, what: str, given: Any) -> dict[Any, Any]:
        if not isinstance(given := {} if given is None else given, Mapping | pd.Series):
            raise SettingError(f"{what} must be a dict by column, not {given!r}.")
        if unknown := [name for name in dict(given) if name not in self.is_category]:
            raise UnknownNameError(
                f"The model has no column {listed(unknown)}. It has {listed(self.is_category, 20)}."
            )
        return dict(given)

    def _choices(self, name: Any, values: Any) -> Choices:
        if not is_list_like(values) or not len(values := list(values)):
            raise SettingError(f"The levels of {name!r} must be a list of values, not {values!r}.")
        return Choices(
            pd.unique(read_column(pd.Series(values, name=name, dtype=object), self.is_category[name]))
        )

    def _axis(self, name: Any, ranges: Mapping[Any, Any], step: Any) -> Choices | Interval:
        columns: list[Any] = [domain.columns[name] for domain in self.domains]
        first: Column = columns[0]
        if isinstance(first, CategoryColumn):
            if shared := [
                each for each in first.categories if all(each in own.categories for own in columns)
            ]:
                return self._choices(name, shared)
            raise _nothing_shared(name)
        low, high = max(each.low for each in columns), min(each.high for each in columns)
        if name in ranges:
            low, high = read_interval(ranges[name], f"The range of {name!r}", (low, high))
            check_number(f"The width of the range of {name!r}", high - low)
        if low > high:
            raise _nothing_shared(name)
        if step is None:
            return Interval(first, low, high) if low < high else self._choices(name, [low])
        check_number(f"The step of {name!r}", step, above=0)
        # Steps count from a given range's start, and otherwise from 0 if a multiple is in the range.
        origin = low if name in ranges or np.ceil(low / step - 1e-9) * step > high else 0.0
        return Interval(first, low, high, step, origin) if low < high else self._choices(name, [low])


class Candidates:
    """The rows of a table that lie in a region, indexed by their positions."""

    def __init__(self, frame: pd.DataFrame, region: Region) -> None:
        self.frame = frame.copy(deep=False)
        for name, axis in region.axes.items():
            if name not in frame and (name in region.fixed or region.runs[name].nunique() == 1):
                self.frame[name] = axis.at(np.zeros(1))[0]
        self.region = region
        settings = read_settings(self.frame, region.is_category).reset_index(drop=True)
        settings = settings[region.includes(settings) & region.is_on_steps(settings)]
        self.settings = settings[kept] if (kept := region.keeps_sums(settings)).any() else settings
        self.frame = self.frame[[name for name in self.frame if name in frame or name in region.fixed]]

    def sample(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        return (
            self.settings if len(self.settings) <= count else self.settings.sample(count, random_state=random)
        )

    def near(
        self, settings: pd.DataFrame, radius: float, count: int, random: np.random.Generator
    ) -> pd.DataFrame:
        """Candidates among the nearest to these, with each column's distance weighted at random."""
        found = []
        for start in self.settings.index.get_indexer(settings.index):
            apart = np.zeros(len(self.settings), dtype=np.float32)
            for places in self._places:
                apart += random.exponential() * np.abs(places - places[start]).clip(max=1)
            most = min(len(apart), int(count / len(settings) * (1 + 20 * radius)))
            found.append(
                random.permutation(np.argpartition(apart, most - 1)[:most])[: count // len(settings)]
            )
        return self.settings.iloc[np.unique(np.concatenate(found))]

    def includes(self, settings: pd.DataFrame) -> np.ndarray:
        """Whether each setting is of one of the candidates' tasks, and keeps what the search was given."""
        conditions = self.region.domains[0].conditions
        is_asked = np.isin(
            setting_keys(settings[conditions]), pd.unique(setting_keys(self.settings[conditions]))
        )
        return is_asked & self.region.includes(settings)

    def are_alike(self, settings: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
        return np.isin(setting_keys(settings), setting_keys(others))

    def varies(self, name: Any) -> bool:
        return self.settings[name].nunique() > 1

    @cached_property
    def _places(self) -> list[np.ndarray]:
        columns = self.region.domains[0].columns.values()
        return [each.places(self.settings[each.name]).astype(np.float32) for each in columns if each.varies]


def _share_out(
    values: dict[Any, Any], free: Mapping[Any, Interval], names: Sequence[Any], total: float
) -> None:
    """Bring a sum to its total: each free member moves by the same share of the room that it has."""
    lacking = total - sum(values[name] for name in names)
    room = {name: np.where(lacking > 0, own.high, own.low) - values[name] for name, own in free.items()}
    whole = sum(room.values(), np.zeros_like(lacking))
    share = np.divide(lacking, whole, out=np.zeros_like(lacking), where=whole != 0).clip(0, 1)
    values |= {name: values[name] + share * own for name, own in room.items()}


def _tidy(values: np.ndarray) -> np.ndarray:
    """0.3 for 0.30000000000000004."""
    return np.char.mod("%.12g", values).astype(float)


def _nothing_shared(name: Any) -> DataError:
    return DataError(f"These outputs were measured at no common value of {name!r}. Give it a fixed one.")
