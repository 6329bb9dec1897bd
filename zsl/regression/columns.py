"""From a data frame's columns, by name, to the numbers that the Gaussian processes take."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zsl.regression.descriptions import coordinates
from zsl.regression.transforms import Transform
from zsl.storage import stored


@stored("numbers", "name", "low", "high", "transform")
class NumberColumn:
    """A column of numbers. Its places run from 0 to 1 over the measured range."""

    categories = None

    def __init__(self, name: Any, values: pd.Series) -> None:
        levels = np.unique(values.to_numpy(float))
        self.name, self.low, self.high = name, float(levels[0]), float(levels[-1])
        self.transform = Transform.spacing_evenly(levels)

    @property
    def varies(self) -> bool:
        return self.high - self.low > 1e-12 * max(abs(self.low), abs(self.high))

    @property
    def is_logarithmic(self) -> bool:
        return self.transform.unit > 2 and self.transform.knee < max(self.low, self.high / 10)

    def places(self, values: Any) -> np.ndarray:
        return self.transform.apply(torch.from_numpy(np.array(values, dtype=float))).numpy()

    def values_at(self, places: np.ndarray) -> np.ndarray:
        return self.transform.undo(torch.from_numpy(places)).numpy()


@stored("categories", "name", "categories")
class CategoryColumn:
    """A column of names. A name's place is its number."""

    is_logarithmic = False

    def __init__(self, name: Any, values: pd.Series) -> None:
        self.name, self.categories = name, sorted(set(values.tolist()), key=str)

    @property
    def varies(self) -> bool:
        return len(self.categories) > 1

    def places(self, values: Any) -> np.ndarray:
        """A name that was never measured gets a number of its own, the same in every frame."""
        codes, names = pd.factorize(values)
        known = {name: at for at, name in enumerate(self.categories)}
        numbers = [known.get(name, len(known) + zlib.crc32(str(name).encode())) for name in names]
        return np.array(numbers, dtype=float)[codes]


Column = NumberColumn | CategoryColumn


@stored("feature_layout", "conditions", "is_category", "factors")
@dataclass(frozen=True)
class Layout:
    """What the columns of encoded runs are. The first `conditions` of them describe the task."""

    conditions: int
    is_category: list[bool]
    factors: list[int]  # the columns of one factor, such as a text's coordinates, share a length scale


@stored("run_columns", "conditions", "inputs", "described", "names", "blocks")
class Columns:
    """The conditions and inputs of checked settings, and the coordinates of any described names."""

    def __init__(
        self, settings: pd.DataFrame, conditions: Sequence[Any], descriptions: pd.DataFrame | None = None
    ) -> None:
        columns = {
            name: (CategoryColumn if values.dtype == "category" else NumberColumn)(name, values)
            for name, values in settings.items()
        }
        self.conditions: list[Column] = [columns[name] for name in conditions]
        self.inputs: list[Column] = [each for name, each in columns.items() if name not in conditions]
        self.described, self.names, self.blocks = None, [], []
        if descriptions is not None:
            self.described, self.names = descriptions.index.name, descriptions.index.tolist()
            self.blocks = coordinates(descriptions, settings[self.described].unique().tolist())

    @property
    def all(self) -> list[Column]:
        return self.conditions + self.inputs

    @property
    def layout(self) -> Layout:
        conditions, inputs = self._used()
        widths = [1] * len(conditions) + [block.shape[1] for block in self.blocks] + [1] * len(inputs)
        described = [False] * sum(block.shape[1] for block in self.blocks)
        before, after = ([each.categories is not None for each in side] for side in (conditions, inputs))
        factors = np.arange(len(widths)).repeat(widths).tolist()
        return Layout(len(before + described), before + described + after, factors)

    def encode(self, settings: pd.DataFrame, device: torch.device) -> Tensor:
        """(runs, columns of `layout`)."""
        conditions, inputs = ([each.places(settings[each.name]) for each in side] for side in self._used())
        if self.blocks:
            rows = pd.Index(self.names, dtype=object).get_indexer(settings[self.described].astype(object))
            conditions += [np.where(rows[:, None] < 0, 0, block[rows]) + 0.5 for block in self.blocks]
        x = np.column_stack([np.empty((len(settings), 0)), *conditions, *inputs])
        return torch.from_numpy(x.round(10)).to(device)  # a formula's rounding makes no new task

    def _used(self) -> tuple[list[Column], list[Column]]:
        """A constant column says nothing, but the only name so far still differs from a new one."""
        conditions = [each for each in self.conditions if each.varies or each.categories is not None]
        return conditions, [each for each in self.inputs if each.varies]
