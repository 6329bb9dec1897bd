"""What an engineer would otherwise use: one model of all the rows, with the conditions as more inputs."""

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import GradientBoostingRegressor
from torch import Tensor

from zsl.regression.boosting import MANY_ROWS, MOST_COLUMNS_A_SPLIT
from zsl.regression.covariance import (
    Settings,
    factorise,
    length_prior,
    matern,
    misfit,
    most_probable,
)
from zsl.regression.process import MOST_ROWS
from zsl.regression.hpm.row_models import log_spaced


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
    """Each rival's prediction at the rows `asked`, after learning from x and y."""
    mean, spread = y.mean(), y.std() or 1.0
    z = (y - mean) / spread
    answers = {
        "pooled_gaussian_process": _gaussian_process(x, z, asked, seed, tuning_rows),
        "pooled_boosting": _boosting(x, z, asked, seed),
    }
    return {name: mean + spread * answer for name, answer in answers.items()}


def _gaussian_process(x: np.ndarray, y: np.ndarray, asked: np.ndarray, seed: int, most: int) -> np.ndarray:
    """Matérn 5/2 with a length a column, and noise, by maximum likelihood under very wide priors."""
    used = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    rows, z = torch.from_numpy(x[used]), torch.from_numpy(y[used])

    def gram(settings: Settings, points: Tensor) -> Tensor:
        noise = settings["noise"] * torch.eye(len(points))
        return settings["size"] * matern(points, points, settings["lengths"]) + noise

    priors = {"lengths": length_prior(x.shape[1], 0.4, 5.0), "size": ([0.0], 5.0), "noise": ([-3.0], 5.0)}
    settings, _ = most_probable(lambda each: misfit(gram(each, rows[:most]), z[:most]), priors, z)
    weights = settings["size"] * torch.cholesky_solve(z[:, None], factorise(gram(settings, rows)))[:, 0]
    return (matern(torch.from_numpy(asked), rows, settings["lengths"]) @ weights).numpy()


def _boosting(x: np.ndarray, y: np.ndarray, asked: np.ndarray, seed: int) -> np.ndarray:
    trees = GradientBoostingRegressor(
        n_estimators=300,
        max_depth=4,
        learning_rate=0.05,
        subsample=min(0.7, MANY_ROWS / len(y)) if len(y) > 2 else 1.0,
        max_features=min(x.shape[1], 2 * MOST_COLUMNS_A_SPLIT),
        random_state=seed,
    )
    return trees.fit(x, y).predict(asked)
