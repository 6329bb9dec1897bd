"""Join finished runs into one table, by the settings in which they differ.

examples:
  zsl compare outputs/few_shot/2025-06-01_10-00-00
  zsl compare outputs/baselines outputs/mine --against tip_adapter --output table.tex --plot shots.png

A cell is the mean over seeds and folds, with its 95% interval. A second table has each method's paired
difference from one method.
"""

import argparse
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from zsl.cli.options import add_force
from zsl.errors import ZslWarning
from zsl.outputs import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, help="folders of runs or sweeps, searched at any depth")
    parser.add_argument("--against", metavar="METHOD", help="default: the runs' selected method")
    parser.add_argument("--metric", help="one or several, such as mau,auc; default: the protocol's own")
    parser.add_argument("--across", metavar="KEY", help="the setting of the columns, and of the plot's axis")
    parser.add_argument(
        "--format", choices=("text", "markdown", "csv", "latex"), default="text", help="of what is printed"
    )
    parser.add_argument(
        "--output",
        type=Path,
        action="append",
        default=[],
        help="a .txt, .md, .csv or .tex file; may be repeated",
    )
    parser.add_argument(
        "--plot", type=Path, help="a .png, .pdf or .svg file: the methods over a swept number"
    )
    add_force(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.experiments.compare.comparison import compare
    from zsl.experiments.compare.runs import find_reports, read_run
    from zsl.experiments.compare.views import FORMATS, csv_header, rendered, write_plot, write_table

    check_output(args.plot, suffixes=(".png", ".pdf", ".svg"), force=args.force, flag="--plot")
    metrics = [name.strip().lower() for name in args.metric.split(",")] if args.metric else []
    comparison = compare([read_run(file) for file in find_reports(args.runs)], metrics, args.against)
    for path in args.output:
        check_output(path, columns=csv_header(comparison), suffixes=list(FORMATS), force=args.force)
    if args.format == "csv":  # through the one writer that keeps a name from becoming a formula
        with tempfile.TemporaryDirectory() as folder:
            write_table(comparison, path := Path(folder, "table.csv"))
            print(path.read_text("utf-8-sig"), end="")
        for message in comparison.warnings:
            warnings.warn(message, ZslWarning, stacklevel=2)
    else:
        print(rendered(comparison, args.format, args.across))
    for path in args.output:
        write_table(comparison, path, args.across)
    if args.plot:
        write_plot(comparison, args.plot, args.across)


def compare_sweep(folder: Path, reports: Sequence[Path], force: bool) -> None:
    """Print a finished sweep's table, and write it into the sweep's folder in every form, with its plot."""
    from zsl.experiments.compare.comparison import compare
    from zsl.experiments.compare.runs import read_run
    from zsl.experiments.compare.views import csv_header, rendered, write_plot, write_table

    comparison = compare([read_run(file) for file in reports])
    print(f"\n{rendered(comparison, 'text')}\n")
    suffixes = ["md", "csv", "tex", *["png"] * bool(comparison.swept_numbers())]
    for path in (folder / f"comparison.{suffix}" for suffix in suffixes):
        check_output(path, columns=csv_header(comparison), force=force, flag="output_dir")
        (write_plot if path.suffix == ".png" else write_table)(comparison, path)
    print(f"Wrote {folder / 'comparison'}.{{{','.join(suffixes)}}}")
