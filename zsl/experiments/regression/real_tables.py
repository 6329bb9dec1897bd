"""`ZeroShotRegressor` beside its parts and the pooled rivals, on real tables with whole tasks held out."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from rich.table import Table
from sklearn.base import clone
from tqdm import tqdm

from zsl.data.sets.runs import Runs, load_real_table
from zsl.data.splits import deal_into_folds
from zsl.experiments.run import Run
from zsl.regression import ExtrapolationWarning, ZeroShotRegressor
from zsl.regression.rivals import pooled_columns, predict_by_rivals
from zsl.regression.validation import COMBINED

# A table of up to this many tasks leaves out one at a time, and a larger one a fifth.
MOST_SINGLE_FOLDS, FOLDS = 25, 5
NEW_ROWS, DRAWS = 3, 5


def run_real_tables(run: Run, tables: Sequence[str], level: float, device: str, seed: int) -> float:
    """Returns the geometric mean of our RMSE over the better rival's."""
    loaded = [load_real_table(name) for name in tables]
    results = {
        data.name: compare(data, ZeroShotRegressor(data.conditions, device, seed), level) for data in loaded
    }
    ratio = float(np.exp(np.mean([np.log(each["rmse_over_rival"]) for each in results.values()])))
    figures = pd.DataFrame({name: pd.json_normalize(each, sep=" ").iloc[0] for name, each in results.items()})
    table = Table("", *results, title="Whole tasks held out")
    for name, row in figures.iterrows():
        table.add_row(
            str(name).replace("_", " "), *("" if np.isnan(value) else f"{value:.3g}" for value in row)
        )
    run.console.print(table)
    run.console.print(f"Our RMSE over the better rival's, as a geometric mean: {ratio:.3f}")
    methods = {COMBINED: {"rmse_over_rival": ratio}}
    run.finish(
        {"selected": COMBINED, "methods": methods, "tables": results, "level": level}, methods[COMBINED]
    )
    return ratio


def compare(data: Runs, model: ZeroShotRegressor, level: float) -> dict[str, Any]:
    """The figures of the table's first output. Every fold fits everything again, the weights and band too."""
    frame, y, seed = data.frame, data.y.iloc[:, 0].to_numpy(), model.random_state
    tasks, pooled = frame.groupby(data.conditions, observed=True).ngroup().to_numpy(), pooled_columns(frame)
    count, random = tasks.max() + 1, np.random.default_rng(seed)
    folds = deal_into_folds(count, count if count <= MOST_SINGLE_FOLDS else FOLDS, seed)
    predicted: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(y), np.nan))
    band, squares = np.empty((2, len(y))), np.zeros((2, 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)  # every task on an edge would raise it
        for left_out in tqdm(folds, data.name, disable=None, leave=False):
            test = np.isin(tasks, left_out)
            fitted = clone(model).fit(frame[~test], y[~test])
            rivals = predict_by_rivals(pooled[~test], y[~test], pooled[test], seed)
            ours = {COMBINED: fitted.predict(frame[test])} | fitted.predict_parts(frame[test])
            for name, values in (ours | rivals).items():
                predicted[name][test] = values
            band[:, test] = fitted.predict_band(frame[test], level)
            for own in (tasks == task for task in left_out):
                if own.sum() > NEW_ROWS:
                    squares += _updates(fitted, frame[own], y[own], predicted[COMBINED][own], random)
    rmse = {name: float(np.sqrt(np.mean((values - y) ** 2))) for name, values in predicted.items()}
    before, after = np.sqrt(squares).T
    return {
        "rmse": {name: value for name, value in rmse.items() if np.isfinite(value)},
        "rmse_over_rival": rmse[COMBINED] / min(rmse[name] for name in rivals),
        "coverage": float(np.mean((band[0] <= y) & (y <= band[1]))),
        "half_width_in_rmses": float(np.mean(band[1] - band[0]) / 2 / rmse[COMBINED]),
        "after_over_before": {"random": after[0] / before[0], "suggested": after[1] / before[1]},
        "suggested_over_random": after[1] / after[0],
    }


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

    drawn = [squares(random.choice(len(y), NEW_ROWS, replace=False)) for _ in range(DRAWS)]
    suggested = model.suggest(frame.reset_index(drop=True), NEW_ROWS).index.to_numpy()
    return np.array([np.mean(drawn, axis=0), squares(suggested)])
