"""Telling which rows of a table are among a regressor's runs."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd


def row_keys(frame: pd.DataFrame) -> list[tuple[str, ...]]:
    """What two rows share if they are equal but for rounding."""
    return [
        tuple(f"{cell + 0:.10g}" if isinstance(cell, int | float) else str(cell) for cell in row)
        for row in frame.to_numpy(object).tolist()
    ]


def is_among(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether each row is in `others`, on the columns of `rows`. One there answers for only one here."""
    left, found = Counter(row_keys(others[rows.columns])), []
    for key in row_keys(rows):
        found.append(left[key] > 0)
        left[key] -= 1
    return np.array(found, dtype=bool)


def is_learned(
    model: Any, frame: pd.DataFrame, y: pd.DataFrame, rows: list[int] | None = None
) -> pd.DataFrame:
    """For each measurement in `y`, whether it is among the model's runs, or among these rows of them."""
    runs = model.runs_ if rows is None else model.runs_.iloc[rows]
    return y.notna() & pd.DataFrame(
        {
            name: is_among(pd.concat([frame, y[name].rename(own)], axis=1), runs)
            for name, own in zip(y, model.output_names_, strict=True)
        },
        index=y.index,
    )
