"""Correct a regressor with a few new runs, at once and with no refit.

example:
  zsl update model.pt new_runs.csv

The table has the model's conditions and inputs, and at least one of its outputs.
The runs count at and near their own setting. Once there are many, add them to the table and fit again.
"""

import argparse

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

    if not options.model_file(args.model).is_file():
        raise ZslError(f"There is no model file at {options.model_file(args.model)}.")
    output = options.model_file(args.output or args.model)
    if args.output:
        options.check_model_output(output)
    with locked(output):
        model = runs.open_regressor(args)
        names = runs.output_names(model)
        settings = runs.read_settings(model, args.runs, names)
        if not (present := [name for name in names if settings.table.has(name)]):
            raise ZslError(f"{args.runs} has no column {listed(names, 20)}. Add what was measured.")
        y = read_measured(settings.table, present).reindex(columns=names)
        predicted = model.predict(settings.frame).reshape(y.shape)
        model.updated(settings.frame, y.to_numpy()).save(output)
    for name, squares in ((y - predicted) ** 2).dropna(axis=1, how="all").items():
        say(f"{name}: {squares.count():,} new runs, missed until now by {squares.mean() ** 0.5:.3g} (RMSE).")
    say(f"Wrote {output}.")
