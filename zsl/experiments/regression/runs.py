"""`zsl fit` on a table of runs as an experiment, with metrics, held-out predictions and TensorBoard."""

from collections.abc import Mapping
from typing import Any

from zsl.data.formats.tables import write_table
from zsl.data.sets.runs import Runs
from zsl.errors import DataError
from zsl.experiments.run import Run
from zsl.regression.from_table import fit_runs
from zsl.regression.validation import COMBINED
from zsl.results.runs.figures import curves_figure, held_out_points, plain_labels


def run_runs(
    run: Run,
    data: Runs,
    level: float,
    device: str,
    seed: int,
    descriptions: str | None = None,
    bounds: Mapping[str, Any] | None = None,
) -> float:
    """Returns the first output's RMSE on held-out tasks, or on held-out runs if there is one task."""
    run.claim("model.pt", "held_out.csv")
    run.say(*data.notes)
    model = fit_runs(data, descriptions, bounds, device, seed)
    run.say(model.summary(rivals=True))
    rmse, rows = {}, []
    for name in model.output_names_:
        if not (found := held_out_points(model, name, level)):
            raise DataError(f"{name!r} has too few runs to hold any out. `zsl fit` can still fit them.")
        rmse[name] = model.held_out_rmse_[name]
        settings = model.runs_[data.frame.columns].iloc[found[1].index].to_numpy(object).tolist()
        values = found[1].drop(columns="task").to_numpy().tolist()
        rows += [[*setting, name, *own] for setting, own in zip(settings, values, strict=True)]
    with plain_labels():
        run.save_figure("predictions", curves_figure(model, level))
    model.save(run.output_dir / "model.pt")
    header = [*data.frame.columns, "output", "measured", "predicted", "low", "high"]
    write_table(run.output_dir / "held_out.csv", header, rows)
    methods: dict[str, Any] = {
        method: {"rmse": error, "outputs": {name: each.get(method) for name, each in rmse.items()}}
        for method, error in rmse[data.y.columns[0]].items()
    }
    summary = {"selected": COMBINED, "methods": methods, "weights": model.weights_, "data": data.name}
    run.finish(summary, {f"rmse/{name}": method["rmse"] for name, method in methods.items()})
    return methods[COMBINED]["rmse"]
