"""Run the paper's experiments and our main ones, and write their tables to tables.md, with Figure 2.

A run that has finished with the same settings is not repeated, so the command resumes where it stopped.
Arguments of the form KEY=VALUE go to every run.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from zsl import __version__
from zsl.errors import SettingError
from zsl.experiments.formatting import markdown_page
from zsl.experiments.paper import RUN_NAMES, paper_runs, sections
from zsl.files import atomic_write, text_file
from zsl.outputs import check_output

FIGURE_2_RUN = "table1_flowers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as device=cpu")
    parser.add_argument(
        "--runs", type=Path, default="outputs/tables", help="the folder for all of it; default: %(default)s"
    )
    parser.add_argument(
        "--precomputed", action="store_true", help="the main runs read stored DINOv2 features"
    )
    parser.add_argument(
        "--only",
        action="append",
        choices=RUN_NAMES,
        metavar="RUN",
        help="start only this run; may be repeated",
    )


def run(args: argparse.Namespace) -> None:
    from zsl.cli.train import has_settings, resolved_config, run_experiment

    runs = {name: [*overrides, *args.overrides] for name, overrides in paper_runs(args.precomputed).items()}
    if args.only and not set(args.only) <= set(runs):
        raise SettingError("That run compares stored features with the photographs: add --precomputed.")
    page, figure = args.runs / "tables.md", args.runs / "figure2.png"
    for path in page, figure:
        check_output(path, flag="--runs")
    configs = {name: resolved_config(overrides) for name, overrides in runs.items()}

    def finished(name: str) -> dict[str, Any] | None:
        """The run's report, if it is whole and this version of zsl made it with these settings."""
        try:
            report = json.loads((args.runs / name / "metrics.json").read_bytes())
        except (OSError, ValueError):
            return None
        return (
            report
            if report.get("version") == __version__ and has_settings(args.runs / name, configs[name])
            else None
        )

    for name in args.only or runs:
        if finished(name):
            print(f"{name}: finished earlier")
        else:
            print(f"{name}: zsl train {' '.join(runs[name])}", flush=True)
            run_experiment(runs[name], args.runs / name, resume=True)
    reports = {name: report for name in runs if (report := finished(name))}
    if FIGURE_2_RUN in reports:
        with atomic_write(figure) as partial:
            shutil.copyfile(args.runs / FIGURE_2_RUN / "class_auc.png", partial)
    if written := sections(reports):
        with text_file(page) as file:
            file.write(markdown_page(written))
    print(f"Wrote {', '.join(written)} in {page}." if written else "No table has all of its runs yet.")
    if waiting := [name for name in runs if name not in reports]:
        print(f"Still to run: {', '.join(waiting)}")
