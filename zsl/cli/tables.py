"""Run the paper's experiments and our main ones, and write their tables and Figure 2 into a page.

A run that has finished with the same settings is not repeated, so the command resumes where it stopped.
Only the page's marked sections are replaced. Arguments of the form KEY=VALUE go to every run.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from zsl import __version__
from zsl.errors import ZslError
from zsl.experiments.pages import replace_section
from zsl.experiments.paper.runs import RUN_NAMES, paper_runs
from zsl.experiments.paper.tables import sections
from zsl.files import atomic_write

FIGURE_2_RUN = "table1_flowers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as device=cpu")
    parser.add_argument("--page", type=Path, default="docs/results.md", help="default: %(default)s")
    parser.add_argument(
        "--runs", type=Path, default="outputs/tables", help="their folder; default: %(default)s"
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
    from zsl.cli.train import resolved_config, run_experiment

    runs = {name: [*overrides, *args.overrides] for name, overrides in paper_runs(args.precomputed).items()}
    if args.only and not set(args.only) <= set(runs):
        raise ZslError("That run compares stored features with the photographs: add --precomputed.")
    if args.page.is_dir():
        raise ZslError(f"{args.page} is a folder. Give --page the name of a Markdown file.")
    configs = {name: resolved_config(overrides) for name, overrides in runs.items()}
    for name in args.only or runs:
        if _finished(args.runs / name, configs[name]):
            print(f"{name}: finished earlier")
        else:
            print(f"{name}: zsl train {' '.join(runs[name])}", flush=True)
            run_experiment(runs[name], args.runs / name)
    reports = {name: report for name in runs if (report := _finished(args.runs / name, configs[name]))}
    written = sections(reports)
    if FIGURE_2_RUN in reports:
        with atomic_write(args.page.with_name("figure2.png")) as partial:
            shutil.copyfile(args.runs / FIGURE_2_RUN / "class_auc.png", partial)
        written["figure2"] = "![ROC curves and AUC of the unseen flower classes](figure2.png)"
    for name, content in written.items():
        replace_section(args.page, name, content)
    print(f"Wrote {', '.join(written)} in {args.page}." if written else "No table has all of its runs yet.")
    if waiting := [name for name in runs if name not in reports]:
        print(f"Still to run: {', '.join(waiting)}")


def _finished(folder: Path, config: dict[str, Any]) -> dict[str, Any] | None:
    """The report in `folder`, if it is whole and this version of zsl made it with these settings."""
    try:
        report = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
        earlier = yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))
        same = earlier | {"output_dir": None} == config | {"output_dir": None}
        return report if same and report["version"] == __version__ else None
    except (OSError, KeyError, TypeError, ValueError, yaml.YAMLError):
        return None
