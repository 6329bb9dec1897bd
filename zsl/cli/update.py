"""Correct a regressor with a few new runs, at once and with no refit.

example:
  zsl update model.pt new_runs.csv

The table has the model's conditions and inputs, and at least one of its outputs.
The runs count at and near their own setting. Once there are many, add them to the table and fit again.
"""

import argparse
from collections.abc import Sequence
from typing import Any

from zsl.cli import options, runs
from zsl.cli.columns import say
from zsl.errors import ZslError, listed
from zsl.files import locked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    runs.add_model(parser)
    parser.add_argument("runs", type=options.typed_path, help="a table of the new runs")
    parser.add_argument(
        "--output",
        type=options.typed_path,
        metavar="FILE",
        help="write the new model here, and keep the old one",
    )


def run(args: argparse.Namespace) -> None:
    from zsl.data.sets.runs import read_measured
    from zsl.storage.model_file import require_model_file

    require_model_file(options.model_file(args.model))
    output = options.model_file(args.output or args.model)
    if args.output:
        options.check_model_output(output)
    with locked(output):
        model = runs.open_regressor(args)
        names = runs.output_names(model)
        settings = runs.read_settings(model, args.runs, names)
        if not (present := [name for name in names if settings.table.has(name)]):
            raise ZslError(f"{args.runs} has no column {listed(names, 20)}. Add what was measured.")
        _refuse_predictions(settings.table, present)
        if absent := [name for name in names if name not in present]:
            say(f"{args.runs} has no column {listed(absent, 20)}, so nothing is learned of that.")
        y = read_measured(settings.table, present).reindex(columns=names)
        predicted = model.predict(settings.frame).reshape(y.shape)
        model.updated(settings.frame, y.to_numpy()).save(output)
    for name, squares in ((y - predicted) ** 2).dropna(axis=1, how="all").items():
        say(f"{name}: {squares.count():,} new runs, missed until now by {squares.mean() ** 0.5:.3g} (RMSE).")
    say(f"Wrote {output}.")


def _refuse_predictions(table: Any, outputs: Sequence[str]) -> None:
    """The other commands write a prediction with its band right beside it."""
    for name in outputs:
        at, band = table.columns.index(table.name_of(name)), [f"{name}{end}" for end in runs.ENDS[1:]]
        if table.columns[at + 1 : at + 3] == band:
            raise ZslError(
                f"In {table.path}, {name!r} holds the model's own predictions, as the band beside it shows. "
                f"Write what you measured in their place, and delete the columns {listed(band)}."
            )
