"""Measure what each part of the self-tuning classifier is worth, and write the table into a page.

examples:
  zsl ablation image_features=precomputed
  zsl ablation --data flowers fold=0 --page trial.md

Folds that have finished with the same settings are not repeated, so the command resumes where it stopped.
Only the page's marked section is replaced. Arguments of the form KEY=VALUE go to every run.
"""

import argparse
import json
from pathlib import Path

from zsl.errors import ZslError

DATA_SETS = ("birds", "flowers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as split=random")
    parser.add_argument(
        "--data",
        action="append",
        choices=(*DATA_SETS, "glyphs"),
        help="may be repeated; default: birds, flowers",
    )
    parser.add_argument("--page", type=Path, default="docs/results.md", help="default: %(default)s")
    parser.add_argument(
        "--runs", type=Path, default="outputs/ablation", help="their folder; default: %(default)s"
    )


def run(args: argparse.Namespace) -> None:
    from zsl.cli.train import run_experiment
    from zsl.experiments.classification.ablation import ablation_table
    from zsl.experiments.pages import replace_section

    if args.page.is_dir():
        raise ZslError(f"{args.page} is a folder. Give --page the name of a Markdown file.")
    reports = []
    for name in dict.fromkeys(args.data or DATA_SETS):
        overrides = ["task=ablation", "name=ablation", f"data={name}", *args.overrides]
        run_experiment(overrides, args.runs / name)
        reports.append(json.loads((args.runs / name / "metrics.json").read_text(encoding="utf-8")))
    replace_section(args.page, "ablation", ablation_table(reports))
    print(f"Wrote the ablation table in {args.page}.")
