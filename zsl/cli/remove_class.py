"""Remove classes from a saved model.

examples:
  zsl remove-class model.pt "bleu jay"
  zsl remove-class model.pt crow raven --output fewer.pt
"""

import argparse

from zsl.cli import options
from zsl.cli.columns import say
from zsl.errors import listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, rewritten=True)
    parser.add_argument("names", nargs="+", metavar="name", help="a seen or a new class")


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import class_counts, class_names, rewritten

    with rewritten(args) as model:
        names = options.spelt_as(args.names, class_names(model))
        model.remove_classes(names)
    say(
        f"Removed {listed(names)} from {options.model_file(args.output or args.model)}. {class_counts(model)}"
    )
