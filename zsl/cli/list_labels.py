"""List the labels that a classifier holds, or those most likely wrong.

examples:
  zsl list-labels model.pt --errors
  zsl list-labels model.pt --output labels.csv
  zsl list-labels model.pt --output labels.json --format fiftyone
"""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.errors import DataWarning, SettingError, listed
from zsl.outputs import check_output
from zsl.results.exchange import Answer, is_exchange, write_exchange

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator

LOST = "not found: "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--errors",
        nargs="?",
        type=int,
        const=10,
        metavar="N",
        help="only the N most likely wrong (default 10)",
    )
    parser.add_argument(
        "--output",
        type=options.typed_path,
        metavar="FILE",
        help="write a .csv file, or a .json with --format",
    )
    options.add_format(parser)
    options.add_force(parser)


def run(args: argparse.Namespace) -> None:
    header = ["row", "image", "label", *["likelier", "probability"] * (args.errors is not None)]
    if args.format and args.output is None:
        raise SettingError("--format needs --output FILE.json.")
    check_output(
        args.output,
        suffixes=[".json" if args.format else ".csv"],
        columns=header,
        replaceable=is_exchange if args.format else None,
        force=args.force,
    )

    from zsl import NONE_OF_THESE
    from zsl.cli.saved import class_names, open_classifier
    from zsl.data.formats.tables import write_csv

    model = open_classifier(args)
    rows = _labels(model) if args.errors is None else _errors(model, args.errors)
    if args.output is None:
        print_columns(header, [[str(cell) for cell in row] for row in rows])
        return
    if lost := [row for row in rows if row[1].startswith(LOST)]:
        names = listed(row[1].removeprefix(LOST) for row in lost)
        fate = "left out" if args.format else "marked"
        message = f"Images that are no longer where the model saw them are {fate}: {names}."
        warnings.warn(f"{message} Give them to `zsl update` again.", DataWarning, stacklevel=2)
    if args.format:
        rows = [row for row in rows if not row[1].startswith(LOST)]
        answers = [Answer(image, None if label == NONE_OF_THESE else label) for _, image, label, *_ in rows]
        write_exchange(args.output, args.format, answers, class_names(model))
    else:
        write_csv(args.output, header, rows)
    say(f"Wrote {args.output}. Labels: {len(rows):,}.")


def _shown(image: str | None) -> str:
    """A lost file's bare name must not pass for a path, as another photograph may have that name now."""
    return f"{LOST}{image}" if image and not Path(image).is_absolute() else image or ""


def _labels(model: "ZeroShotEstimator") -> list[tuple[Any, ...]]:
    pairs = zip(model.labelled_files_, model.labels_, strict=True)
    return [(row, _shown(image), label) for row, (image, label) in enumerate(pairs)]


def _errors(model: "ZeroShotEstimator", count: int) -> list[tuple[Any, ...]]:
    return [
        (each.row, _shown(each.image), each.label, each.likelier, f"{each.probability:.3f}")
        for each in model.label_errors(count).itertuples()
    ]
