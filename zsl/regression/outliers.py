"""Telling a slip of the pen, in a new run, from a surprise to learn from."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.errors import DataError, DataWarning
from zsl.regression.domain import Domain
from zsl.regression.hpm.conditions import ExtrapolationWarning
from zsl.regression.output import OutputModel

# A measurement is suspect if it is missed by this many deviations, and by this share of the output's range.
SUSPECT_DEVIATIONS, SUSPECT_SHARE = 8, 0.1
# It is refused if it is also missed by this many times the largest one so far.
IMPOSSIBLE = 10


def check_bounds(y: np.ndarray, bounds: Mapping[Any, tuple[float, float]], index: pd.Index) -> None:
    """Warn of a measurement outside its output's bounds. A yield of 101% does get measured."""
    for (name, (low, high)), values in zip(bounds.items(), y.T, strict=True):
        for at in np.flatnonzero((values < low) | (values > high))[:1]:
            message = f"{name!r} is {values[at]:g} in row {index[at]}, outside the bounds {low:g}:{high:g}."
            warnings.warn(
                f"{message} It is learned, so make sure that it is right.", DataWarning, stacklevel=3
            )


def check_sums(domain: Domain, settings: pd.DataFrame) -> None:
    for rows, clause in domain.broken_sums(settings):
        message = f"Row {settings.index[rows][0]}: {clause}. It is learned, so make sure that it is right."
        warnings.warn(message, ExtrapolationWarning, stacklevel=3)


def check_new_runs(
    models: Mapping[Any, OutputModel], domain: Domain, settings: pd.DataFrame, x: Tensor, y: np.ndarray
) -> None:
    """Warn of settings and measurements that may be slips, and refuse a measurement that must be one."""
    check_bounds(y, {name: model.bounds for name, model in models.items()}, settings.index)
    if questions := domain.possible_slips(settings):
        warnings.warn(f"{questions} It is learned as a new name.", DataWarning, stacklevel=3)
    check_sums(domain, settings)
    for _, clause in domain.beyond_ranges(settings):
        warnings.warn(
            f"{clause}. It is learned, so make sure that it is right.", ExtrapolationWarning, stacklevel=3
        )
    # Beyond the runs, a measurement far from its prediction is no sign of a slip.
    is_inside = ~domain.is_new(settings, list(domain.columns))
    for rows, _ in domain.beyond_ranges(settings):
        is_inside &= ~rows
    for (name, model), values in zip(models.items(), y.T, strict=True):
        at = model.marginal(x)
        surprise = (model.transform.apply(x.new_tensor(values)) - at.mean).abs() / (
            at.deviation**2 + model.noise
        ).sqrt()
        predicted, largest = as_numpy(model.in_units(at.mean)), float(model.y.abs().max())
        missed = np.nan_to_num(np.abs(values - predicted))
        is_huge = (missed > IMPOSSIBLE * largest) & (largest > 0)
        is_surprising = as_numpy(surprise > SUSPECT_DEVIATIONS) & (missed > SUSPECT_SHARE * model.span)
        impossible = is_huge & is_surprising & is_inside
        if (suspect := is_huge | is_surprising).any():
            row = (missed * (impossible if impossible.any() else suspect)).argmax()
            found = f"The output {name!r} is {values[row]:g} in row {settings.index[row]}, "
            found += f"where {predicted[row]:.3g} was expected."
            if impossible.any():
                raise DataError(f"{found} Correct it. If it is right, add it to the table and fit again.")
            warnings.warn(f"{found} It is learned, so make sure that it is right.", DataWarning, stacklevel=3)
