"""Correct a regressor with a few new runs, at once and with no refit.

example:
  zsl update model.pt new_runs.csv

The table has the model's conditions and inputs, and at least one of its outputs.
The runs count at and near their own setting. Once there are many, add them to the table and fit again.
"""

import argparse

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import shared
from zsl.cli.runs import update as runs_update
from zsl.files import locked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument("data", type=options.typed_path, help="a table of the new runs")
    parser.add_argument(
        "--output",
        type=options.typed_path,
        metavar="FILE",
        help="write the new model here, and keep the old one",
    )
    runs_update.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.storage.model_file import require_model_file

    require_model_file(options.model_file(args.model))
    output = options.model_file(args.output or args.model)
    if args.output:
        options.check_model_output(output)
    with locked(output):
        model = shared.open_regressor(args)
        runs_update.run(model, args).save(output)
    say(f"Wrote {output}.")
