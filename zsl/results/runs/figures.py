"""Figures of a regressor: held-out tasks, each factor's effect, the importances, and the search so far."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zsl.data.sets.runs import output_names
from zsl.files import atomic_write, naming_write_faults
from zsl.outputs import MARK
from zsl.regression import ZeroShotRegressor
from zsl.regression.validation import COMBINED
from zsl.results.runs.effects import effect_curve, keeps_limits

MOST_OUTPUTS, TASKS_IN_A_ROW, MOST_FACTORS, MOST_LINES = 6, 4, 24, 8
PANEL = 4.0, 3.3  # inches; three fit across a laptop's screen


@contextmanager
def plain_labels() -> Iterator[None]:
    """Draw column names as they are: no formulas, and no warning for a script that the font lacks."""
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def save_figure(figure: Figure, path: Path) -> None:
    """Write a .png, .svg or .pdf file, within `plain_labels`."""
    with naming_write_faults(path), atomic_write(path) as partial:
        figure.savefig(partial, dpi=100, metadata={"Title": MARK})


def held_out_points(model: ZeroShotRegressor, output: Any, level: float) -> tuple[str, pd.DataFrame] | None:
    """What was held out, and those runs' `task`, `measured`, `predicted`, `low` and `high`, by their rows."""
    validation = model.validation_[output]
    if (held_out := validation.new_tasks or validation.known_tasks) is None:
        return None
    columns = held_out.tasks, held_out.measured, held_out.predicted[COMBINED], *held_out.band(level)
    points = dict(zip(["task", "measured", "predicted", "low", "high"], columns, strict=True))
    return "task" if validation.new_tasks else "run", pd.DataFrame(points, index=held_out.rows).sort_index()


def curves_figure(model: ZeroShotRegressor, level: float) -> Figure:
    """Held-out tasks from the best predicted to the worst, so that the figure cannot flatter."""
    inputs = [column for column in model.columns_.inputs if column.varies]
    along = inputs[0] if len(inputs) == 1 and inputs[0].categories is None else None
    outputs, panels = list(zip(output_names(model), model.output_names_, strict=True))[:MOST_OUTPUTS], []
    for name, output in outputs:
        if found := held_out_points(model, output, level):
            most = TASKS_IN_A_ROW * (2 if len(outputs) == 1 else 1)
            panels += [(name, points) for points in _spread_of_tasks(found[1], most)]
    figure, all_axes = _grid(len(panels))
    figure.suptitle("Held-out runs, from the best predicted task to the worst" if panels else "Too few runs")
    for axes, (name, points) in zip(all_axes, panels, strict=True):
        runs = model.runs_.iloc[points.index]
        points = points.assign(
            x=runs[along.name].to_numpy() if along else points.predicted.rank(method="first")
        )
        points = points.sort_values("x")
        axes.fill_between(points.x, points.low, points.high, alpha=0.25, label=f"{level:.0%} band")
        axes.plot(points.x, points.predicted, ".-", label="predicted")
        axes.plot(points.x, points.measured, ".", color="black", label="measured")
        title = textwrap.fill(described(runs[model.conditions_].iloc[0].to_dict()), 36, max_lines=3)
        axes.set(title=title, ylabel=name, xlabel="runs, in the order of their predictions")
        if along:
            _label_axis(axes, along, model.units_)
    for axes in all_axes[:1]:
        axes.legend()
    return figure


def effects_figure(model: ZeroShotRegressor, output: Any, setting: Mapping[Any, Any], level: float) -> Figure:
    """Each factor's curve and band, the most important first, with the others held at `setting`."""
    varying = {column.name: column for column in model.columns_.all if column.varies}
    ranked = [
        name for name in model.importances_[output].sort_values(ascending=False).index if name in varying
    ]
    figure, all_axes = _grid(len(ranked[:MOST_FACTORS]), share_y=True)
    for axes, name in zip(all_axes, ranked, strict=False):
        curve = effect_curve(model, output, varying[name], setting, level)
        if varying[name].categories is None:
            axes.fill_between(curve.index, curve["low"], curve["high"], alpha=0.25)
            axes.plot(curve.index, curve["predicted"])
            _label_axis(axes, varying[name], model.units_)
        else:
            axes.vlines(range(len(curve)), curve["low"], curve["high"], alpha=0.25, linewidth=6)
            axes.plot(range(len(curve)), curve["predicted"], "o")
            axes.set_xticks(
                range(len(curve)), [_short(each) for each in curve.index], rotation=60, ha="right"
            )
            axes.set(xlabel=name, xlim=(-0.5, len(curve) - 0.5))
    for axes in all_axes[::TASKS_IN_A_ROW]:
        axes.set_ylabel(str(output))
    return figure


def importances_figure(model: ZeroShotRegressor, output: Any) -> Figure:
    shares = model.importances_[output].sort_values().tail(MOST_FACTORS)
    figure = Figure(figsize=(PANEL[0], max(PANEL[1], 0.25 * len(shares))), layout="constrained")
    axes = figure.add_subplot()
    bars = axes.barh(range(len(shares)), 100 * shares, tick_label=list(map(_short, shares.index)))
    axes.bar_label(bars, fmt="%.0f", padding=2)
    axes.set(xlabel="importance, %", xlim=(0, 110 * max(shares.max(), 0.01)))
    return figure


def parity_figure(points: pd.DataFrame, name: str) -> Figure:
    """Predicted against measured, with the runs that fell outside their band marked."""
    figure, [axes] = _grid(1, size=PANEL)
    inside = points.measured.between(points.low, points.high)
    axes.plot(points.measured[inside], points.predicted[inside], ".", alpha=0.6, label="inside the band")
    axes.plot(points.measured[~inside], points.predicted[~inside], "x", color="C3", label="outside it")
    axes.axline((points.measured.mean(),) * 2, slope=1, color="grey", linewidth=0.8)
    axes.set(xlabel=f"measured {name}", ylabel=f"predicted {name}")
    axes.legend()
    return figure


def progress_figure(
    model: ZeroShotRegressor,
    output: Any,
    ways: Sequence[str],
    fixed: Mapping[Any, Any],
    subject_to: Sequence[str] = (),
) -> Figure:
    """The best measurement up to each round, for each task that the updates worked on.

    `ways` has `highest`, `lowest` or both. Conditions in `fixed` choose the task. A run that breaks a limit
    is drawn, but is never the best.
    """
    runs = model.runs_[model.runs_[output].notna()]
    rounds = pd.Series(model.rounds_, model.runs_.index)[runs.index]
    labels = pd.Series(
        [described(row) for row in runs[model.conditions_].to_dict("records")] or "", runs.index
    )
    chosen = pd.Series(True, runs.index)
    for name in set(fixed) & set(model.conditions_):
        chosen &= runs[name] == fixed[name]
    tasks = labels[chosen & (rounds > 0)].value_counts().index[:MOST_LINES]
    lines = {label: labels == label for label in tasks} or {"": chosen}
    figure, [axes] = _grid(1, size=PANEL)
    allowed = runs[output].where(keeps_limits(model, subject_to))
    for at, (label, own) in enumerate(lines.items()):
        by_round = allowed[own].groupby(rounds[own])
        axes.plot(rounds[own], runs[output][own], ".", color=f"C{at}", alpha=0.35)
        for way in ways:
            best = by_round.max().cummax() if way == "highest" else by_round.min().cummin()
            name = _short(label, 40) if way == ways[0] else None
            axes.plot(
                best.index, best.ffill(), "o-", drawstyle="steps-post", color=f"C{at}", label=name or None
            )
    axes.set(xlabel="round", ylabel=f"{' and '.join(ways)} {output} so far", xlim=(-0.5, rounds.max() + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if any(lines):
        axes.legend()
    return figure


def described(setting: Mapping[Any, Any]) -> str:
    """A setting in words, such as `thickness=1.5, material=steel`."""
    return ", ".join(f"{key}={v:.4g}" if isinstance(v, float) else f"{key}={v}" for key, v in setting.items())


def _grid(
    count: int, share_y: bool = False, size: tuple[float, float] = (3.6, 3.1)
) -> tuple[Figure, list[Axes]]:
    columns, rows = min(max(count, 1), TASKS_IN_A_ROW), math.ceil(max(count, 1) / TASKS_IN_A_ROW)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes: list[Axes] = []
    for at in range(count):
        axes.append(figure.add_subplot(rows, columns, at + 1, sharey=axes[0] if share_y and axes else None))
    return figure, axes


def _spread_of_tasks(points: pd.DataFrame, most: int) -> list[pd.DataFrame]:
    """The rows of some tasks, evenly through their ranking. Tasks too short for a curve come last in line."""
    squares = ((points.predicted - points.measured) ** 2).groupby(points.task)
    errors, long_enough = squares.mean(), squares.size() >= 3
    ranked = (errors[long_enough] if long_enough.any() else errors).sort_values().index
    shown = np.linspace(0, len(ranked) - 1, min(most, len(ranked))).round().astype(int)
    return [points[points.task == task] for task in ranked[shown]]


def _label_axis(axes: Axes, column: Any, units: Mapping[str, str]) -> None:
    unit = units.get(column.name)
    axes.set_xlabel(f"{column.name}, {unit.replace('date', 'days since 1970')}" if unit else column.name)
    if column.is_logarithmic and column.low > 0:
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")  # its usual labels are formulas


def _short(name: object, most: int = 22) -> str:
    return text if len(text := str(name)) <= most else f"{text[: most - 1]}…"
