"""A regressor's errors on runs that it has not learned."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.sets.runs import output_names
from zsl.data.sets.runs.matching import is_learned, row_keys
from zsl.errors import DataError, DataWarning
from zsl.regression import ZeroShotRegressor
from zsl.results.runs.predictions import Sheet, prediction_frame

FIGURES = "runs", "rmse", "mae", "r2", "rmse_of_mean", "inside_band"
HEADER = "output", "tasks", "runs", "RMSE", "MAE", "R²", "RMSE of the mean", "inside the band"


@dataclass(frozen=True)
class Scores:
    """`figures` has, for each output and each of `all`, `known` and `new` tasks, the `FIGURES`."""

    figures: dict[str, dict[str, dict[str, Any]]]
    points: dict[str, pd.DataFrame]  # for each output: measured, predicted, low and high

    @staticmethod
    def of(model: ZeroShotRegressor, frame: pd.DataFrame, y: pd.DataFrame, level: float = 0.9) -> "Scores":
        """Score the measurements in `y`, but for those that the model has learned."""
        learned = is_learned(model, frame, y)
        if (y := y.mask(learned)).isna().all(axis=None):
            raise DataError(
                "The model has learned every one of these runs, so they cannot test it. Give other runs, or "
                "see its errors on held-out runs with `zsl explain`."
            )
        notes = []
        if count := int(learned.any(axis=1).sum()):
            notes.append(f"Runs that the model has learned are left out of the figures: {count:,}.")
        answers = prediction_frame(model, frame, level)
        conditions = [name for name in model.conditions_ if name in frame]
        tasks = set(row_keys(model.runs_[conditions]))
        is_known = np.array([key in tasks for key in row_keys(frame[conditions])])
        figures, points = {}, {}
        for name, own in zip(output_names(model), model.output_names_, strict=True):
            if not (has := y[name].notna().to_numpy()).any():
                continue
            found = pd.concat([y[name], answers[[name, f"{name} low", f"{name} high"]]], axis=1)
            found.columns = ["measured", "predicted", "low", "high"]
            groups = {"all": has, "known": has & is_known, "new": has & ~is_known}
            mean, points[name] = model.runs_[own].mean(), found[has]
            figures[name] = {
                group: _figures(found[rows], mean) for group, rows in groups.items() if rows.any()
            }
            if figures[name]["all"]["rmse"] >= figures[name]["all"]["rmse_of_mean"]:
                notes.append(
                    f"On these runs, the model predicts {name!r} no better than the mean of its own runs."
                )
        for note in notes:
            warnings.warn(note, DataWarning, stacklevel=2)
        return Scores(figures, points)

    def sheet(self) -> Sheet:
        """A row for each output and group of tasks. `all` is left out where it repeats the only group."""
        rows = [
            [name, group, *(_rounded(figures[key]) for key in FIGURES)]
            for name, groups in self.figures.items()
            for group, figures in groups.items()
            if group != "all" or len(groups) == 3
        ]
        return Sheet(list(HEADER), rows)


def _figures(points: pd.DataFrame, mean: float) -> dict[str, Any]:
    errors, variance = points.predicted - points.measured, points.measured.var(ddof=0)
    return {
        "runs": len(points),
        "rmse": float((errors**2).mean() ** 0.5),
        "mae": float(errors.abs().mean()),
        "r2": float(1 - (errors**2).mean() / variance) if variance > 0 else None,
        "rmse_of_mean": float(((points.measured - mean) ** 2).mean() ** 0.5),
        "inside_band": float(points.measured.between(points.low, points.high).mean()),
    }


def _rounded(figure: float | None) -> object:
    return "" if figure is None else float(f"{figure:.3g}") if isinstance(figure, float) else figure
