"""Copy or link photographs into a folder a class, with the doubtful and the unknown apart.

examples:
  zsl sort model.pt pile/ --output sorted/
  zsl sort model.pt pile/ --output sorted/ --link --dry-run

The originals stay as they are. Move a wrongly sorted image to its right folder, and
`zsl update model.pt sorted/` learns it. Sorting again into the same folder leaves what you moved.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.errors import DataError, OutputError
from zsl.files import can_write, naming_write_faults
from zsl.results.predictions import SURE, predictions_of

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.results.folders import SortedFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = options.typed_path
    options.add_model(parser)
    parser.add_argument("inputs", nargs="+", type=path, metavar="input", help="an image or a folder")
    parser.add_argument("--output", type=path, required=True, metavar="DIR", help="the folder to sort into")
    parser.add_argument("--link", action="store_true", help="make symbolic links, and no copies")
    parser.add_argument(
        "--dry-run", action="store_true", help="say where each image would go, and write nothing"
    )
    parser.add_argument(
        "--sure",
        type=options.share,
        default=SURE,
        metavar="PROBABILITY",
        help="an image with a lower probability is doubtful (default %(default)s)",
    )
    options.add_among(parser)
    options.add_skip_unreadable(parser)
    parser.add_argument("--force", action="store_true", help="sort into a folder that holds other files")


def run(args: argparse.Namespace) -> None:
    from zsl.results.folders import SortedFolder

    _check_folder(args)
    folder = SortedFolder.open(args.output)
    steps = folder.plan(_folders(folder, args))
    if args.dry_run:
        print_columns(("image", "goes to"), [(str(step.source), str(step.destination)) for step in steps])
        say("")
    else:
        with naming_write_faults(args.output):
            folder.carry_out(steps, args.link)
    counts = Counter(step.destination.relative_to(args.output).parts[0] for step in steps)
    print_columns(("folder", "images"), [(name, f"{counts[name]:,}") for name in sorted(counts)])
    if moved := sum(step.is_users for step in steps):
        say(f"Left where you put them: {moved:,}.")
    say("Nothing was written." if args.dry_run else f"Sorted {len(steps):,} images into {args.output}.")


def _check_folder(args: argparse.Namespace) -> None:
    from zsl.results.folders import MANIFEST

    output = args.output
    if not can_write(output / MANIFEST):
        raise OutputError(f"{output} is not a folder that can be written. Choose another --output.")
    for path in args.inputs:
        if (path if path.is_dir() else path.parent).resolve().is_relative_to(output.resolve()):
            raise OutputError(f"{path} is an input, and lies within {output}. Choose another --output.")
    if any(output.glob("[!.]*")) and not ((output / MANIFEST).exists() or args.force):
        raise OutputError(
            f"{output} holds files of yours, which would be mixed with the model's guesses. "
            "Choose another --output, or add --force."
        )


def _folders(folder: "SortedFolder", args: argparse.Namespace) -> Iterator[tuple[Path, str]]:
    """Each image, with the folder that it belongs in. A label counts before the model's answer."""
    from zsl import NONE_OF_THESE
    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_names, open_classifier
    from zsl.results.folders import DOUBTFUL, UNKNOWN

    inputs, output = Inputs.find(args.inputs), args.output.resolve()
    if inputs.given:
        raise DataError(f"{inputs.given[0].file} holds features. Give the photographs to sort.")
    originals = [image for image in inputs.images if not image.parent.resolve().is_relative_to(output)]
    model = open_classifier(args)
    classifier = model.classifier(options.among_of(args.among, class_names(model)))

    def folder_of(label: Any, name: Any, probability: float, known: bool | None) -> str:
        if label is not None:
            return UNKNOWN if label == NONE_OF_THESE else folder.folder_of(label)
        if known is False:
            return UNKNOWN
        return DOUBTFUL if probability < args.sure else folder.folder_of(name)

    for block in Inputs(originals).blocks(model, args.skip_unreadable):
        predictions = predictions_of(classifier, block.names, block.features, keep=args.keep)
        for each, label in zip(predictions, model.labels_of(block.features), strict=True):
            yield Path(each.image), folder_of(label, *each.best[0], each.known)
