"""Fit a model on your own photographs, labelled or not, or on a table of runs.

examples:
  zsl fit pile/ --classes "jay,crow" --output model.pt
  zsl fit photos/ --output model.pt
  zsl fit photos/ --unlabelled pile/ --descriptions species.csv --output model.pt
  zsl fit features.npz --descriptions attributes.csv --model cv --output model.pt
  zsl fit runs.csv --conditions thickness,material --inputs force --outputs depth --output model.pt

It learns from all that it is given: names, descriptions, labelled images and unlabelled ones.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import fit as runs_fit
from zsl.errors import UnreadableFileError, ZslError, listed
from zsl.files import locked

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.data.dataset import ImageData


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=options.typed_path,
        help="photographs, loose or in class folders; a table of paths and labels; features; or runs",
    )
    parser.add_argument(
        "--output", type=options.typed_path, required=True, metavar="FILE", help="the model.pt to write"
    )
    options.add_force(parser)
    options.add_device(parser)
    parser.add_argument("--seed", type=int, default=0, help="of what is held out (default 0)")
    images = parser.add_argument_group("for images")
    options.add_classes(images)
    options.add_unlabelled(images)
    images.add_argument(
        "--descriptions", type=options.typed_path, metavar="FILE|DIR", help="texts or attributes of classes"
    )
    images.add_argument(
        "--model",
        choices=("vl", "cv", "classifier"),
        help="vl, the default, reads names and texts. cv, the self-tuning model, needs descriptions, and is "
        "the default for attributes and for described features. classifier is the paper's method",
    )
    images.add_argument(
        "--backbone",
        metavar="NAME|DIR",
        help="the pretrained network: fast, accurate, or any that transformers, timm or open_clip loads",
    )
    images.add_argument(
        "--subject", metavar="WORD", help="for vl: what the classes are a type of; by default it finds out"
    )
    options.add_labels(images)
    options.add_skip_unreadable(images)
    runs_fit.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    args.output = options.model_file(args.output)
    if runs_fit.is_wanted(args):
        runs_fit.run(args)
        return
    try:
        _fit_classifier(args)
    except ZslError as error:
        if not _may_be_runs(args):
            raise
        raise ZslError(
            f"{error} If {args.data} is a table of runs, name its columns with --conditions, --inputs and "
            "--outputs instead."
        ) from error


def _may_be_runs(args: argparse.Namespace) -> bool:
    """A table of numbers, with no flag that says it is about images."""
    from zsl.data.formats.array_files import ARRAY_SUFFIXES
    from zsl.data.layouts.feature_files import holds_features

    for_images = args.descriptions or args.labels or args.model or args.data.suffix.lower() in ARRAY_SUFFIXES
    return not for_images and holds_features(args.data)


def _fit_classifier(args: argparse.Namespace) -> None:
    from zsl.classification.build import build_model, check_model, choose_model, summary_of
    from zsl.classification.estimate import NO_ESTIMATE
    from zsl.classification.replacing import check_model_output
    from zsl.cli.inputs import Inputs

    classes = options.classes_of(args.classes)
    data, pile = _read(args, classes), Inputs.find(args.unlabelled, "train")
    descriptions = dict.fromkeys([*classes, *data.classes], ()) | data.descriptions
    check_model_output(args.output, descriptions, inputs=options.input_paths(args), force=args.force)
    model, notes = choose_model(
        data,
        args.model,
        backbone=args.backbone,
        subject=args.subject,
        prompt=args.prompt,
        device=args.device,
        seed=args.seed,
    )
    say(*notes)
    check_model(model, data)
    data, features = _with_features(data, model, args.skip_unreadable)
    own = Inputs.unlabelled(data, args.data)
    pile = Inputs([*own.images, *pile.images], [*own.given, *pile.given])
    unlabelled = pile.features(model, args.skip_unreadable) if pile else None
    fitted = build_model(model, data, features=features, classes=classes, unlabelled=unlabelled)
    with locked(args.output):
        # The earlier model may have been given labels meanwhile.
        check_model_output(args.output, descriptions, force=args.force)
        fitted.save(args.output)
    if subject := getattr(fitted, "subject_", None):
        say(f"Each class is taken for a type of {subject}. If that is wrong, give --subject.")
    say(fitted.estimate() or NO_ESTIMATE, summary_of(fitted, args.output))


def _read(args: argparse.Namespace, classes: list[str]) -> "ImageData":
    from zsl.cli.labelled import sources_of
    from zsl.data.sets.own import load_own

    sources = sources_of(args.data, args)
    reads_names = args.model == "vl" or (args.model is None and ("images" in sources or bool(classes)))
    data = load_own(
        descriptions=args.descriptions,
        texts_optional=reads_names,
        known=classes,
        needs_labels=not classes,
        only_known=len(classes) > 1,  # one name cannot be all the classes, so it joins the folders'
        **sources,
    )
    say(*data.notes)
    return data


def _with_features(
    data: "ImageData", model: "ZeroShotEstimator", skip_unreadable: bool
) -> tuple["ImageData", Any]:
    """The data less any images that were skipped, and the features of the rest."""
    from zsl.cli.inputs import Inputs

    if not data.images or data.features is not None:
        return data, data.features
    block = Inputs.labelled(data, Path(data.name)).whole(model, skip_unreadable)
    labels = data.labels[list(block.places)]
    if empty := sorted(set(data.classes) - set(labels.tolist())):
        raise UnreadableFileError(
            f"No image of {listed(empty)} can be read. Replace them, or remove the class."
        )
    return replace(data, images=[data.images[at] for at in block.places], labels=labels), block.features
