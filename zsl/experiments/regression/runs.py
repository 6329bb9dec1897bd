"""Fitting `ZeroShotRegressor` to a user's table, for `zsl fit` and `zsl train` alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from zsl.data.formats.tables import write_csv
from zsl.data.sets.runs import Runs
from zsl.experiments.regression.curves import curves_figure, plain_labels
from zsl.regression import ZeroShotRegressor
from zsl.regression.rivals import pooled_columns, predict_by_rivals
from zsl.regression.scores import COMBINED, HeldOutRows
from zsl.regression.stack import FOLD_TUNING_ROWS

if TYPE_CHECKING:  # it brings Lightning, which `zsl fit` does not need
    from zsl.experiments.run import Run

LABELS = {
    COMBINED: "this model",
    "hpm": "  its HPM",
    "gaussian_process": "  its Gaussian process",
    "separable_process": "  its separable process",
    "boosting": "  its boosting",
    "pooled_gaussian_process": "pooled Gaussian process",
    "pooled_boosting": "pooled boosting",
}
FEW_TASKS = 10


@dataclass(frozen=True)
class Fitted:
    data: Runs
    model: ZeroShotRegressor
    rmse: dict[str, dict[str, float]]  # by output, then by method

    def report(self) -> str:
        lines = []
        for name, held_out in zip(self.model.output_names_, self.model.held_out_, strict=True):
            tasks, weights = len(np.unique(held_out.tasks)), self.model.weights_[name]
            low, high = held_out.rmse_interval()
            notes = {part: f"weight {weight:.0%}" for part, weight in weights.items()}
            notes[COMBINED] = f"90% interval {low:.3g} to {high:.3g}"
            lines.append(
                f"{name}: RMSE on {len(held_out.truth):,} rows of {tasks:,} tasks, each held out whole"
            )
            for method, label in LABELS.items():
                if method in self.rmse[name]:
                    lines.append(
                        f"  {label:<25}{self.rmse[name][method]:>9.3g}   {notes.get(method, '')}".rstrip()
                    )
            if "hpm" not in weights:
                lines.append(
                    "  HPM is left out: it needs several tasks measured across the range of a few inputs."
                )
            if tasks < len(self.data.frame.iloc[held_out.numbers][self.data.conditions].drop_duplicates()):
                lines.append("  Tasks whose conditions nearly agree count as one, and are held out together.")
            if tasks < FEW_TASKS:
                lines.append(f"  With only {tasks} tasks, these errors and the band are rough.")
        return "\n".join(lines)


def fit_runs(data: Runs, model: ZeroShotRegressor) -> Fitted:
    """Fit a copy of `model`, and score the pooled rivals on the same held-out rows."""
    fitted, pooled = clone(model).fit(data.frame, data.y.squeeze(axis=1)), pooled_columns(data.frame)
    rmse = {
        name: fitted.held_out_rmse_[name]
        | _rivals(pooled, data.y[name].to_numpy(), held_out, model.random_state)
        for name, held_out in zip(data.y, fitted.held_out_, strict=True)
    }
    return Fitted(data, fitted, rmse)


def run_runs(run: "Run", data: Runs, level: float, device: str, seed: int) -> float:
    """Returns the first output's RMSE on held-out tasks."""
    fitted = fit_runs(data, ZeroShotRegressor(data.conditions, device, seed))
    run.console.print(fitted.report(), soft_wrap=True)
    with plain_labels():
        run.save_figure("predictions", curves_figure(data, fitted.model, level))
    fitted.model.save(run.output_dir / "model.pt")
    write_csv(run.output_dir / "held_out.csv", *_held_out_table(fitted, level))
    methods: dict[str, Any] = {
        method: {"rmse": rmse, "outputs": {name: each.get(method) for name, each in fitted.rmse.items()}}
        for method, rmse in fitted.rmse[data.y.columns[0]].items()
    }
    summary = {"selected": COMBINED, "methods": methods, "weights": fitted.model.weights_, "data": data.name}
    run.finish(summary, {f"rmse/{name}": method["rmse"] for name, method in methods.items()})
    return methods[COMBINED]["rmse"]


def _rivals(x: np.ndarray, y: np.ndarray, held_out: HeldOutRows, seed: int) -> dict[str, float]:
    predicted: dict[str, np.ndarray] = {}
    for fold in np.unique(held_out.folds):
        train = held_out.measured[held_out.folds != fold]
        test = ~np.isin(held_out.numbers, train)
        for name, values in predict_by_rivals(
            x[train], y[train], x[held_out.numbers[test]], seed, FOLD_TUNING_ROWS
        ).items():
            predicted.setdefault(name, np.empty(len(test)))[test] = values
    return {name: held_out.rmse(values) for name, values in predicted.items()}


def _held_out_table(fitted: Fitted, level: float) -> tuple[list[str], list[list[Any]]]:
    frame, rows = fitted.data.frame, []
    for name, held_out in zip(fitted.model.output_names_, fitted.model.held_out_, strict=True):
        values = np.column_stack([held_out.truth, held_out.predicted[COMBINED], *held_out.band(level)])
        settings = frame.iloc[held_out.numbers].to_numpy(object).tolist()
        rows += [[*settings[at], name, *values[at].tolist()] for at in held_out.numbers.argsort()]
    return [*frame.columns, "output", "measured", "predicted", "low", "high"], rows
