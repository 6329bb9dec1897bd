"""A regressor's report: one HTML file that needs no network and no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from zsl.data.sets.runs import output_names
from zsl.files import text_file
from zsl.outputs import MARK
from zsl.regression import ZeroShotRegressor
from zsl.results.runs import figures
from zsl.results.runs.effects import reference_setting
from zsl.results.runs.predictions import Sheet, runs_sheet
from zsl.results.runs.scores import Scores

MOST_RUNS = 2000  # the newest are listed


def write_report(
    path: Path,
    model: ZeroShotRegressor,
    title: str,
    *,
    level: float = 0.9,
    goals: Mapping[Any, str] | None = None,
    fixed: Mapping[Any, Any] | None = None,
    subject_to: Sequence[str] = (),
    tables: Mapping[str, Sheet] | None = None,
    scores: Scores | None = None,
    warnings: Sequence[str] = (),
) -> None:
    """Write the errors, the importances, each factor's curve, the best so far by round, and the runs.

    Args:
        path: the .html file.
        model: the fitted regressor.
        title: the page's heading.
        level: the share of measurements that a band holds.
        goals: `highest` or `lowest` for some outputs. Any other shows both.
        fixed: values at which the other factors' curves are drawn.
        subject_to: the limits that a run must keep to count as the best.
        tables: more tables to show first, by their headings.
        scores: figures on runs that the model has not learned, to draw in place of the held-out ones.
        warnings: what the reader must know about `tables` or `scores`.
    """
    goals, fixed, sections = goals or {}, fixed or {}, {}
    with figures.plain_labels():
        for name, output in zip(output_names(model), model.output_names_, strict=True):
            drawn = {"Which factors matter": figures.importances_figure(model, output)}
            if scores and name in scores.points:
                drawn["Runs that the model has not learned"] = figures.parity_figure(
                    scores.points[name], name
                )
            elif found := figures.held_out_points(model, output, level):
                drawn[f"Each {found[0]} as predicted without it"] = figures.parity_figure(found[1], name)
            ways = [goals[output]] if output in goals else ["highest", "lowest"]
            caption = ", ".join(["The best so far", *subject_to])
            drawn[caption] = figures.progress_figure(model, output, ways, fixed, subject_to)
            setting = reference_setting(model, output, goals.get(output), fixed, subject_to)
            caption = f"Each factor's curve and {level:.0%} band, through {figures.described(setting)}"
            drawn[caption] = figures.effects_figure(model, output, setting, level)
            sections[name] = {caption: _as_base64(figure) for caption, figure in drawn.items()}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    count = len(model.runs_)
    page = template.render(
        mark=MARK,
        title=title,
        warnings=list(dict.fromkeys(warnings)),
        tables=tables or {},
        summary=model.summary(),
        sections=sections,
        runs=runs_sheet(model, range(max(0, count - MOST_RUNS), count)),
        count=count,
    )
    with text_file(path) as file:
        file.write(page)


def _as_base64(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return base64.b64encode(content.getvalue()).decode()
