"""Score a saved model on labelled images that it was not trained on.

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
from zsl.errors import ZslError, ZslWarning, listed
from zsl.files import text_file
from zsl.results.predictions import Prediction, predictions_of
from zsl.results.scores import Scores, tables_of

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.classification.pipeline import CalibratedClassifier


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
        "--output", type=options.typed_path, metavar="FILE", help="also write a .json or .html file"
    )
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
    options.check_output(args.output, (".json", ".html"))
    options.refuse_overwriting(args.output, [args.data, args.labels, args.class_names])

    from zsl.cli.labelled import sources_of
    from zsl.cli.saved import class_names
    from zsl.data.sets.own import read_own

    among = options.among_of(args.among, class_names(model))
    chosen = model.classifier(among)
    data = read_own(part="test", known=class_names(model), **sources_of(args.data, args))[0]
    say(*data.notes)
    scores = Scores(chosen.classes_.tolist(), model.new_descriptions_)
    spelling = _joined(data.classes, class_names(model), scores.classes, args)
    batches = _scored(model, chosen, data, spelling, scores, args)

    if args.output and args.output.suffix.lower() == ".html":
        from zsl.results.page import Review

        review = Review.of(batches, scores.classes, data.images or ())
        *details, figures = tables_of(scores.report())
        title = f"{args.model} on {args.data}"
        review.write(args.output, title, f"Chosen among: {args.among}.", [figures, *reversed(details)])
    else:
        for _ in batches:
            pass
    report = scores.report() | {"among": among}
    if args.output and args.output.suffix.lower() == ".json":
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
            raise ZslError(f"No label of {args.data} is a class to choose from: {listed(others)}.{hints}")
        message = (
            f"These are no classes to choose from, and count as strangers only: {listed(others)}.{hints}"
        )
        warnings.warn(message, ZslWarning, stacklevel=2)
    return {label: matched.get(label, label) for label in labels}


def _scored(
    model: "ZeroShotEstimator",
    chosen: "CalibratedClassifier",
    data: Any,
    spelling: dict[str, Any],
    scores: Scores,
    args: argparse.Namespace,
) -> Iterator[list[Prediction]]:
    """The labelled predictions, which are added to `scores` on their way."""
    from zsl.cli.inputs import GivenRows, Inputs
    from zsl.cli.overlap import Overlap

    given = [] if data.images else [GivenRows(args.data, data.features, columns=data.feature_names)]
    inputs, overlap = Inputs(data.images or [], given), Overlap(model)
    for block in inputs.blocks(model, args.skip_unreadable):
        labels = (spelling[data.labels[at]] for at in block.places)
        predictions = predictions_of(chosen, block.names, block.features, 1, args.keep)
        batch = [each._replace(label=label) for each, label in zip(predictions, labels, strict=True)]
        scores.add(batch)
        overlap.add(block.names, chosen.rows_of(block.features).positions(slice(None)))
        yield batch
    overlap.warn()
