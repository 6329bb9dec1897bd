"""What an engineer would otherwise use: scikit-learn on all the rows, with the conditions as more inputs."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from zsl.regression.hpm.row_models import log_spaced

MOST_ROWS = 2000
# For the report of a fit, which the user waits for.
REPORT_TUNING_ROWS = 250


def rival_rmse(model: Any, output: Any) -> dict[str, float]:
    """Each rival's error on the rows and folds that validate a regressor: of new tasks, if it has any."""
    validation, runs = model.validation_[output], model.runs_
    if (held_out := validation.new_tasks or validation.known_tasks) is None:
        return {}
    x, y = pooled_columns(runs[list(model.feature_names_in_)]), runs[output].to_numpy()
    misses = []
    for fold in np.unique(held_out.folds):
        test = held_out.rows[held_out.folds == fold]
        train = np.setdiff1d(np.flatnonzero(~np.isnan(y)), test)
        found = predict_by_rivals(x[train], y[train], x[test], int(model.random_state), REPORT_TUNING_ROWS)
        misses.append(pd.DataFrame(found) - y[test, None])
    return ((pd.concat(misses) ** 2).mean() ** 0.5).to_dict()


def pooled_columns(frame: pd.DataFrame) -> np.ndarray:
    """Between 0 and 1, with a column for each category, and logarithms of columns that span decades."""
    x = pd.get_dummies(frame).to_numpy(np.float64, copy=True)
    logged = log_spaced(x)
    x[:, logged] = np.log(x[:, logged])
    x = x[:, np.ptp(x, axis=0) > 0]
    return (x - x.min(0)) / np.ptp(x, axis=0)


def predict_by_rivals(
    x: np.ndarray, y: np.ndarray, asked: np.ndarray, seed: int, tuning_rows: int = MOST_ROWS
) -> dict[str, np.ndarray]:
    """The predictions at `asked` of a Matérn 5/2 process with a length a column, and of 300 trees."""
    used = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    kernel = 1.0 * Matern(np.ones(x.shape[1]), (1e-2, 1e3), nu=2.5) + WhiteKernel(0.05, (1e-8, 10))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of the length of a column that does not matter
        tuned = GaussianProcessRegressor(kernel, optimizer=_optimise, normalize_y=True)
        tuned.fit(x[used[:tuning_rows]], y[used[:tuning_rows]])
    process = GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True).fit(x[used], y[used])
    trees = GradientBoostingRegressor(
        n_estimators=300,
        max_depth=4,
        learning_rate=0.05,
        subsample=min(0.7, MOST_ROWS / len(y)) if len(y) > 2 else 1.0,
        max_features=min(x.shape[1], 32),
        random_state=seed,
    ).fit(x, y)
    return {"pooled_gaussian_process": process.predict(asked), "pooled_boosting": trees.predict(asked)}


def _optimise(objective: Callable[..., Any], start: np.ndarray, bounds: Any) -> tuple[np.ndarray, float]:
    """scikit-learn's own search, without the last steps that change no prediction."""
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-4})
    return found.x, found.fun
