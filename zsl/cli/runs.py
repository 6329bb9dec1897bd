"""What the commands on a table of runs share, and the table side of `zsl fit` and `zsl predict`."""

import argparse
import csv
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.errors import ZslError, listed

ROLES = "conditions", "inputs", "outputs"
LEVEL = 0.9
# What follows an output's name in the columns of its prediction and band.
ENDS = "", " low", " high"


def add_fit_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a table of runs", "Each takes column names, separated by commas.")
    for flag, meaning in {
        "--conditions": "what describes a setting, such as thickness,material",
        "--inputs": "what is varied at one setting (default: every other column)",
        "--outputs": "what is measured",
        "--categories": "columns of numbers that are only labels, such as a machine's",
    }.items():
        group.add_argument(flag, type=_names, metavar="NAMES", help=meaning)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=options.typed_path, help="a model.pt, fitted on a table of runs")
    options.add_device(parser)


def add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=options.typed_path, metavar="FILE", help="write a .csv, and print none"
    )
    add_level(parser)


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level", type=float, default=LEVEL, help="the share of measurements that a band holds (default 0.9)"
    )


def wants_a_regressor(args: argparse.Namespace) -> bool:
    return any(getattr(args, role) is not None for role in (*ROLES, "categories"))


def is_regressor(model: Any) -> bool:
    return hasattr(model, "predict_band")


def fit(args: argparse.Namespace) -> None:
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


def predict(model: Any, args: argparse.Namespace) -> None:
    if len(args.inputs) > 1:
        raise ZslError(f"{args.model} is a regressor, and takes one table of settings.")
    check_table_output(args.output, args.inputs[0])
    settings = read_settings(model, args.inputs[0])
    show(model, settings.frame, settings.header, settings.cells, args)


def open_regressor(args: argparse.Namespace) -> Any:
    from zsl.storage import load

    model = load(path := options.model_file(args.model), device=args.device)
    if not is_regressor(model):
        raise ZslError(
            f"{path} holds a {type(model).__name__}. This command takes a regressor from `zsl fit`."
        )
    return model


def read_settings(model: Any, path: Path, optional: Sequence[str] = ()) -> Any:
    from zsl.data.sets import runs

    columns = model.columns_.all
    needed = [str(column.name) for column in columns if column.varies]
    return runs.read_settings(
        path, needed, {each.name: getattr(each, "categories", None) for each in columns}, optional
    )


def check_table_output(output: Path | None, source: Path | None = None) -> None:
    if output is None:
        return
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise ZslError(f"--output must name a .csv file, not {output}.")
    options.refuse_overwriting(output, [source])
    options.require_writable(output)


def show(model: Any, frame: Any, header: list[str], cells: list[list[Any]], args: argparse.Namespace) -> None:
    """Print or write the user's cells, with each output's prediction and band beside them."""
    import numpy as np

    from zsl.data.formats.tables import write_csv
    from zsl.regression.ranges import outside

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `predict` gives the same ones
        band = model.predict_band(frame, args.level)
    values = np.stack([model.predict(frame), *band], -1).reshape(len(frame), -1)
    flags, names = outside(model.ranges_, frame).astype(int), output_names(model)
    if all(_ranges(own) == _ranges(model.columns_.all) for own in model.ranges_.values()):
        flags, flag_names = flags[:, :1], ["extrapolated"]
    else:
        flag_names = [f"{output} extrapolated" for output in names]
    header = list(header)
    for name in [*(f"{output}{end}" for output in names for end in ENDS), *flag_names]:
        while name.casefold() in map(str.casefold, header):
            name += " predicted"
        header.append(name)
    rows = [
        [*own, *numbers, *flag]
        for own, numbers, flag in zip(cells, values.tolist(), flags.tolist(), strict=True)
    ]
    if args.output is None:
        print_columns(header, [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in row] for row in rows])
        return
    write_csv(args.output, header, rows)
    say(f"Wrote {args.output}. Rows: {len(rows):,}.")


def output_names(model: Any) -> list[str]:
    """A model that was fitted in Python on a bare array has only numbers for them."""
    return [name if isinstance(name, str) else f"output {name}" for name in model.output_names_]


def _other_columns(path: Path, named: Sequence[str]) -> list[str]:
    from zsl.data.formats.tables import read_table

    table = read_table(path, named)
    taken = ["", *map(table.name_of, named)]
    if others := [name for name in table.columns if name not in taken]:
        say(f"The inputs are the other columns: {listed(others, 20)}. To choose them, give --inputs.")
    return others


def _ranges(columns: Sequence[Any]) -> list[Any]:
    return [getattr(each, "categories", None) or (each.low, each.high) for each in columns]


def _names(typed: str) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    return [
        cell.strip() for row in csv.reader([typed], skipinitialspace=True) for cell in row if cell.strip()
    ]
