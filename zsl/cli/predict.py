"""Classify images, or predict a table of settings, with a saved model.

examples:
  zsl predict model.pt bird.jpg
  zsl predict model.pt new_photos/ --top 3 --output predictions.csv
  zsl predict model.pt new_photos/ --among "jay,crow" --skip-unreadable --output review.html
  zsl predict bundle/ bird.jpg      (what `zsl export` wrote, which starts sooner)
  zsl predict model.pt features.npz --among new --output predictions.json
  zsl predict model.pt settings.csv --output out.csv

Each image gets one row for each of its best classes: image, rank, class, probability and known.
`known` is no for an image that looks like none of the classes.
A table keeps its columns, and gains each output with the low and high ends of its band.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options, runs
from zsl.cli.columns import print_blocks, say
from zsl.cli.runs import predict as runs_predict
from zsl.errors import ZslError
from zsl.results import predictions
from zsl.results.predictions import Batches, Prediction

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.classification.pipeline import CalibratedClassifier
    from zsl.cli.inputs import Inputs

SUFFIXES = ".csv", ".json", ".html"  # for a classifier


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=options.typed_path,
        metavar="input",
        help="an image, a folder, features, or a table of settings",
    )
    options.add_among(parser)
    parser.add_argument("--top", type=int, default=1, metavar="K", help="classes for each image (default 1)")
    parser.add_argument(
        "--output",
        type=options.typed_path,
        metavar="FILE",
        help="write a .csv, .json or .html file, and print no table",
    )
    options.add_skip_unreadable(parser)
    runs_predict.add_arguments(parser)
    parser.add_argument(
        "--transductive",
        action="store_true",
        help="with --among new: first learn from the images, which must show all new classes about equally",
    )


def run(args: argparse.Namespace) -> None:
    if args.top < 1:
        raise ZslError(f"--top must be 1 or more, not {args.top}.")
    if args.transductive and args.among != "new":
        raise ZslError("--transductive assumes that the images are all of new classes. Add --among new.")
    options.refuse_overwriting(args.output, args.inputs)
    if graph := _exported_graph(args.model):
        _classify_with_exported(graph, args)
        return

    from zsl.cli.saved import as_classifier, open_model

    model = open_model(args)
    if runs.is_regressor(model):
        runs_predict.run(model, args)
    else:
        _classify(as_classifier(model, args), args)


def _exported_graph(path: Path) -> Path | None:
    if path.is_dir() and not options.model_file(path).exists():
        path = path / "model.onnx"
    return path if path.suffix.lower() == ".onnx" and path.is_file() else None


def _classify_with_exported(graph: Path, args: argparse.Namespace) -> None:
    from zsl.cli.exported import Exported
    from zsl.cli.inputs import Inputs, image_blocks

    options.check_output(args.output, SUFFIXES)
    inputs = Inputs.find(args.inputs)
    if inputs.given or args.among != "all" or args.keep != options.KEEP or args.device.startswith("cuda"):
        raise ZslError(
            "An exported model takes images, on the CPU, with the --among and --keep that it was exported "
            "with. For anything else, give the model.pt."
        )
    model = Exported(graph)
    blocks = image_blocks(model, inputs.images, args.skip_unreadable)
    batches = (
        predictions.predictions_of(model, block.names, block.features, args.top, args.keep)
        for block in blocks
    )
    _report(batches, inputs, "all", args)


def _classify(model: "ZeroShotEstimator", args: argparse.Namespace) -> None:
    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_names

    options.check_output(args.output, SUFFIXES)
    inputs = Inputs.find(args.inputs)
    among = options.among_of(args.among, class_names(model))
    chosen, adapted = model.classifier(among), None
    blocks: Any = inputs.blocks(model, args.skip_unreadable)
    if args.transductive:
        blocks = list(blocks)
        adapted = _adapted(chosen, inputs, blocks)
    batches = (
        predictions.predictions_of(adapted or chosen, block.names, block.features, args.top, args.keep)
        for block in blocks
    )
    _report(batches, inputs, among, args)


def _report(batches: Batches, inputs: "Inputs", among: Any, args: argparse.Namespace) -> None:
    if args.output is None:
        _print_table(batches, args.transductive)
        return
    known: Counter[bool | None] = Counter()
    _write(_counted(batches, known), inputs, among, args)
    strangers = f" None of these classes: {known[False]:,}." if known[False] else ""
    say(f"Wrote {args.output}. Images: {known.total():,}.{strangers}")


def _print_table(batches: Batches, transductive: bool) -> None:
    words = {True: "yes", False: "no", None: "?"}
    blocks = (
        [(image, str(rank), name, f"{p:.3f}", words[known]) for image, rank, name, p, known in rows]
        for rows in map(predictions.rows_of, batches)
    )
    print_blocks(predictions.header_of(transductive), blocks)


def _adapted(chosen: "CalibratedClassifier", inputs: "Inputs", blocks: list[Any]) -> Any:
    import numpy as np

    if bool(inputs.images) + len(inputs.given) > 1:
        raise ZslError("--transductive learns from one set: give either images or one features file.")
    if inputs.given:  # which may be mapped, and too large to copy
        return chosen.adapted_to(inputs.given[0].features)
    return chosen.adapted_to(np.concatenate([block.features for block in blocks]))


def _counted(batches: Batches, known: Counter[bool | None]) -> Iterator[list[Prediction]]:
    for batch in batches:
        known.update(each.known for each in batch)
        yield batch


def _write(batches: Batches, inputs: "Inputs", among: Any, args: argparse.Namespace) -> None:
    match args.output.suffix.lower():
        case ".csv":
            predictions.write_table(args.output, batches, args.transductive)
        case ".json":
            predictions.write_json(args.output, batches, {"among": among, "transductive": args.transductive})
        case ".html":
            from zsl.results.page import Review

            about = (
                f"Chosen among: {args.among}." + " The probabilities are transductive." * args.transductive
            )
            Review.of(batches, (), inputs.images).write(args.output, f"Predictions of {args.model}", about)
