"""Opening the model that a command is given, and rewriting it."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsl.classification.model import ZeroShotEstimator
from zsl.classification.replacing import additions_lacking
from zsl.cli.networks import place_networks
from zsl.cli.options import input_paths, model_file
from zsl.cli.runs import is_regressor
from zsl.errors import OutputError, UnsupportedError, ZslError, listed
from zsl.files import locked
from zsl.outputs import check_output, is_model
from zsl.storage import load
from zsl.storage.model_file import require_model_file

WAYS_OUT = "Choose another --output, or add --force."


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
        save_changed(model, output, args)


def save_changed(model: Any, output: Path, args: argparse.Namespace) -> None:
    """Over another model only if all that was added to it is in this one, or was before the change."""
    source = model_file(args.model)
    if not args.force and is_model(output) and not output.samefile(source):
        try:
            earlier = load(output)
        except ZslError as error:
            raise OutputError(f"{output} cannot be opened to see what would be lost. {WAYS_OUT}") from error
        if lost := _additions_lacking(earlier, model) & _additions_lacking(earlier, load(source)):
            what = listed(sorted({name for name, _ in lost}))
            raise OutputError(f"{output} is another model, and would lose what it has of {what}. {WAYS_OUT}")
    model.save(output)


def _additions_lacking(earlier: Any, model: Any) -> set[tuple[str, int]]:
    """What commands have added to `earlier` and `model` lacks: its name for a message, and its place."""
    if isinstance(earlier, ZeroShotEstimator) and isinstance(model, ZeroShotEstimator):
        return additions_lacking(earlier, model)
    if not (is_regressor(earlier) and is_regressor(model)):
        return {(type(earlier).__name__, 0)}

    from zsl.data.sets.runs.matching import is_learned

    added = earlier.runs_[earlier.rounds_ > 0].reindex(columns=model.runs_.columns)
    has_all = is_learned(model, added[model.feature_names_in_], y := added[model.output_names_]) | y.isna()
    lacking = ~has_all.all(axis=1) | y.isna().all(axis=1)
    return {(f"run {earlier.run_numbers_[row]}", row) for row in added.index[lacking]}


def class_names(model: ZeroShotEstimator) -> list[Any]:
    """The seen classes, then the new ones."""
    return [*model.classes_.tolist(), *model.new_descriptions_]


def class_counts(model: ZeroShotEstimator) -> str:
    return f"Seen classes: {len(model.classes_)}. New: {len(model.new_descriptions_)}."
