"""Choose which runs to make next, from a table of those that you could make.

example:
  zsl suggest model.pt candidates.csv -n 3

It prints the rows whose measurement would most lower the error on all the candidates, the best first.
"""

import argparse

from zsl.cli import options, runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    runs.add_model(parser)
    parser.add_argument("candidates", type=options.typed_path, help="a table of conditions and inputs")
    parser.add_argument("-n", type=int, default=3, help="how many runs (default 3)")
    runs.add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    runs.check_table_output(args.output, args.candidates)
    model = runs.open_regressor(args)
    settings = runs.read_settings(model, args.candidates)
    chosen = model.suggest(settings.frame, args.n)
    cells = [settings.cells[at] for at in settings.frame.index.get_indexer(chosen.index)]
    runs.show(model, chosen, settings.header, cells, args)
