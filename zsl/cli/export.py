"""Export a saved classifier as one ONNX graph, which runs with onnxruntime alone.

examples:
  zsl export model.pt --output bundle/
  zsl export model.pt --among "jay,crow" --output bundle/

The folder gets model.onnx and classes.json. The graph takes `image`, uint8 RGB of shape (height, width, 3),
and gives `probabilities`, in the order of classes.json, and `known`.
"""

import argparse
from importlib.util import find_spec

from rich import filesize

from zsl.cli import options
from zsl.cli.columns import say
from zsl.errors import ZslError
from zsl.files import naming_write_faults
from zsl.results.predictions import warn_of_open_known


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--output", type=options.typed_path, required=True, metavar="DIR", help="the folder to write into"
    )
    options.add_among(parser)
    parser.add_argument(
        "--from-features", action="store_true", help="leave the networks out: the graph takes `features`"
    )


def run(args: argparse.Namespace) -> None:
    if args.output.is_file() or args.output.suffix.lower() == ".onnx":
        raise ZslError(f"--output must name a folder, for model.onnx and classes.json, not {args.output}.")
    options.require_writable(args.output / "model.onnx")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise ZslError("Export needs onnx and onnxscript. Install them: pip install 'zsl-kit[export]'.")

    from zsl.classification.export.bundle import write_bundle
    from zsl.cli.saved import class_names, open_classifier
    from zsl.features.images.concatenated import block_widths

    args.device = "cpu"  # the graph is the same on any
    model = open_classifier(args)
    chosen = model.classifier(options.among_of(args.among, class_names(model)))
    extractor = None if args.from_features else model.image_features
    if not chosen.can_tell_unknown:
        warn_of_open_known()
    # A vision-language model that was never fitted takes any width.
    width = chosen.width or sum(block_widths(model.image_features) or ())
    with naming_write_faults(args.output):
        write_bundle(args.output, chosen, extractor, width, args.keep)
    graph = args.output / "model.onnx"
    takes = f"`features`, float32 (n, {width})" if extractor is None else "`image`, uint8 RGB"
    size = filesize.decimal(graph.stat().st_size)
    say(f"Wrote {graph} ({size}) and classes.json, of {len(chosen.classes_)} classes. It takes {takes}.")
