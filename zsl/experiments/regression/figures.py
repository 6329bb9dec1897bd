"""Predicted against true curves or surfaces, and the shape model's modes."""

import textwrap
import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zsl.arrays import as_numpy
from zsl.data.sets.tasks import Columns
from zsl.experiments.regression.scores import SELECTED, Outcome
from zsl.experiments.run import Run
from zsl.regression import ExtrapolationWarning, HyperProcessModel
from zsl.results.runs.figures import MOST_OUTPUTS, TASKS_IN_A_ROW, plain_labels

MOST_MODES = 3


def save_figures(
    run: Run, hpm: HyperProcessModel, outcomes: Sequence[Outcome], columns: Columns, level: float
) -> None:
    with plain_labels():
        warnings.simplefilter("ignore", ExtrapolationWarning)
        run.save_figure("predictions", prediction_figure(hpm, outcomes, columns, level))
        run.save_figure("modes", mode_figure(hpm, columns))


def prediction_figure(
    hpm: HyperProcessModel, outcomes: Sequence[Outcome], columns: Columns, level: float
) -> Figure:
    """Targets from the best predicted to the worst, so the figure cannot flatter."""
    ranked = sorted(outcomes, key=lambda each: np.mean((each.predicted[SELECTED] - each.task.y)[:, 0] ** 2))
    outputs, names = columns.outputs[:MOST_OUTPUTS], _axis_names(columns, hpm)
    count = min(len(ranked), TASKS_IN_A_ROW * (2 if len(outputs) == 1 else 1))
    shown = [ranked[round(at)] for at in np.linspace(0, len(ranked) - 1, count)]
    rows = -(-count * len(outputs) // TASKS_IN_A_ROW)
    figure = Figure(figsize=(3.6 * TASKS_IN_A_ROW, 3.1 * rows + 0.4), layout="constrained")
    figure.suptitle(f"Tasks that the model never saw, from its best to its worst at {outputs[0]}")
    for place, (output, outcome) in enumerate(product(range(len(outputs)), shown), 1):
        axes = figure.add_subplot(rows, TASKS_IN_A_ROW, place, projection={2: "3d"}.get(hpm.n_inputs_))
        axes.set_title(textwrap.fill(columns.describe(outcome.task.condition, 4), 36), fontsize=9)
        if hpm.n_inputs_ == 1:
            _draw_curve(axes, outcome, output, level, bool(hpm.log_inputs))
            axes.set(xlabel=names[0], ylabel=outputs[output])
        elif hpm.n_inputs_ == 2:
            _draw_surface(axes, outcome, output, hpm.log_inputs)
            axes.set(xlabel=names[0], ylabel=names[1], zlabel=outputs[output])
        else:
            truth = outcome.task.y[:, output]
            axes.plot(truth, outcome.predicted[SELECTED][:, output], ".", label="rows")
            axes.plot(*[[truth.min(), truth.max()]] * 2, color="black", linewidth=0.8, label="exact")
            axes.set(xlabel=f"true {outputs[output]}", ylabel="predicted")
    figure.axes[0].legend()
    return figure


def mode_figure(hpm: HyperProcessModel, columns: Columns) -> Figure:
    """Along the first one or two inputs, with any others at the middle of their range."""
    outputs, drawn = columns.outputs[:MOST_OUTPUTS], min(hpm.n_inputs_, 2)
    steps = torch.linspace(0, 1, 200 if drawn == 1 else 40).to(hpm.slack_)
    points = steps.new_full((len(steps) ** drawn, hpm.n_inputs_), 0.5)
    points[:, :drawn] = torch.cartesian_prod(*[steps] * drawn).reshape(-1, drawn)
    places = [as_numpy(steps)] * drawn
    labels = [f"{name}, as a share of its range" for name in columns.inputs]
    if hpm.shared_bounds_ is not None:
        ends = as_numpy(hpm.shared_bounds_)
        places = [
            np.linspace(ends[at, 0], ends[at, 1], len(steps)) / (np.log(10) if at in hpm.log_inputs else 1)
            for at in range(drawn)
        ]
        labels = _axis_names(columns, hpm)
    figure = Figure(figsize=(4 * MOST_MODES, 2.9 * len(outputs) + 0.4), layout="constrained")
    figure.suptitle("Shape modes: the mean shape, moved by one standard deviation each way")
    grid = figure.subplots(len(outputs), MOST_MODES, squeeze=False)
    for (output, number), axes in np.ndenumerate(grid):
        part, choice = next(
            pair for pair in zip(hpm.hyper_models_, hpm.choices_, strict=True) if output in pair[1]["outputs"]
        )
        if number >= len(part.shape_model.modes):
            axes.set_axis_off()
            continue
        shapes = torch.stack(
            [part.mode(number, step)[:, choice["outputs"].index(output)] for step in (-1, 0, 1)], 1
        )
        below, mean, above = as_numpy(hpm.landmarks_.read(hpm.landmarks_.coefficients(shapes), points)).T
        share = f"{100 * float(part.shape_model.shares[number]):.3g}% of the variance"
        axes.set_title(f"{outputs[output]}, mode {number + 1}: {share}", fontsize=9)
        axes.set(xlabel=labels[0], ylabel=labels[1] if drawn == 2 else outputs[output])
        if drawn == 1:
            axes.plot(places[0], below, "C0", places[0], mean, "k", places[0], above, "C3")
            axes.legend(["−1 sd", "mean", "+1 sd"])
        else:
            change = (above - below).reshape(len(steps), -1).T
            limit = np.abs(change).max()
            mesh = axes.pcolormesh(*places, change, cmap="RdBu_r", vmin=-limit, vmax=limit, shading="gouraud")
            figure.colorbar(mesh, label="change from −1 to +1 sd")
    return figure


def _axis_names(columns: Columns, hpm: HyperProcessModel) -> list[str]:
    return [f"log10 of {name}" if at in hpm.log_inputs else name for at, name in enumerate(columns.inputs)]


def _draw_curve(axes: Axes, outcome: Outcome, output: int, level: float, logged: bool) -> None:
    measured = np.log10(outcome.task.x[:, 0]) if logged else outcome.task.x[:, 0]
    places = np.linspace(measured.min(), measured.max(), 200)
    x = 10**places if logged else places
    middle, low, high = (
        each.reshape(len(x), -1)[:, output]
        for each in (outcome.model(x), *outcome.model.predict_band(x, level))
    )
    axes.fill_between(places, low, high, alpha=0.25, linewidth=0, label=f"{level:.0%} band")
    axes.plot(measured, outcome.task.y[:, output], ".", color="black", markersize=3, label="true")
    axes.plot(places, middle, label="predicted")


def _draw_surface(axes: Any, outcome: Outcome, output: int, logged: Sequence[int]) -> None:
    measured, columns = outcome.task.x.copy(), list(logged)
    measured[:, columns] = np.log10(measured[:, columns])
    mesh = np.meshgrid(*np.linspace(measured.min(0), measured.max(0), 20).T)
    x = np.column_stack([each.ravel() for each in mesh])
    x[:, columns] = 10 ** x[:, columns]
    surface = outcome.model(x).reshape(*mesh[0].shape, -1)[..., output]
    axes.plot_wireframe(*mesh, surface, linewidth=0.6, label="predicted")
    axes.scatter(*measured.T, outcome.task.y[:, output], color="black", s=4, label="true")
    axes.locator_params(nbins=4)
    axes.set_box_aspect(None, zoom=0.85)
