"""Scoring the hyper-process model and its baselines on target tasks that none of them has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from rich.table import Table
from rich.text import Text
from sklearn.base import clone

from zsl.data.sets.tasks import Columns, Source, Task
from zsl.errors import ZslError
from zsl.experiments.run import Run
from zsl.regression import HyperProcessModel, PredictedModel

SELECTED = "hpm"


@dataclass
class Outcome:
    """One target: each method's prediction of its rows, and the selected method's model and band."""

    task: Task
    model: PredictedModel
    band: tuple[np.ndarray, np.ndarray]
    predicted: dict[str, np.ndarray] = field(default_factory=dict)


def fit_hpm(model: HyperProcessModel, sources: Sequence[Source], columns: Columns) -> HyperProcessModel:
    models = {columns.describe(source.condition): source.model for source in sources}
    conditions = pd.DataFrame([source.condition for source in sources], columns=columns.conditions)
    rmse = np.sqrt(np.mean([np.square(source.rmse) for source in sources], axis=0))
    return clone(model).fit(models, conditions, [source.bounds for source in sources], rmse)


def predict_targets(
    hpm: HyperProcessModel,
    baselines: Mapping[str, Any],
    sources: Sequence[Source],
    targets: Sequence[Task],
    columns: Columns,
    level: float,
) -> list[Outcome]:
    """`hpm` is fitted. A baseline may be another hyper-process model, or None to leave it out."""
    if SELECTED in baselines:
        raise ZslError(f"{SELECTED!r} names the model itself: give that baseline another name.")
    outcomes = []
    for task in targets:
        model = hpm.predict_model(task.condition)
        low, high = (end.reshape(task.y.shape) for end in model.predict_band(task.x, level))
        outcomes.append(Outcome(task, model, (low, high), {SELECTED: model(task.x).reshape(task.y.shape)}))
    for name, baseline in baselines.items():
        if isinstance(baseline, HyperProcessModel):
            other = fit_hpm(baseline, sources, columns)
            answers = [other.predict_model(task.condition)(task.x) for task in targets]
        elif baseline is not None:
            fitted = clone(baseline, safe=False).fit(sources)
            answers = [fitted.predict(task.condition, task.x) for task in targets]
        else:
            continue
        for outcome, answer in zip(outcomes, answers, strict=True):
            outcome.predicted[name] = answer.reshape(outcome.task.y.shape)
    return outcomes


def score(outcomes: Sequence[Outcome], columns: Columns) -> dict[str, dict[str, Any]]:
    """Errors over all the targets' rows. Outputs differ in unit, so the headline is the first one's."""
    truth = np.vstack([outcome.task.y for outcome in outcomes])
    low, high = np.concatenate([outcome.band for outcome in outcomes], axis=1)
    methods = {}
    for name in outcomes[0].predicted:
        squares = [(outcome.predicted[name] - outcome.task.y) ** 2 for outcome in outcomes]
        figures = {"mse": np.vstack(squares).mean(0), "rmse": np.sqrt(np.vstack(squares).mean(0))}
        if name == SELECTED:
            figures["coverage"] = ((low <= truth) & (truth <= high)).mean(0)
            figures["half_width"] = (high - low).mean(0) / 2
        outputs = {
            output: {key: float(values[at]) for key, values in figures.items()}
            for at, output in enumerate(columns.outputs)
        }
        by_task = {
            columns.describe(outcome.task.condition): float(each[:, 0].mean())
            for outcome, each in zip(outcomes, squares, strict=True)
        }
        methods[name] = {**outputs[columns.outputs[0]], "outputs": outputs, "mse_by_task": by_task}
    return methods


def report(run: Run, methods: Mapping[str, Any], metric: str, title: str, level: float) -> dict[str, float]:
    """Print the table and log each target's error. Returns the headline figures."""
    selected = methods[SELECTED]
    table = Table(title=Text(title), title_justify="left", min_width=len(title))
    for name in ["method", *selected["outputs"]]:
        table.add_column(Text(name), justify="right" if table.columns else "left", overflow="fold")
    for name, method in methods.items():
        table.add_row(Text(name), *(f"{output[metric]:.4g}" for output in method["outputs"].values()))
        for step, error in enumerate(method["mse_by_task"].values()):
            run.logger.log_metrics({f"mse_by_task/{name}": error}, step)
    table.add_section()
    table.add_row(
        f"inside the {level:.0%} band", *(f"{each['coverage']:.1%}" for each in selected["outputs"].values())
    )
    run.console.print(table)
    return {f"{metric}/{name}": method[metric] for name, method in methods.items()}


def describe_fit(run: Run, hpm: HyperProcessModel, columns: Columns) -> dict[str, Any]:
    """Print what the model picked, and return it for `metrics.json`."""
    run.console.print(f"Picked from the sources alone:\n{hpm.summary(columns.outputs)}", soft_wrap=True)
    return {
        "device": str(hpm.slack_.device),
        "columns": vars(columns),
        "bounds": "per_task" if hpm.shared_bounds_ is None else "shared",
        "choices": hpm.choices_,
        "selection_rmse": hpm.loo_rmse_.tolist(),
    }
