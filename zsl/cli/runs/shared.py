"""What the commands on a table of runs share."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.cli.runs import is_regressor
from zsl.errors import ZslError
from zsl.outputs import check_output

ROLES = "conditions", "inputs", "outputs"
LEVEL = 0.9
# What follows an output's name in the columns of its prediction and band.
ENDS = "", " low", " high"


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
    check_output(output, inputs=[source], force=True)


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


def _ranges(columns: Sequence[Any]) -> list[Any]:
    return [getattr(each, "categories", None) or (each.low, each.high) for each in columns]
