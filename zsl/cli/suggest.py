"""Choose which images to label next, or which runs to make next.

examples:
  zsl suggest model.pt pile/ -n 20
  zsl suggest model.pt pile/ --output next.csv     (fill in `label`, then: zsl update model.pt next.csv)
  zsl suggest model.pt --fixed ligand=XPhos --maximise yield --subject-to "cost<=0.05" -n 4
  zsl suggest model.pt candidates.csv -n 3

The most useful come first. With no goal, the runs are those that would most lower the model's error.
"""

import argparse
import csv
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsl.cli import options, runs
from zsl.cli.columns import print_columns, say
from zsl.cli.runs import suggest as suggest_runs
from zsl.data.names import name_key
from zsl.errors import OutputError, SettingError
from zsl.outputs import check_output

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator

COLUMNS = "image", "label", "guess", "probability"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = options.typed_path
    options.add_model(parser)
    parser.add_argument(
        "inputs",
        nargs="*",
        type=path,
        metavar="input",
        help="images, folders, features, or a table of candidates",
    )
    parser.add_argument("-n", type=int, help="how many (default 10 images, or 3 runs)")
    parser.add_argument("--output", type=path, metavar="FILE", help="write a table to fill in")
    options.add_force(parser)
    options.add_skip_unreadable(parser)
    suggest_runs.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import as_classifier, open_model

    model = open_model(args)
    if runs.is_regressor(model):
        suggest_runs.run(model, args)
    else:
        _suggest_images(as_classifier(model, args), args)


def _suggest_images(model: "ZeroShotEstimator", args: argparse.Namespace) -> None:
    from zsl.cli.inputs import Inputs
    from zsl.data.formats.tables import write_csv

    if not args.inputs:
        raise SettingError(f"Give the images to choose from: zsl suggest {args.model} pile/")
    check_output(
        args.output,
        inputs=args.inputs,
        suffixes=[".csv"],
        replaceable=partial(_is_replaceable, model),
        force=args.force,
    )
    block = Inputs.find(args.inputs).whole(model, args.skip_unreadable)
    chosen = list(model.suggest(block.features, 10 if args.n is None else args.n))
    if not chosen:
        say("Every one of these images has a label.")
        return
    classifier = model.classifier("all")
    rows = [
        (block.names[at], str(classifier.classes_[shares.argmax()]), f"{shares.max():.3f}")
        for at, shares in zip(chosen, classifier.predict_proba(block.features[chosen]), strict=True)
    ]
    if args.output is None:
        print_columns(("image", "guess", "probability"), rows)
        return
    write_csv(args.output, COLUMNS, [(image, "", guess, share) for image, guess, share in rows])
    say(f"Wrote {args.output}. Fill in its column `label`, and give it to `zsl update`.")


def _is_replaceable(model: "ZeroShotEstimator", path: Path) -> bool:
    """Whether it is a table of suggestions. One with labels that the model lacks is an error."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        table = csv.DictReader(file, restval="")
        if table.fieldnames != list(COLUMNS):
            return False
        given = {(Path(row["image"]).resolve(), name_key(row["label"])) for row in table if row["label"]}
    pairs = zip(model.labelled_files_, model.labels_, strict=True)
    if given - {(Path(image).resolve(), name_key(label)) for image, label in pairs if image}:
        raise OutputError(
            f"{path} has labels of yours that the model lacks. Give it to `zsl update` first, "
            "or choose another --output. --force discards them."
        )
    return True
