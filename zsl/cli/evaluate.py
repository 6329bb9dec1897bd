"""Score a saved model on labelled images or on a table of runs. Its training images are left out.

examples:
  zsl evaluate model.pt labelled/
  zsl evaluate model.pt labels.csv --output scores.json
  zsl evaluate model.pt labelled/ --output mistakes.html

It prints each class's figures, the most confused pairs, and the accuracy: the mean over classes. U is that of
the new classes, S that of the seen ones, and H their harmonic mean.
"""

import argparse
import json
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from zsl.cli import options, runs
from zsl.cli.columns import print_columns, say
from zsl.cli.runs import evaluate as runs_evaluate
from zsl.data.names import joining_notes, match_names, nearest_name
from zsl.errors import DataError, DataWarning, UnknownNameError, listed, recorded_warnings
from zsl.files import text_file
from zsl.outputs import check_output
from zsl.results.predictions import Prediction, predictions_of
from zsl.results.scores import JSON_KEYS, Scores, tables_of

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "data",
        type=options.typed_path,
        help="a folder of class folders, a table of paths and labels, or labelled features",
    )
    options.add_labels(parser)
    options.add_among(parser)
    parser.add_argument(
        "--output",
        type=options.typed_path,
        metavar="FILE",
        help="also write .json or .html; runs: .csv or .xlsx too",
    )
    options.add_force(parser)
    options.add_skip_unreadable(parser)
    runs_evaluate.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import as_classifier, open_model

    model = open_model(args)
    if runs.is_regressor(model):
        runs_evaluate.run(model, args)
    else:
        _evaluate(as_classifier(model, args), args)


def _evaluate(model: "ZeroShotEstimator", args: argparse.Namespace) -> None:
    from zsl.cli.labelled import sources_of
    from zsl.cli.saved import class_names
    from zsl.data.sets.own import read_own
    from zsl.results.page import Review

    suffix, inputs = args.output and args.output.suffix.lower(), options.input_paths(args)
    check_output(args.output, inputs=inputs, columns=JSON_KEYS, suffixes=(".json", ".html"), force=args.force)
    among = options.among_of(args.among, class_names(model))
    with recorded_warnings() as messages:
        classifier = model.classifier(among)
        data = read_own(part="test", known=class_names(model), **sources_of(args.data, args))[0]
        say(*data.notes)
        scores = Scores(classifier.classes_.tolist(), model.new_descriptions_)
        spelling = _joined(data.classes, class_names(model), scores.classes, args)
        review = Review.of(_scored(model, classifier, data, spelling, scores, args), scores.classes)
    report = scores.report() | {"among": among, "warnings": messages}

    if suffix == ".html":
        *details, figures = tables_of(report)
        title, about = f"{args.model} on {args.data}", f"Chosen among: {args.among}."
        review.write(args.output, title, about, messages, [figures, *reversed(details)])
    elif suffix == ".json":
        with text_file(args.output) as file:
            print(json.dumps(report, indent=2, ensure_ascii=False), file=file)
    for at, table in enumerate(tables_of(report)):
        say("\n" * bool(at) + f"{table.title}:")
        print_columns(table.header, table.rows)
    if args.output:
        say(f"Wrote {args.output}.")


def _joined(
    labels: list[str], classes: list[Any], offered: Iterable[Any], args: argparse.Namespace
) -> dict[str, Any]:
    """Each label, as the model spells it if it has that class."""
    matched, choices = match_names(labels, classes), set(offered)
    say(*joining_notes(matched))
    if others := [label for label in labels if matched.get(label) not in choices]:
        spare = [str(name) for name in choices - set(matched.values())]
        near = {label: nearest_name(label, spare) for label in others[:5]}
        hints = "".join(f" Is {label!r} the same as {name!r}?" for label, name in near.items() if name)
        if all(label.isdecimal() for label in others):
            hints += " If a list names these numbers, give it as --class-names FILE."
        if len(others) == len(labels):
            raise UnknownNameError(
                f"No label of {args.data} is a class to choose from: {listed(others)}.{hints}"
            )
        message = f"These are no classes to choose from, and count as others only: {listed(others)}.{hints}"
        warnings.warn(message, DataWarning, stacklevel=2)
    return {label: matched.get(label, label) for label in labels}


def _scored(
    model: "ZeroShotEstimator",
    classifier: Any,
    data: Any,
    spelling: dict[str, Any],
    scores: Scores,
    args: argparse.Namespace,
) -> Iterator[list[Prediction]]:
    """The predictions for the images whose labels the model has not learned. They are added to `scores`."""
    from zsl.cli.inputs import Inputs

    for block in Inputs.labelled(data, args.data).blocks(model, args.skip_unreadable):
        predictions = predictions_of(classifier, block.names, block.features, 1, args.keep)
        is_learned = model.labelled_rows(block.features) >= 0
        batch = [
            each._replace(label=spelling[data.labels[at]])
            for each, at, learned in zip(predictions, block.places, is_learned, strict=True)
            if not learned
        ]
        scores.add(batch)
        scores.left_out += int(is_learned.sum())
        yield batch
    if not scores.pairs:
        raise DataError(
            f"The model has learned the label of every image of {args.data}, so they cannot measure it. "
            "Give other images, or go by the estimate that `zsl fit` and `zsl update` print."
        )
    if scores.left_out:
        message = f"The model was trained on {scores.left_out:,} of these images, so they are left out."
        warnings.warn(message, DataWarning, stacklevel=2)
