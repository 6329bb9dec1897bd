"""Where each output was measured, which may be less than the table covers."""

import warnings
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from zsl.errors import listed
from zsl.regression.columns import Column
from zsl.regression.hpm.conditions import ExtrapolationWarning

Ranges = Mapping[Any, Sequence[Column]]  # for each output, the table's columns as its own rows fill them


def outside(ranges: Ranges, frame: pd.DataFrame) -> np.ndarray:
    """(rows, outputs): whether the output's prediction there is an extrapolation."""
    return np.column_stack(
        [
            np.any([column.outside(frame[column.name]) for column in columns if column.name in frame], axis=0)
            for columns in ranges.values()
        ]
    )


def warn_if_outside(ranges: Ranges, frame: pd.DataFrame) -> None:
    """Once for each column. It names the outputs if it is not true of them all."""
    outputs: dict[str, list[Any]] = {}
    for output, columns in ranges.items():
        for column in columns:
            if column.name in frame and (far := column.outside(frame[column.name])).any():
                outputs.setdefault(column.excess(frame[column.name][far]), []).append(output)
    for excess, names in outputs.items():
        whose = f" of {listed(names)}" * (len(names) < len(ranges))
        warnings.warn(
            f"{excess}. There the prediction{whose} is a guess.", ExtrapolationWarning, stacklevel=4
        )


def shared_by(ranges: Sequence[Sequence[Column]]) -> list[Column]:
    """The columns, narrowed to where all these outputs were measured."""
    return [reduce(lambda a, b: a.within(b), same) for same in zip(*ranges, strict=True)]
