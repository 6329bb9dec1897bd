"""Measure what each part of the self-tuning classifier is worth, and write the table to ablation.md.

examples:
  zsl ablation image_features=precomputed
  zsl ablation --data flowers fold=0

Folds that have finished with the same settings are not repeated, so the command resumes where it stopped.
Arguments of the form KEY=VALUE go to every run.
"""

import argparse
import json
from pathlib import Path

from zsl.experiments.formatting import markdown_page
from zsl.files import text_file
from zsl.outputs import check_output

DATA_SETS = ("birds", "flowers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as split=random")
    parser.add_argument(
        "--data",
        action="append",
        choices=(*DATA_SETS, "glyphs"),
        help="may be repeated; default: birds, flowers",
    )
    parser.add_argument(
        "--runs", type=Path, default="outputs/ablation", help="the folder for all of it; default: %(default)s"
    )


def run(args: argparse.Namespace) -> None:
    from zsl.cli.train import run_experiment
    from zsl.experiments.classification.ablation import ablation_table

    check_output(page := args.runs / "ablation.md", flag="--runs")
    reports = []
    for name in dict.fromkeys(args.data or DATA_SETS):
        overrides = ["task=ablation", "name=ablation", f"data={name}", *args.overrides]
        run_experiment(overrides, args.runs / name, resume=True)
        reports.append(json.loads((args.runs / name / "metrics.json").read_bytes()))
    with text_file(page) as file:
        file.write(markdown_page({"ablation": ablation_table(reports)}))
    print(f"Wrote the table in {page}.")
