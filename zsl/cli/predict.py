"""Classify images, or predict a table of settings, with a saved model.

examples:
  zsl predict model.pt bird.jpg
  zsl predict model.pt new_photos/ --top 3 --output predictions.csv
  zsl predict model.pt new_photos/ --among "jay,crow" --skip-unreadable --output review.html
  zsl predict model.pt new_photos/ --output tasks.json --format label-studio
  zsl predict bundle/ bird.jpg      (what `zsl export` wrote, which starts sooner)
  zsl predict model.pt features.npz --among new --output predictions.json
  zsl predict model.pt settings.csv --output out.csv

Each image gets one row for each of its best classes: image, rank, class, probability and known.
`known` is no for an image that looks like none of the classes.
A table keeps its columns, and gains each output with the low and high ends of its band.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options, runs
from zsl.cli.columns import print_blocks, say
from zsl.cli.runs import predict as runs_predict
from zsl.errors import SettingError, UnsupportedError, recorded_warnings
from zsl.outputs import check_output
from zsl.results import predictions
from zsl.results.exchange import Answer, is_exchange, write_exchange
from zsl.results.predictions import Batches, Prediction

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.cli.inputs import Block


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
        help="write a .csv, .html, .json (images) or .xlsx (runs) file, and print no table",
    )
    options.add_format(parser)
    options.add_force(parser)
    options.add_skip_unreadable(parser)
    runs_predict.add_arguments(parser)
    parser.add_argument(
        "--transductive",
        action="store_true",
        help="first learn from these images as unlabelled ones, without changing the model",
    )


def run(args: argparse.Namespace) -> None:
    if args.top < 1:
        raise SettingError(f"--top must be 1 or more, not {args.top}.")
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
    from zsl.cli.inputs import Inputs, readable_blocks

    _check_output(args)
    inputs = Inputs.find(args.inputs)
    changed = args.among != "all" or args.keep != options.KEEP or args.transductive
    if inputs.given or changed or args.device.startswith("cuda"):
        raise UnsupportedError(
            "An exported model takes images, on the CPU, with the --among and --keep that it was exported "
            "with. For anything else, give the model.pt."
        )
    model = Exported(graph)
    blocks = readable_blocks(model.extract_blocks(inputs.images), inputs.images, args.skip_unreadable)
    _report(model, blocks, "all", args)


def _classify(model: "ZeroShotEstimator", args: argparse.Namespace) -> None:
    from zsl.cli.inputs import Inputs, joined
    from zsl.cli.saved import class_names

    _check_output(args)
    inputs = Inputs.find(args.inputs)
    if inputs.given and args.format:
        raise SettingError(
            f"--format names images by their paths, and {inputs.given[0].file} holds features."
        )
    among = options.among_of(args.among, class_names(model))
    classifier = model.classifier(among)
    blocks: Iterable[Block] = inputs.blocks(model, args.skip_unreadable)
    if args.transductive:
        blocks = list(blocks)
        classifier = classifier.adapted_to(joined(blocks).features)
    _report(classifier, blocks, among, args)


def _check_output(args: argparse.Namespace) -> None:
    if args.format and args.output is None:
        raise SettingError("--format needs --output FILE.json.")
    columns = {".csv": predictions.header_of(args.transductive), ".json": predictions.JSON_KEYS}
    check_output(
        args.output,
        inputs=options.input_paths(args),
        suffixes=(".json",) if args.format else (".csv", ".json", ".html"),
        columns=args.output and columns.get(args.output.suffix.lower()),
        replaceable=is_exchange if args.format else None,
        force=args.force,
    )


def _report(classifier: Any, blocks: Iterable["Block"], among: Any, args: argparse.Namespace) -> None:
    known: Counter[bool | None] = Counter()

    def batches() -> Iterator[list[Prediction]]:
        for block in blocks:
            batch = predictions.predictions_of(classifier, block.names, block.features, args.top, args.keep)
            known.update(each.known for each in batch)
            yield batch

    if args.output is None:
        _print_table(batches(), args.transductive)
        return
    if args.format:
        _write_exchange(batches(), classifier.classes_.tolist(), args)
    elif args.output.suffix.lower() == ".csv":
        predictions.write_table(args.output, batches(), args.transductive)
    elif args.output.suffix.lower() == ".json":
        predictions.write_json(args.output, batches(), {"among": among, "transductive": args.transductive})
    else:
        _write_page(batches(), args)
    unknown = f" None of these classes: {known[False]:,}." if known[False] else ""
    say(f"Wrote {args.output}. Images: {known.total():,}.{unknown}")


def _print_table(batches: Batches, transductive: bool) -> None:
    words = {True: "yes", False: "no", None: "?"}
    blocks = (
        [(image, str(rank), name, f"{p:.3f}", words[known]) for image, rank, name, p, known in rows]
        for rows in map(predictions.rows_of, batches)
    )
    print_blocks(predictions.header_of(transductive), blocks)


def _write_exchange(batches: Batches, classes: list[Any], args: argparse.Namespace) -> None:
    answers = (
        Answer(each.image, None) if each.known is False else Answer(each.image, *each.best[0])
        for batch in batches
        for each in batch
    )
    write_exchange(args.output, args.format, answers, classes)


def _write_page(batches: Batches, args: argparse.Namespace) -> None:
    from zsl.results.page import Review

    with recorded_warnings() as messages:
        review = Review.of(batches, ())
    about = f"Chosen among: {args.among}." + " The probabilities are transductive." * args.transductive
    review.write(args.output, f"Predictions of {args.model}", about, messages)
