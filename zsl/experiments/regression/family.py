"""The hyper-process model on a family of tasks whose true outputs are known."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table

from zsl.data.sets.tasks import Family
from zsl.experiments.regression.figures import save_figures
from zsl.experiments.regression.scores import SELECTED, describe_fit, fit_hpm, predict_targets, report, score
from zsl.experiments.run import Run
from zsl.regression import HyperProcessModel


def run_family(
    run: Run,
    data: Family,
    model: HyperProcessModel,
    baselines: Mapping[str, Any],
    level: float,
    published: Mapping[str, Mapping[str, float]],
) -> float:
    """Returns the mean MSE over the targets. `published` has a paper's MSEs, by method and target."""
    run.claim("model.pt")
    hpm = fit_hpm(model, data.sources, data.columns)
    outcomes = predict_targets(hpm, baselines, data.sources, data.targets, data.columns, level)
    methods = score(outcomes, data.columns)
    headline = report(run, methods, "mse", f"{data.name}: MSE over {len(outcomes)} targets", level)
    compared = [
        {"method": name, "target": task, "published": error, "measured": methods[name]["mse_by_task"][task]}
        for name, errors in published.items()
        for task, error in errors.items()
        if name in methods
    ]
    if compared:
        table = Table("paper's settings", "target", "published MSE", "measured")
        for row in compared:
            table.add_row(row["method"], row["target"], f"{row['published']:.3f}", f"{row['measured']:.3f}")
        run.console.print(table)
    fit = describe_fit(run, hpm, data.columns)
    save_figures(run, hpm, outcomes, data.columns, level)
    hpm.save(run.output_dir / "model.pt")
    split = f"{len(data.sources)} sources, {len(data.targets)} targets"
    summary = {"selected": SELECTED, "methods": methods, "data": data.name, "split": split, "level": level}
    run.finish({**summary, "published": compared, **fit}, headline)
    return methods[SELECTED]["mse"]
