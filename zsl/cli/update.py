"""Teach a saved model more: labelled or unlabelled images for a classifier, and new runs for a regressor.

examples:
  zsl update model.pt corrected/               (labelled images, in any layout)
  zsl update model.pt sorted/                  (what you moved after `zsl sort`)
  zsl update model.pt --unlabelled pile/
  zsl update model.pt --remove mistake.jpg
  zsl update model.pt new_runs.csv

What the model holds already is not counted again, and an image's newest label wins.
"""

import argparse
from typing import TYPE_CHECKING, Any

from zsl.cli import options, runs, slips
from zsl.cli.columns import say
from zsl.cli.runs import update as update_runs
from zsl.data.names import joining_notes, match_names
from zsl.errors import DataError, SettingError, listed
from zsl.files import locked

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.cli.inputs import Inputs
    from zsl.results.folders import Filed, SortedFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = options.typed_path
    options.add_model(parser, rewritten=True)
    parser.add_argument("data", nargs="?", type=path, help="labelled images or features, or a table of runs")
    images = parser.add_argument_group("for images")
    options.add_unlabelled(images)
    images.add_argument(
        "--remove",
        action="extend",
        nargs="+",
        default=[],
        type=path,
        metavar="FILE|DIR",
        help="take back the labels of these images, and forget them",
    )
    images.add_argument(
        "--all",
        action="store_true",
        help="in a folder of `zsl sort`: also learn the images that you left in place",
    )
    options.add_labels(images)
    options.add_skip_unreadable(images)
    update_runs.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if not (args.data or args.unlabelled or args.remove or args.descriptions):
        raise SettingError("Give the labelled images or the table of runs, or else --unlabelled or --remove.")

    from zsl.cli.saved import as_classifier, checked_output, open_model, save_changed

    with locked(output := checked_output(args)):
        model = open_model(args)
        if not runs.is_regressor(model):
            _update_classifier(as_classifier(model, args), output, args)
        elif args.unlabelled or args.remove:
            raise SettingError("--unlabelled and --remove are for images. For runs, see `zsl remove-runs`.")
        else:
            save_changed(update_runs.run(model, args), output, args)
            say(f"Wrote {output}.")


def _update_classifier(model: "ZeroShotEstimator", output: Any, args: argparse.Namespace) -> None:
    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_names, save_changed
    from zsl.results.folders import MANIFEST, SortedFolder

    if args.descriptions:
        raise SettingError(
            "Here --descriptions is for tables of runs. Describe classes with `zsl add-class`."
        )
    earlier, folder, filed = class_names(model), None, []
    if args.remove:
        _remove(model, Inputs.find(args.remove, "train"), args)
    if args.data and (args.data / MANIFEST).exists() and not args.labels:
        filed = _learn_moves(model, folder := SortedFolder.open(args.data), output.name, args)
    elif args.data:
        _learn_data(model, args)
    if args.unlabelled:
        _add_unlabelled(model, Inputs.find(args.unlabelled, "train"), args)
    save_changed(model, output, args)
    if folder and filed:
        folder.mark_learned(filed, output.name)
    if new := [name for name in class_names(model) if name not in earlier]:
        say(f"Added the new class{'es' * (len(new) > 1)} {listed(new)}.")
        slips.warn_of_near_names(new, earlier, output)
    say(*filter(None, [model.estimate()]), f"Wrote {output}.")


def _remove(model: "ZeroShotEstimator", images: "Inputs", args: argparse.Namespace) -> None:
    features, unlabelled = images.features(model, args.skip_unreadable), model.unlabelled_count_
    labelled = model.labelled_rows(features) >= 0
    if labelled.any():
        model.remove_examples(features[labelled])
    model.remove_unlabelled(features)
    if not labelled.any() and model.unlabelled_count_ == unlabelled:
        raise DataError("The model holds none of the images of --remove. `zsl list-labels` shows its labels.")
    say(f"Labels taken back: {labelled.sum():,}.")


def _learn_data(model: "ZeroShotEstimator", args: argparse.Namespace) -> None:
    from zsl.cli.inputs import Inputs
    from zsl.cli.labelled import sources_of
    from zsl.cli.saved import class_names
    from zsl.data.sets.own import read_own

    data = read_own(known=class_names(model), needs_labels=False, **sources_of(args.data, args))[0]
    say(*data.notes)
    if len(data.labels):
        _add_labelled(model, Inputs.labelled(data, args.data), data.labels.tolist(), args)
    if unlabelled := Inputs.unlabelled(data, args.data):
        _add_unlabelled(model, unlabelled, args)


def _learn_moves(
    model: "ZeroShotEstimator", folder: "SortedFolder", learner: str, args: argparse.Namespace
) -> list["Filed"]:
    """Learn the images that the user has filed since the last update, and return all that she has filed."""
    from zsl import NONE_OF_THESE
    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_names
    from zsl.results.folders import DOUBTFUL, UNKNOWN

    filed = [image for image in folder.filed if image.folder != DOUBTFUL]
    taken = [image for image in filed if args.all or not folder.is_guess(image)]
    if left := len(filed) - len(taken):
        say(f"Not learned: {left:,} images that lie where `zsl sort` put them. If they are right, add --all.")
    # The user's come last, so that one that was copied to its right folder gets that label.
    taken = list({image.digest: image for image in sorted(taken, key=folder.is_guess, reverse=True)}.values())
    settled = {image for image in taken if folder.was_learned(image) and folder.learner == learner}
    # Neither a guess, nor a move that another model has learned, is newer than a label of this one.
    if old := [
        each for each in taken if each not in settled and (folder.is_guess(each) or folder.was_learned(each))
    ]:
        block = Inputs([image.path for image in old]).whole(model, args.skip_unreadable)
        held = zip(block.places, model.labels_of(block.features), strict=True)
        settled |= {old[at] for at, label in held if label is not None}
    if settled:
        say(f"Learned before, and not moved since: {len(settled):,}.")
    if fresh := [image for image in taken if image not in settled]:
        lost = set(folder.classes.values()) - set(class_names(model))
        if stale := sorted({image.folder for image in fresh if folder.classes.get(image.folder) in lost}):
            raise DataError(
                f"The model no longer has the class of {listed(stale)} in {folder.root}. Sort again, and "
                "move what is left there to its class's folder. Or bring the class back with `zsl add-class`."
            )
        names = folder.classes | {UNKNOWN: NONE_OF_THESE}
        labels = [names.get(image.folder, image.folder) for image in fresh]
        _add_labelled(model, Inputs([image.path for image in fresh]), labels, args)
    return taken


def _add_labelled(
    model: "ZeroShotEstimator", images: "Inputs", labels: list[Any], args: argparse.Namespace
) -> None:
    from zsl.classification.inputs.disputed import undisputed_rows
    from zsl.cli.saved import class_names

    matched = match_names(dict.fromkeys(labels), class_names(model))
    say(*joining_notes(matched))
    block = images.whole(model, args.skip_unreadable)
    given = [matched.get(labels[at], labels[at]) for at in block.places]
    features, files = block.features, block.names
    if images.images:
        rows = undisputed_rows(features, given, files)
        features, given, files = features[rows], [given[at] for at in rows], [files[at] for at in rows]
    held = model.labels_of(features)
    model.add_examples(features, given, files=files if images.images else None)
    new, same = held.count(None), sum(a == b for a, b in zip(given, held, strict=True))
    say(f"Labelled images: {new:,} new, {len(given) - new - same:,} corrected, {same:,} held already.")
    changes = [
        f"{name} ({was} to {now})"
        for name, was, now in zip(files, held, given, strict=True)
        if was not in (None, now)
    ]
    if changes:
        say(f"Corrected: {listed(changes, 10)}.")


def _add_unlabelled(model: "ZeroShotEstimator", images: "Inputs", args: argparse.Namespace) -> None:
    earlier = model.unlabelled_count_
    model.add_unlabelled(images.features(model, args.skip_unreadable))
    say(f"Unlabelled images: {model.unlabelled_count_:,}, from {earlier:,}.")
