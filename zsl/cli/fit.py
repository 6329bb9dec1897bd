"""Fit a model on your own labelled images, or on a table of runs.

examples:
  zsl fit photos/ --output model.pt
  zsl fit photos/ --descriptions species.csv --output model.pt
  zsl fit features.npz --descriptions attributes.csv --model cv --output model.pt
  zsl fit runs.csv --conditions thickness,material --inputs force --outputs depth --output model.pt

A folder a class is all that it needs. A described class with no images becomes a new class of the model.
"""

import argparse
import warnings
from dataclasses import replace
from typing import Any

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import fit as runs_fit
from zsl.errors import ZslError, ZslWarning, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=options.typed_path,
        help="a folder of class folders, a table of paths and labels, or labelled features",
    )
    parser.add_argument(
        "--output", type=options.typed_path, required=True, metavar="FILE", help="the model.pt to write"
    )
    options.add_device(parser)
    parser.add_argument("--seed", type=int, default=0, help="of what is held out (default 0)")
    images = parser.add_argument_group("for images")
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
        help="another pretrained network: of the CLIP or SigLIP kind for vl, and a DINOv2 for the others",
    )
    images.add_argument(
        "--subject", metavar="WORD", help="for vl: what the classes are a type of; by default it finds out"
    )
    options.add_labels(images)
    options.add_skip_unreadable(images)
    runs_fit.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    args.output = options.model_file(args.output)
    options.check_model_output(args.output)
    options.refuse_overwriting(args.output, [args.data, args.labels, args.descriptions])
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
    from zsl.classification.build import check_before_fitting, fit_and_save, summary_of
    from zsl.classification.estimate import NO_ESTIMATE
    from zsl.cli.labelled import sources_of
    from zsl.data.sets.own import load_own

    sources = sources_of(args.data, args)
    reads_names = args.model == "vl" or (args.model is None and "images" in sources)
    data = load_own(descriptions=args.descriptions, texts_optional=reads_names, **sources)
    say(*data.notes)
    model, extractor = _model_for(data, args)
    data = _readable(data, args.skip_unreadable)
    check_before_fitting(data, model, args.output)
    features = data.features if extractor is None else _extracted(data, extractor)
    fitted = fit_and_save(data, features, model, extractor, args.output)
    if subject := getattr(fitted, "subject_", None):
        say(f"Each class is taken for a type of {subject}. If that is wrong, give --subject.")
    say(*str(fitted.estimate() or NO_ESTIMATE).splitlines())
    say(summary_of(fitted, args.output))


def _model_for(data: Any, args: argparse.Namespace) -> tuple[Any, Any]:
    """The unfitted model, and the extractor if the data are images."""
    import zsl
    from zsl.features import DINOv2, SigLIP

    kind = args.model or _default_kind(data)
    if kind == "vl":
        checkpoint, subject = args.backbone or SigLIP.model, args.subject or "auto"
        model = zsl.VisionLanguageClassifier(
            checkpoint, subject=subject, device=args.device, random_state=args.seed
        )
        return model, model.extractor() if data.features is None else None
    if args.subject:
        raise ZslError(f"--subject is for --model vl, and the model is {kind}. Leave it out.")
    if args.descriptions is None:
        raise ZslError(f"--model {kind} learns from descriptions of the classes. Add --descriptions FILE.")
    if kind == "cv":
        model = zsl.ZeroShotClassifierCV(device=args.device, random_state=args.seed)
    else:
        adjust = zsl.SVMDT(zeta=0.5, anchored=True)
        model = zsl.ZeroShotClassifier(adjust=adjust, device=args.device, random_state=args.seed)
    if data.features is not None:
        return model, None
    return model, DINOv2(args.backbone, device=args.device) if args.backbone else DINOv2(device=args.device)


def _default_kind(data: Any) -> str:
    """The vision-language model, unless the descriptions or the features are not of its sort."""
    described = [each for each in data.descriptions.values() if len(each)]
    if described and not isinstance(described[0][0], str):
        say("The classes have attributes, so the model is the self-tuning one (--model cv).")
        return "cv"
    if data.features is None:
        return "vl"
    if len(described) == len(data.descriptions):
        say("The model is the self-tuning one. If the features start with SigLIP's, add --model vl.")
        return "cv"
    message = "The features are taken to start with SigLIP's embedding. For others, describe every class."
    warnings.warn(message, ZslWarning, stacklevel=2)
    return "vl"


def _readable(data: Any, skip_unreadable: bool) -> Any:
    from zsl.cli.inputs import require_readable_headers, unreadable, warn_of_skipped

    if data.images is None:
        return data
    if not skip_unreadable:
        require_readable_headers(data.images)
        return data
    warn_of_skipped(faults := unreadable(data.images))
    kept = [at for at, image in enumerate(data.images) if image not in faults]
    if empty := set(data.classes) - set(data.labels[kept].tolist()):
        raise ZslError(f"No image of {listed(sorted(empty))} can be read. Replace them, or remove the class.")
    return replace(data, images=[data.images[at] for at in kept], labels=data.labels[kept])


def _extracted(data: Any, extractor: Any) -> Any:
    import numpy as np

    from zsl.cli.inputs import image_blocks

    return np.concatenate([block.features for block in image_blocks(extractor, data.images, False)])
