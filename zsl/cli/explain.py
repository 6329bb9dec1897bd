"""Show the words, seen classes and training images that weigh most for a class known from its description.

examples:
  zsl explain model.pt "blue jay"
  zsl explain model.pt "blue jay" bird.jpg --picture why.png

With images, it explains the class's score on them. Without, on the training images that it scores high.
"""

import argparse
from typing import Any

from zsl.cli import options, runs
from zsl.cli.columns import say
from zsl.cli.runs import explain as runs_explain
from zsl.errors import SettingError
from zsl.files import atomic_write
from zsl.outputs import MARK, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = options.typed_path
    options.add_model(parser)
    parser.add_argument("name", nargs="?", help="one of its new classes, or an output of a regressor")
    parser.add_argument(
        "inputs", nargs="*", type=path, metavar="input", help="an image, a folder, or features"
    )
    parser.add_argument("--top", type=int, default=5, metavar="K", help="items of each kind (default 5)")
    parser.add_argument("--picture", type=path, metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    parser.add_argument("--images", type=path, metavar="DIR", help="where the training images are now")
    parser.add_argument(
        "--output", type=path, metavar="FILE", help="for a regressor: write .html, .csv or .xlsx"
    )
    options.add_force(parser)
    options.add_skip_unreadable(parser)
    runs_explain.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import as_classifier, open_model

    model = open_model(args)
    if runs.is_regressor(model):
        runs_explain.run(model, args)
    else:
        _explain(as_classifier(model, args), args)


def _explain(model: Any, args: argparse.Namespace) -> None:
    if args.name is None:
        raise SettingError("Name the class to explain.")
    if args.output:
        raise SettingError("--output is for a regressor's report. Draw a class's explanation with --picture.")
    inputs, suffixes = options.input_paths(args), (".png", ".svg", ".pdf")
    check_output(args.picture, inputs=inputs, suffixes=suffixes, force=args.force, flag="--picture")

    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_names

    [name] = options.spelt_as([args.name], class_names(model))
    features = Inputs.find(args.inputs).features(model, args.skip_unreadable) if args.inputs else None
    explanation = model.explain(name, features, args.top, images=args.images)
    say(explanation)
    if args.picture:
        with atomic_write(args.picture) as partial:
            explanation.figure().savefig(partial, metadata={"Title": MARK})
