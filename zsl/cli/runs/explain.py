"""`zsl explain` with a regressor."""

import argparse
from typing import Any

from zsl.cli.columns import say
from zsl.cli.runs import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_level(parser)


def run(model: Any, args: argparse.Namespace) -> None:
    say(model.summary())
