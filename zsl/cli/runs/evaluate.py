"""`zsl evaluate` on a table of runs."""

import argparse
from typing import Any

from zsl.cli.columns import say
from zsl.cli.runs import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_level(parser)


def run(model: Any, args: argparse.Namespace) -> None:
    from zsl.data.sets.runs import read_measured

    names = shared.output_names(model)
    settings = shared.read_settings(model, args.data, names)
    y = read_measured(settings.table, names)
    for name, squares in ((y - model.predict(settings.frame).reshape(y.shape)) ** 2).items():
        say(f"{name}: RMSE {squares.mean() ** 0.5:.3g} on {squares.count():,} runs.")
