"""Choose which runs to make next, from a table of those that you could make.

example:
  zsl suggest model.pt candidates.csv -n 3

It prints the rows whose measurement would most lower the error on all the candidates, the best first.
"""

import argparse

from zsl.cli import options
from zsl.cli.runs import shared
from zsl.cli.runs import suggest as runs_suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument("inputs", nargs="*", type=options.typed_path, metavar="input", help="the candidates")
    parser.add_argument("-n", type=int, help="how many runs (default 3)")
    parser.add_argument(
        "--output", type=options.typed_path, metavar="FILE", help="write a table, and print none"
    )
    runs_suggest.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    runs_suggest.run(shared.open_regressor(args), args)
