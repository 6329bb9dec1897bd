"""The hyper-process model on a table of runs: leave each task out, then predict new conditions."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from tqdm import tqdm

from zsl.data.formats.tables import write_csv
from zsl.data.sets.tasks import Columns, Source, TaskTable
from zsl.errors import ZslError, listed
from zsl.experiments.regression.cautions import warn_of_absurd, warn_of_short_tasks, warn_of_swings
from zsl.experiments.regression.figures import save_figures
from zsl.experiments.regression.scores import (
    SELECTED,
    Outcome,
    describe_fit,
    fit_hpm,
    predict_targets,
    report,
    score,
)
from zsl.experiments.run import Run
from zsl.regression import ExtrapolationWarning, HyperProcessModel, PredictedModel
from zsl.regression.hpm.conditions import FEWEST_TASKS
from zsl.regression.hpm.row_models import RowModel, as_sources, log_spaced

MOST_LISTED_INPUTS = 200


def run_table(
    run: Run,
    data: TaskTable,
    model: HyperProcessModel,
    baselines: Mapping[str, Any],
    level: float,
    bounds: str,
    folds: int | None,
    seed: int,
) -> float:
    """Returns the first output's RMSE on the rows of the tasks left out.

    Each fold makes every choice again without its tasks. `folds` of None leaves out one task at a time.
    """
    run.claim("model.pt", "held_out.csv", *["predictions.csv"] * bool(data.requests))
    columns, held_out_sets = data.columns, _folds(data, folds, seed)
    if bounds not in ("auto", "shared", "per_task"):
        raise ZslError(f"Unknown bounds {bounds!r}: use auto, shared or per_task.")
    progress = partial(tqdm, disable=None, leave=False)
    models = [RowModel(task.x, task.y, seed) for task in progress(data.tasks, "task models")]
    fit_without = partial(_fit_without, data, models, model, bounds)
    final, _ = fit_without([])
    warn_of_short_tasks(data, final.shared_bounds_ is not None)
    warn_of_swings(data, models)
    predictions = _predictions(final, data, level)
    outcomes: list[Outcome] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)  # every task on an edge would raise it
        for left_out in progress(held_out_sets, "tasks left out"):
            hpm, sources = fit_without(left_out)
            targets = [data.tasks[at] for at in left_out]
            outcomes += predict_targets(hpm, baselines, sources, targets, columns, level)
    methods = score(outcomes, columns)
    split = "leave one task out" if len(held_out_sets) == len(models) else f"{folds} folds of tasks"
    headline = report(run, methods, "rmse", f"RMSE on {len(models)} tasks, {split}", level)
    fit = {"task_models": _describe_task_models(run, models, columns), **describe_fit(run, final, columns)}
    save_figures(run, final, outcomes, columns, level)
    _write_tables(run, outcomes, predictions, data)
    final.save(run.output_dir / "model.pt")
    summary = {"selected": SELECTED, "methods": methods, "data": data.name, "split": split, "level": level}
    run.finish(summary | fit, headline)
    return methods[SELECTED]["rmse"]


def _fit_without(
    data: TaskTable, models: list[RowModel], model: HyperProcessModel, bounds: str, left_out: Sequence[int]
) -> tuple[HyperProcessModel, list[Source]]:
    kept = [at for at in range(len(models)) if at not in left_out]
    sources = as_sources([data.tasks[at] for at in kept], [models[at] for at in kept], bounds)
    spaced = log_spaced(np.vstack([source.x for source in sources]))
    # A task left out has to be scored, and a 0 has no logarithm.
    logged = model.log_inputs or [at for at in spaced if all(task.x[:, at].min() > 0 for task in data.tasks)]
    return fit_hpm(clone(model).set_params(log_inputs=logged), sources, data.columns), sources


def _describe_task_models(run: Run, models: list[RowModel], columns: Columns) -> dict[str, dict[str, int]]:
    kinds = {}
    for at, name in enumerate(columns.outputs):
        kinds[name] = dict(Counter(each.kinds[at] for each in models).most_common())
        counts = ", ".join(f"{count} × {kind}" for kind, count in kinds[name].items())
        run.console.print(f"Task models of {name}: {counts}", soft_wrap=True)
    return kinds


def _write_tables(run: Run, outcomes: list[Outcome], predictions: list[list[Any]], data: TaskTable) -> None:
    rows, columns = [], data.columns
    for each in outcomes:
        rows += _rows(each.task.condition, each.task.x, each.task.y, each.predicted[SELECTED], *each.band)
    write_csv(run.output_dir / "held_out.csv", _header(columns, "", " predicted", " low", " high"), rows)
    if predictions:
        header = [*_header(columns, "", " low", " high"), "extrapolated"]
        header += [f"{name} given" if name in header else name for name, _ in data.kept_columns]
        write_csv(run.output_dir / "predictions.csv", header, predictions)
        run.console.print(f"predictions.csv has {len(predictions)} rows for the new conditions.")


def _folds(data: TaskTable, folds: int | None, seed: int) -> list[list[int]]:
    count = len(data.tasks)
    if count <= FEWEST_TASKS:
        names = listed(data.columns.describe(task.condition) for task in data.tasks)
        raise ZslError(f"Too few tasks in {data.name} ({names}): leaving one out needs {FEWEST_TASKS + 1}.")
    if folds is None or (isinstance(folds, int) and folds >= count):
        return [[at] for at in range(count)]
    if not isinstance(folds, int) or folds < 2 or count - -(-count // folds) < FEWEST_TASKS:
        raise ZslError(
            f"folds={folds} must be a whole number that leaves {FEWEST_TASKS} of the {count} tasks in."
        )
    return [part.tolist() for part in np.array_split(np.random.default_rng(seed).permutation(count), folds)]


def _predictions(hpm: HyperProcessModel, data: TaskTable, level: float) -> list[list[Any]]:
    """In the order of the user's table, so that they can be pasted beside it."""
    placed: dict[int, list[Any]] = {}
    for request in data.requests:
        model = hpm.predict_model(request.condition)
        x = _usual_inputs(hpm, model, data) if request.x is None else request.x
        warn_of_absurd(data, request.condition, x, predicted := model.predict(x))
        rows = _rows(request.condition, x, predicted, *model.predict_band(x, level))
        outside = model.is_outside(x) | bool(hpm.conditions_.outside(request.condition))
        places = range(len(placed), len(placed) + len(x)) if request.rows is None else request.rows
        placed |= {at: [*row, int(flag)] for at, row, flag in zip(places, rows, outside, strict=True)}
    return [placed[at] + [cells[at] for _, cells in data.kept_columns] for at in sorted(placed)]


def _usual_inputs(hpm: HyperProcessModel, model: PredictedModel, data: TaskTable) -> np.ndarray:
    """The table's own inputs where the tasks share a few, or else points across the new task's bounds."""
    measured = np.unique(np.vstack([task.x for task in data.tasks]), axis=0)
    if hpm.shared_bounds_ is not None and len(measured) <= MOST_LISTED_INPUTS:
        return measured
    if hpm.n_inputs_ > 3:
        return model.landmarks_[:MOST_LISTED_INPUTS]
    steps = min(50, round(MOST_LISTED_INPUTS ** (1 / hpm.n_inputs_)))
    axes = [
        (np.geomspace if at in hpm.log_inputs else np.linspace)(low, high, steps)
        for at, (low, high) in enumerate(model.bounds_)
    ]
    return np.array(list(product(*axes)))


def _header(columns: Columns, *endings: str) -> list[str]:
    return columns.conditions + columns.inputs + [name + end for name in columns.outputs for end in endings]


def _rows(condition: np.ndarray, x: np.ndarray, *values: np.ndarray) -> list[list[float]]:
    """Conditions, inputs, and then each output's `values` side by side."""
    outputs = np.stack([each.reshape(len(x), -1) for each in values], -1).reshape(len(x), -1)
    return np.hstack([np.tile(condition, (len(x), 1)), x, outputs]).tolist()
