"""Export a saved classifier as one ONNX graph, which runs with onnxruntime alone.

examples:
  zsl export model.pt --output bundle/
  zsl export model.pt --small --batch --among "jay,crow" --output bundle/

The folder gets model.onnx and classes.json. The graph takes `image`, uint8 RGB of shape (height, width, 3),
and gives `probabilities`, in the order of classes.json, and `known`.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path

from rich import filesize

from zsl.cli import options
from zsl.cli.columns import say
from zsl.errors import MissingDependencyError, OutputError, SettingError
from zsl.outputs import check_output
from zsl.results.predictions import warn_of_open_known


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--output", type=options.typed_path, required=True, metavar="DIR", help="the folder to write into"
    )
    options.add_force(parser)
    options.add_among(parser)
    for flag, meaning in {
        "--batch": "the graph takes `images` of one size, (n, height, width, 3), and gives n rows",
        "--small": "store the networks' weights in 8 bits, for under a third of the size",
        "--from-features": "leave the networks out: the graph takes `features`, (n, d)",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)


def run(args: argparse.Namespace) -> None:
    if args.output.is_file() or args.output.suffix.lower() == ".onnx":
        raise OutputError(f"--output must name a folder, for model.onnx and classes.json, not {args.output}.")
    graph = args.output / "model.onnx"
    files = [graph, args.output / "classes.json", args.output / "model.onnx.data"]
    for file in files:
        check_output(file, inputs=[args.model], replaceable=lambda _: _is_ours(graph), force=args.force)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise MissingDependencyError("Export", "export")

    from zsl.classification.export.bundle import write_bundle
    from zsl.cli.saved import class_names, open_classifier
    from zsl.features.images.concatenated import block_widths

    args.device = "cpu"  # the graph is the same on any
    model = open_classifier(args)
    chosen = model.classifier(options.among_of(args.among, class_names(model)))
    extractor = None if args.from_features else model.image_features
    if args.small and extractor is None:
        raise SettingError("--small shrinks the networks, and this graph has none. Leave it out.")
    if not chosen.can_tell_unknown:
        warn_of_open_known()
    # A model of names alone takes any width.
    width = chosen.width or sum(block_widths(model.image_features) or ())
    write_bundle(args.output, chosen, extractor, width, args.keep, batch=args.batch, small=args.small)
    pixels = "`images`, uint8 (n, height, width, 3)" if args.batch else "`image`, uint8 RGB"
    takes = f"`features`, float32 (n, {width})" if extractor is None else pixels
    size = filesize.decimal(sum(file.stat().st_size for file in files if file.exists()))
    say(f"Wrote {graph} ({size}) and classes.json, of {len(chosen.classes_)} classes. It takes {takes}.")


def _is_ours(graph: Path) -> bool:
    """An ONNX file ends with its metadata."""
    if not graph.is_file():
        return False
    with graph.open("rb") as file:
        file.seek(max(graph.stat().st_size - 4096, 0))
        return b"zsl_version" in file.read()
