"""Fitting a regressor to a user's table, for `zsl fit` and `zsl train` alike."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from zsl.data.sets.runs import Runs, read_descriptions
from zsl.regression.regressor import ZeroShotRegressor


def fit_runs(
    data: Runs,
    descriptions: str | os.PathLike[str] | None = None,
    bounds: Mapping[str, Any] | None = None,
    device: str = "auto",
    seed: int = 0,
    decimal: str = "",
) -> ZeroShotRegressor:
    """The fitted regressor. `descriptions` is a table with numbers or a text for the names of a condition."""
    labels = data.frame[data.conditions].select_dtypes("category")
    names = {name: list(column.cat.categories) for name, column in labels.items()}
    described = read_descriptions(descriptions, names, decimal) if descriptions else None
    limits = {name: tuple(ends) for name, ends in (bounds or {}).items()}
    model = ZeroShotRegressor(data.conditions or None, device, seed, bounds=limits or None)
    model.fit(data.frame, data.y.squeeze(axis=1), descriptions=described)
    if data.log is not None:  # nothing that is learned depends on these
        model.log_ = replace(
            model.log_, numbers=data.log["run"].to_numpy(), rounds=data.log["round"].to_numpy()
        )
    return model
