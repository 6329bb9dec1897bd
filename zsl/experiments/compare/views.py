"""A comparison as text, Markdown, LaTeX, CSV, and a plot."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zsl.data.formats.tables import write_csv
from zsl.errors import SettingError, listed
from zsl.experiments.compare.comparison import Cell, Comparison, Estimate
from zsl.experiments.formatting import (
    PERCENTAGES,
    formatted,
    heading_of,
    latex_table,
    markdown_table,
    markdown_text,
    text_table,
)
from zsl.files import atomic_write, text_file
from zsl.outputs import MARK

FORMATS = {".txt": "text", ".md": "markdown", ".csv": "csv", ".tex": "latex"}
_STATISTICS = "results", "mean", "interval", "difference", "difference interval"
_COMMENTS = {"text": "{}", "markdown": "<!-- {} -->", "latex": "% {}"}


def rendered(comparison: Comparison, form: str, across: str | None = None) -> str:
    """A table of the means, and one of the paired differences. The setting `across` makes the columns."""
    if across is not None and across not in comparison.keys:
        raise SettingError(
            f"The runs do not differ in {across}, only in: {listed(comparison.keys, 20) or 'nothing'}."
        )
    usual = ["data"] * ("data" in comparison.keys) + comparison.swept_numbers() + comparison.keys
    across = across or next(iter(usual), None)
    counts = sorted({each.size for each in comparison.estimates.values()})
    span = "–".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    metrics = ", ".join(dict.fromkeys(heading_of(cell.metric) for cell in comparison.estimates))
    scope = f"mean ± 95% interval of {span} results (seeds × folds)" if counts[-1] > 1 else "one result each"
    tables = {f"{metrics}: {scope}": _grid(comparison, comparison.estimates, across, signed=False)}
    if comparison.differences:
        title = f"Paired difference from {comparison.against}, on the same seeds and folds"
        tables[title] = _grid(comparison, comparison.differences, across, signed=True)
    labels, parts = max(len(comparison.keys), 1), []
    for title, grid in tables.items():
        if form == "markdown":
            header, *rows = ([markdown_text(cell) for cell in row] for row in grid)
            parts.append(f"{markdown_text(title)}\n\n{markdown_table(header, rows)}")
        elif form == "latex":
            parts.append(f"% {title}\n{latex_table(grid[0], grid[1:], labels)}")
        else:
            parts.append(f"{title}\n{text_table(grid[0], grid[1:], labels)}")
    for message in comparison.warnings:
        line = f"Warning: {_shown(message)}"
        parts.append(markdown_text(line) if form == "markdown" else f"% {line}" if form == "latex" else line)
    return "\n\n".join(parts)


def csv_header(comparison: Comparison) -> list[str]:
    return [*comparison.keys, "method", "metric", "against", *_STATISTICS]


def csv_rows(comparison: Comparison) -> list[list[Any]]:
    """A row a cell, with the numbers as `metrics.json` has them."""
    rows = []
    for cell, own in comparison.estimates.items():
        lead = comparison.differences.get(cell, (math.nan, math.nan))
        numbers = ["" if math.isnan(number) else number for number in (own.size, *own[:2], *lead[:2])]
        rows.append([*map(_shown, cell.settings), cell.method, cell.metric, comparison.against, *numbers])
    return rows


def write_table(comparison: Comparison, path: Path, across: str | None = None) -> None:
    """In the form that the suffix names."""
    form = FORMATS[path.suffix.lower()]
    if form == "csv":
        write_csv(path, csv_header(comparison), csv_rows(comparison))
    else:
        text = rendered(comparison, form, across)
        with text_file(path) as file:
            file.write(f"{text}\n\n{_COMMENTS[form].format(MARK)}\n")


def write_plot(comparison: Comparison, path: Path, across: str | None = None) -> None:
    """A line a method over a swept number, and a panel for each metric and value of the other settings."""
    from matplotlib.figure import Figure

    if not (numbers := comparison.swept_numbers()):
        raise SettingError("A plot needs runs that differ in a number, as after -m shots=1,4,16.")
    key = across if across in numbers else numbers[0]
    at, ticks = comparison.keys.index(key), sorted(comparison.values_of(key))
    panels: dict[tuple[str, str], dict[str, list[tuple[float, float, float]]]] = {}
    for cell, own in comparison.estimates.items():
        others = (
            f"{name}={_shown(value)}"
            for name, value in zip(comparison.keys, cell.settings, strict=True)
            if name != key
        )
        factor = 100 if cell.metric in PERCENTAGES else 1
        line = panels.setdefault((", ".join(others), cell.metric), {}).setdefault(cell.method, [])
        line.append((cell.settings[at], factor * own.mean, factor * own.interval))
    columns = min(len(panels), 4)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(4.5 * columns + 1.5, 3.8 * rows), layout="constrained")
    methods = list(dict.fromkeys(cell.method for cell in comparison.estimates))
    handles: dict[str, Any] = {}
    for place, ((title, metric), lines) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        for method, points in lines.items():
            x, y, error = zip(*sorted(points), strict=True)
            colour = f"C{methods.index(method)}"
            handles[method] = axes.errorbar(x, y, error, color=colour, marker="o", capsize=3, elinewidth=0.6)
        if ticks[0] > 0 and ticks[-1] >= 8 * ticks[0]:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(xlabel=key, ylabel=heading_of(metric))
        axes.set_title(title, parse_math=False)
    for text in figure.legend(handles.values(), list(handles), loc="outside right center").get_texts():
        text.set_parse_math(False)
    with atomic_write(path) as partial:
        figure.savefig(partial, dpi=150, metadata={"Creator": MARK})


def _grid(
    comparison: Comparison, estimates: Mapping[Cell, Estimate], across: str | None, signed: bool
) -> list[list[str]]:
    """The header, and a row for each method under each value of the other settings."""
    several_metrics = len({cell.metric for cell in comparison.estimates}) > 1
    values = comparison.values_of(across) if across else []
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    places = {}  # of the columns
    for cell, own in estimates.items():
        settings = dict(zip(comparison.keys, cell.settings, strict=True))
        column, place = heading_of(cell.metric), 0
        if across:
            value = settings.pop(across)
            name = _shown(value) if across == "data" else f"{across}={_shown(value)}"
            column, place = f"{name} {column}" if several_metrics else name, values.index(value)
        places[column] = place
        labels = *map(_shown, settings.values()), cell.method
        rows.setdefault(labels, {})[column] = formatted(cell.metric, own.mean, own.interval, signed)
    columns = sorted(places, key=places.__getitem__)
    header = [*(key for key in comparison.keys if key != across), "method", *columns]
    return [
        header,
        *([*labels, *(row.get(column, "") for column in columns)] for labels, row in rows.items()),
    ]


def _shown(value: Any) -> str:
    return "null" if value is None else " ".join(str(value).split())
