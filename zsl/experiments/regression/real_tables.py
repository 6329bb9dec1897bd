"""`ZeroShotRegressor` beside its parts and the pooled rivals, on real tables with whole tasks held out."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.table import Table
from scipy.stats import gmean
from sklearn.base import clone
from tqdm import tqdm

from zsl.data.sets.real_tables import load_real_table
from zsl.data.sets.runs import Runs
from zsl.data.splits import deal_into_folds
from zsl.errors import ZslWarning, check_number
from zsl.experiments.run import Run
from zsl.regression import ZeroShotRegressor
from zsl.regression.folds import FOLDS
from zsl.regression.rivals import pooled_columns, predict_by_rivals
from zsl.regression.validation import COMBINED, MEAN

NEW_ROWS = 3


def run_real_tables(
    run: Run, tables: Sequence[str], seeds: int, updated_tasks: int, level: float, device: str, seed: int
) -> float:
    """Returns the geometric mean of our RMSE over the better rival's, over the tables and seeds."""
    check_number("seeds", seeds, least=1)
    check_number("updated_tasks", updated_tasks, least=0)
    results = {}
    for data in [load_real_table(name) for name in tables]:
        by_seed = []
        for own in range(seed, seed + seeds):
            work = partial(
                compare, data, ZeroShotRegressor(data.conditions, device, own), level, updated_tasks
            )
            by_seed.append(run.checkpointed(f"{data.name}-{own}", joblib.hash(data), work))
        results[data.name] = _mean(by_seed) | {
            "rmse_over_rival_by_seed": [each["rmse_over_rival"] for each in by_seed]
        }
    ratio = float(gmean([each["rmse_over_rival"] for each in results.values()]))
    figures = pd.json_normalize(list(results.values()), sep=" ").select_dtypes("number")
    table = Table("", *results, title="Whole tasks held out")
    for name, row in figures.items():
        table.add_row(
            str(name).replace("_", " "), *("" if np.isnan(value) else f"{value:.3g}" for value in row)
        )
    run.console.print(table)
    run.say(f"Our RMSE over the better rival's, as a geometric mean: {ratio:.3f}")
    methods = {COMBINED: {"rmse_over_rival": ratio}}
    run.finish(
        {"selected": COMBINED, "methods": methods, "tables": results, "level": level}, methods[COMBINED]
    )
    return ratio


def compare(data: Runs, model: ZeroShotRegressor, level: float, updated_tasks: int) -> dict[str, Any]:
    """The figures of the table's first output, from five folds of tasks. Each fold fits everything again.

    Up to `updated_tasks` of each fold then get a few runs of their own, one task at a time.
    """
    frame, y, seed = data.frame, data.y.iloc[:, 0].to_numpy(), model.random_state
    tasks, pooled = frame.groupby(data.conditions, observed=True).ngroup().to_numpy(), pooled_columns(frame)
    sizes, random = np.bincount(tasks), np.random.default_rng(seed)
    folds = deal_into_folds(len(sizes), min(FOLDS, len(sizes)), seed)
    predicted: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(y), np.nan))
    band, squares = np.empty((2, len(y))), np.zeros((2, 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)  # every task is new, and some lie on an edge
        for left_out in tqdm(folds, data.name, disable=None, leave=False):
            test = np.isin(tasks, left_out)
            fitted = clone(model).fit(frame[~test], y[~test])
            rivals = predict_by_rivals(pooled[~test], y[~test], pooled[test], seed)
            ours = {COMBINED: fitted.predict(frame[test])} | fitted.predict_parts(frame[test])
            for name, values in (ours | rivals | {MEAN: y[~test].mean()}).items():
                predicted[name][test] = values
            band[:, test] = fitted.predict_band(frame[test], level)
            for task in random.permutation(left_out[sizes[left_out] > NEW_ROWS])[:updated_tasks]:
                own = tasks == task
                squares += _updates(fitted, frame[own], y[own], predicted[COMBINED][own], random)
    rmse = {name: float(np.sqrt(np.mean((values - y) ** 2))) for name, values in predicted.items()}
    figures = {
        "rmse": rmse,
        "rmse_over_rival": rmse[COMBINED] / min(rmse[name] for name in rivals),
        "coverage": float(np.mean((band[0] <= y) & (y <= band[1]))),
        "half_width_in_rmses": float(np.mean(band[1] - band[0]) / 2 / rmse[COMBINED]),
    }
    if squares.any():
        before, after = np.sqrt(squares).T
        figures["after_over_before"] = {"random": after[0] / before[0], "suggested": after[1] / before[1]}
        figures["suggested_over_random"] = after[1] / after[0]
    return figures


def _updates(
    model: ZeroShotRegressor,
    frame: pd.DataFrame,
    y: np.ndarray,
    before: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Squared errors on the rest of a task: (random, suggested rows) by (before, after) learning those."""

    def squares(new: np.ndarray) -> list[float]:
        rest = np.delete(np.arange(len(y)), new)
        after = model.updated(frame.iloc[new], y[new]).predict(frame.iloc[rest])
        return [np.sum((each - y[rest]) ** 2) for each in (before[rest], after)]

    suggested = model.suggest(frame.reset_index(drop=True), NEW_ROWS).index.to_numpy()
    return np.array([squares(random.choice(len(y), NEW_ROWS, replace=False)), squares(suggested)])


def _mean(figures: Sequence[Any]) -> Any:
    """Of numbers, or of nested dicts of them."""
    if isinstance(figures[0], dict):
        return {key: _mean([each[key] for each in figures]) for key in figures[0]}
    return float(np.mean(figures))
