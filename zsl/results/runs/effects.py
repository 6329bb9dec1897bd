"""How an output changes along one factor, with the others held at one setting."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zsl.errors import ZslWarning
from zsl.regression import ZeroShotRegressor
from zsl.regression.search.goals import parse_limits

POINTS, MOST_CATEGORIES = 50, 30


def keeps_limits(model: ZeroShotRegressor, subject_to: Sequence[str]) -> pd.Series:
    """Whether each run is known to keep limits such as `cost <= 0.05`."""
    runs, numbers = model.runs_, [name for name in model.feature_names_in_ if name not in model.categories_]
    kept = pd.Series(True, runs.index)
    for text in subject_to:
        for limit in parse_limits(text, model.output_names_, numbers):
            kept &= limit.is_kept(runs)
    return kept


def reference_setting(
    model: ZeroShotRegressor,
    output: Any,
    way: str | None,
    fixed: Mapping[Any, Any],
    subject_to: Sequence[str] = (),
) -> dict[Any, Any]:
    """The run with the `highest` or `lowest` output, or else the most central, with the `fixed` values."""
    runs = model.runs_[model.runs_[output].notna()]
    for wanted in *(runs[name] == value for name, value in fixed.items()), keeps_limits(model, subject_to):
        runs = runs[wanted[runs.index]] if wanted[runs.index].any() else runs
    if way:
        rank = runs[output] * (-1 if way == "highest" else 1)
    else:
        rank = sum(_off_centre(runs[name], name in model.categories_) for name in model.feature_names_in_)
    setting = runs.loc[[rank.idxmin()], list(model.feature_names_in_)].astype(object)
    for name, value in fixed.items():
        setting[name] = [value]
    return _with_sums_kept(setting, model, list(fixed)).iloc[0].to_dict()


def effect_curve(
    model: ZeroShotRegressor, output: Any, factor: Any, setting: Mapping[Any, Any], level: float
) -> pd.DataFrame:
    """`predicted`, `low` and `high`, by the values of `factor`, which is one of `model.columns_.all`."""
    if factor.categories is not None:
        values = model.runs_[factor.name].value_counts().index[:MOST_CATEGORIES]
        values = sorted(dict.fromkeys([*values, setting[factor.name]]), key=str)
    else:
        space = np.geomspace if factor.is_logarithmic and factor.low > 0 else np.linspace
        values = list(space(factor.low, factor.high, POINTS))
    frame = _with_sums_kept(pd.DataFrame([{**setting, factor.name: v} for v in values]), model, [factor.name])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)  # the band shows where the curve leaves the runs
        answers = model.predict(frame), *model.predict_band(frame, level)
    at = list(model.output_names_).index(output)
    columns = np.column_stack([each.reshape(len(frame), -1)[:, at] for each in answers])
    return pd.DataFrame(columns, values, ["predicted", "low", "high"])


def _off_centre(column: pd.Series, is_category: bool) -> pd.Series:
    if is_category:
        return (column != column.mode().iloc[0]).astype(float)
    return (column - column.median()).abs() / (np.ptp(column) or 1)


def _with_sums_kept(frame: pd.DataFrame, model: ZeroShotRegressor, given: list[Any]) -> pd.DataFrame:
    """The other parts of a blend make room for the `given` ones in proportion: Cox's direction."""
    for names, total, _ in model.sums_:
        free, parts = [name for name in names if name not in given], frame[list(names)].astype(float)
        if free and len(free) < len(names):
            shares = parts[free] + 1e-12
            room = total - parts.drop(columns=free).sum(axis=1)
            frame[free] = shares.mul(room / shares.sum(axis=1), axis=0)
    return frame
