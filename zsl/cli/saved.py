"""Opening the model that a command is given, and rewriting it."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsl.classification.model import ZeroShotEstimator
from zsl.cli.networks import place_networks
from zsl.cli.options import input_paths, model_file
from zsl.errors import UnsupportedError
from zsl.files import locked
from zsl.outputs import check_output, is_model
from zsl.storage import load
from zsl.storage.model_file import require_model_file


def open_model(args: argparse.Namespace) -> Any:
    """A saved model of any kind, as the flags of `options.add_model` say."""
    model = load(model_file(args.model), device=args.device)
    if isinstance(model, ZeroShotEstimator):
        place_networks(model, args.backbone, args.device)
    return model


def open_classifier(args: argparse.Namespace) -> ZeroShotEstimator:
    return as_classifier(open_model(args), args)


def as_classifier(model: Any, args: argparse.Namespace) -> ZeroShotEstimator:
    if not isinstance(model, ZeroShotEstimator):
        raise UnsupportedError(
            f"{model_file(args.model)} holds a {type(model).__name__}. This command takes a classifier's "
            "model.pt. Open any other in Python, with zsl.load."
        )
    return model


def checked_output(args: argparse.Namespace) -> Path:
    """Where a command that changes a model writes it: to `--output`, or else over the model."""
    require_model_file(source := model_file(args.model))
    output = model_file(args.output or args.model)
    if output.exists() and output.samefile(source):
        check_output(output, force=True)  # opening it will show whether it is a model
    else:
        check_output(output, inputs=input_paths(args), replaceable=is_model, force=args.force)
    return output


@contextmanager
def rewritten(args: argparse.Namespace) -> Iterator[ZeroShotEstimator]:
    """The classifier, which is saved if the block succeeds. Other commands on that file wait their turn."""
    with locked(output := checked_output(args)):
        model = open_classifier(args)
        yield model
        model.save(output)


def class_names(model: ZeroShotEstimator) -> list[Any]:
    """The seen classes, then the new ones."""
    return [*model.classes_.tolist(), *model.new_descriptions_]


def class_counts(model: ZeroShotEstimator) -> str:
    return f"Seen classes: {len(model.classes_)}. New: {len(model.new_descriptions_)}."
