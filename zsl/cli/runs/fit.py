"""`zsl fit` on a table of runs."""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

from zsl.cli.columns import say
from zsl.cli.runs.shared import LEVEL, ROLES
from zsl.errors import ZslError, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a table of runs", "Each takes column names, separated by commas.")
    for flag, meaning in {
        "--conditions": "what describes a setting, such as thickness,material",
        "--inputs": "what is varied at one setting (default: every other column)",
        "--outputs": "what is measured",
        "--categories": "columns of numbers that are only labels, such as a machine's",
    }.items():
        group.add_argument(flag, type=_names, metavar="NAMES", help=meaning)


def is_wanted(args: argparse.Namespace) -> bool:
    return any(getattr(args, role) is not None for role in (*ROLES, "categories"))


def run(args: argparse.Namespace) -> None:
    if absent := [f"--{role}" for role in ("conditions", "outputs") if not getattr(args, role)]:
        raise ZslError(f"A table of runs needs --conditions and --outputs. Add {' and '.join(absent)}.")
    if stray := [flag for flag in ("descriptions", "model", "backbone", "labels") if getattr(args, flag)]:
        raise ZslError(f"--{stray[0]} is for images. Leave it out for a table of runs.")

    from zsl.data.sets.runs import read_runs
    from zsl.experiments.regression.curves import curves_figure, plain_labels
    from zsl.experiments.regression.runs import fit_runs
    from zsl.files import atomic_write, locked
    from zsl.regression import ZeroShotRegressor

    inputs = args.inputs or _other_columns(args.data, [*args.conditions, *args.outputs])
    data = read_runs(args.data, args.conditions, inputs, args.outputs, args.categories or ())
    for name, column in data.frame.select_dtypes("category").items():
        say(f"{name} holds categories: {listed(column.cat.categories, 10)}.")
    fitted = fit_runs(data, ZeroShotRegressor(data.conditions, args.device, args.seed))
    with locked(args.output):
        fitted.model.save(args.output)
    picture = args.output.with_name(f"{args.output.stem}-curves.png")
    with plain_labels(), atomic_write(picture) as partial:
        curves_figure(data, fitted.model, LEVEL).savefig(partial, dpi=100)
    say(fitted.report(), f"Wrote {args.output} and {picture}.")


def _other_columns(path: Path, named: Sequence[str]) -> list[str]:
    from zsl.data.formats.tables import read_table

    table = read_table(path, named)
    taken = ["", *map(table.name_of, named)]
    if others := [name for name in table.columns if name not in taken]:
        say(f"The inputs are the other columns: {listed(others, 20)}. To choose them, give --inputs.")
    return others


def _names(typed: str) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    return [
        cell.strip() for row in csv.reader([typed], skipinitialspace=True) for cell in row if cell.strip()
    ]
