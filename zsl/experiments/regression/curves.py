"""Held-out tasks of a table: their measurements, and the predicted curves with their bands."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zsl.data.sets.runs import Runs
from zsl.regression import ZeroShotRegressor
from zsl.regression.columns import NumberColumn
from zsl.regression.scores import COMBINED, HeldOutRows

MOST_OUTPUTS, TASKS_IN_A_ROW = 6, 4


@contextmanager
def plain_labels() -> Iterator[None]:
    """Column names are users' text: no formulas, and perhaps in a script that the font lacks."""
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def curves_figure(data: Runs, model: ZeroShotRegressor, level: float) -> Figure:
    """Tasks from the best predicted to the worst, so the figure cannot flatter."""
    outputs = list(zip(model.output_names_, model.held_out_, strict=True))[:MOST_OUTPUTS]
    lines = 2 if len(outputs) == 1 else 1
    figure = Figure(figsize=(3.6 * TASKS_IN_A_ROW, 3.1 * lines * len(outputs) + 0.4), layout="constrained")
    figure.suptitle("Tasks as predicted without their own rows, from the best to the worst")
    inputs = [column for column in model.columns_.inputs if column.varies]
    along = inputs[0] if len(inputs) == 1 and isinstance(inputs[0], NumberColumn) else None
    for line, (name, held_out) in enumerate(outputs):
        settings = data.frame.iloc[held_out.numbers]
        for place, own in enumerate(_spread_of_tasks(held_out, lines * TASKS_IN_A_ROW), 1):
            axes = figure.add_subplot(lines * len(outputs), TASKS_IN_A_ROW, line * TASKS_IN_A_ROW + place)
            _draw(axes, held_out, own, settings.iloc[own], along, level)
            first = settings[data.conditions].iloc[own[0]]
            title = ", ".join(
                f"{key}={v:.4g}" if isinstance(v, float) else f"{key}={v}" for key, v in first.items()
            )
            axes.set(title=textwrap.fill(title, 36, max_lines=3), ylabel=name)
    figure.axes[0].legend()
    return figure


def _spread_of_tasks(held_out: HeldOutRows, most: int) -> list[np.ndarray]:
    """The rows of some tasks, evenly through their ranking. Tasks too short for a curve come last in line."""
    squares = pd.Series((held_out.predicted[COMBINED] - held_out.truth) ** 2).groupby(held_out.tasks)
    errors, long_enough = squares.mean(), squares.size() >= 3
    ranked = (errors[long_enough] if long_enough.any() else errors).sort_values().index
    shown = np.linspace(0, len(ranked) - 1, min(most, len(ranked))).round().astype(int)
    return [np.flatnonzero(held_out.tasks == task) for task in ranked[shown]]


def _draw(
    axes: Axes,
    held_out: HeldOutRows,
    own: np.ndarray,
    settings: pd.DataFrame,
    along: NumberColumn | None,
    level: float,
) -> None:
    predicted = held_out.predicted[COMBINED]
    key = settings[along.name].to_numpy() if along else predicted[own]
    x, own = np.sort(key) if along else np.arange(1, len(own) + 1), own[key.argsort()]
    low, high = (end[own] for end in held_out.band(level))
    axes.fill_between(x, low, high, alpha=0.25, color="C0", label=f"{level:.0%} band")
    axes.plot(x, predicted[own], ".-", label="predicted")
    axes.plot(x, held_out.truth[own], ".", color="black", label="measured")
    axes.set_xlabel(along.name if along else "rows, in the order of their predictions")
    if along and along.knee and along.low > 0:
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")  # its usual labels are formulas
