"""`zsl suggest` with a regressor."""

import argparse
from typing import Any

from zsl.cli.runs import shared
from zsl.errors import ZslError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_level(parser)


def run(model: Any, args: argparse.Namespace) -> None:
    if len(args.inputs) != 1:
        raise ZslError(f"{args.model} is a regressor, and takes one table of candidates.")
    shared.check_table_output(args.output, args.inputs[0])
    settings = shared.read_settings(model, args.inputs[0])
    chosen = model.suggest(settings.frame, 3 if args.n is None else args.n)
    cells = [settings.cells[at] for at in settings.frame.index.get_indexer(chosen.index)]
    shared.show(model, chosen, settings.header, cells, args)
