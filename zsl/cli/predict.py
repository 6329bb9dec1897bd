"""Classify images with a saved model.

examples:
  zsl predict run/model.pt bird.jpg
  zsl predict run/model.pt new_photos/ --top 3 --output predictions.csv
  zsl predict run/model.pt features.npz --among new --output predictions.json

Each image gets one row for each of its best classes: image, rank, class and probability.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from zsl.errors import ZslError
from zsl.files import atomic_write, can_write

FORMAT_VERSION = 1
_HEADER = ("image", "rank", "class", "probability")
_BLOCK = 4096


class _Ranking(NamedTuple):
    image: str
    best: list[tuple[Any, float]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model.pt")
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="input", help="an image, a folder, or features (.npz, .npy)"
    )
    parser.add_argument(
        "--among",
        choices=("all", "new", "seen"),
        default="all",
        help="choose among all classes (the default), the ones added by description, or the ones trained on",
    )
    parser.add_argument("--top", type=int, default=1, metavar="K", help="classes for each image (default 1)")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="write a .csv or .json file, and print no table"
    )
    parser.add_argument(
        "--transductive",
        action="store_true",
        help="with --among new: first learn from the images, which must show all new classes about equally",
    )
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")


def run(args: argparse.Namespace) -> None:
    if args.top < 1:
        raise ZslError(f"--top must be 1 or more, not {args.top}.")
    if args.transductive and args.among != "new":
        raise ZslError("--transductive assumes that the images are all of new classes. Add --among new.")
    output = args.output and args.output.expanduser()
    if output and (output.suffix.lower() not in (".csv", ".json") or output.is_dir()):
        raise ZslError(f"--output must name a .csv or .json file, not {output}.")
    if output and not can_write(output):
        raise ZslError(f"{output.parent} is not a folder that can be written. Choose another --output.")

    from zsl.cli.saved import load_classifier, model_file

    model = load_classifier(model_file(args.model), args.device)
    images, feature_files = find_inputs(args.inputs)
    classifier = model.classifier(args.among)
    parts = named_features(model, images, feature_files, args.device)
    if args.transductive:
        if len(parts) > 1:
            raise ZslError("--transductive learns from one set: give either images or one features file.")
        classifier = classifier.adapted_to(parts[0][1])
    rankings = [each for names, features in parts for each in _rank(classifier, names, features, args.top)]
    try:
        _report(rankings, args)
    except OSError as error:
        raise ZslError(f"Could not write {output or 'the table'} ({error.strerror}).") from error


def find_inputs(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    from zsl.data.formats.feature_files import FEATURE_SUFFIXES
    from zsl.data.formats.images import images_under, require_images

    images: list[Path] = []
    feature_files: list[Path] = []
    for path in map(Path.expanduser, paths):
        if path.is_dir():
            if not (found := images_under(path)):
                raise ZslError(f"The folder {path} holds no images. Give images, or name a features file.")
            images += found
        elif not path.exists():
            raise ZslError(f"There is no file or folder at {path}: check the path.")
        else:
            (feature_files if path.suffix.lower() in FEATURE_SUFFIXES else images).append(path)
    require_images(images)
    return list(dict.fromkeys(images)), feature_files


def named_features(
    model: Any,
    images: list[Path],
    files: list[Path],
    device: str,
) -> list[tuple[list[str], Any]]:
    """The rows' names and features, for the images and then for each file."""
    from dataclasses import replace

    from zsl.data.formats.feature_files import read_features
    from zsl.features.images.backbone import Backbone

    parts = []
    for file in files:
        content = read_features(file)
        count, width = content.features.shape
        if width != model.n_features_in_:
            raise ZslError(
                f"{file} has {width} columns, and the model was trained on {model.n_features_in_}. "
                "Extract them as for training."
            )
        parts.append((content.files or [f"{file}[{row}]" for row in range(count)], content.features))
    if not images:
        return parts
    if (extractor := model.image_features) is None:
        raise ZslError(
            "This model was trained on features, so it cannot read images. Give it an .npz or .npy."
        )
    if isinstance(extractor, Backbone):
        extractor = replace(extractor, device=device)
    return [(list(map(str, images)), extractor.extract(images)), *parts]


def _rank(classifier: Any, names: list[str], features: Any, top: int) -> Iterator[_Ranking]:
    classes = classifier.classes_.tolist()
    for start in range(0, len(names), _BLOCK):
        probabilities = classifier.predict_proba(features[start : start + _BLOCK])
        best = (-probabilities).argsort(axis=1, kind="stable")[:, :top]
        for name, row, columns in zip(names[start : start + _BLOCK], probabilities, best, strict=True):
            yield _Ranking(name, [(classes[at], round(float(row[at]), 6)) for at in columns])


def _report(rankings: list[_Ranking], args: argparse.Namespace) -> None:
    from zsl.cli.columns import print_columns, printable
    from zsl.data.formats.tables import write_csv

    output = args.output and args.output.expanduser()
    header = (*_HEADER[:-1], "transductive probability") if args.transductive else _HEADER
    rows = (
        (image, rank, str(name), probability)
        for image, best in rankings
        for rank, (name, probability) in enumerate(best, start=1)
    )
    if output is None:
        print_columns(header, [(image, str(rank), name, f"{p:.3f}") for image, rank, name, p in rows])
        return
    if output.suffix.lower() == ".csv":
        write_csv(output, header, rows)
    else:
        predictions = [
            {"image": image, "classes": [{"class": name, "probability": p} for name, p in best]}
            for image, best in rankings
        ]
        content = {
            "format_version": FORMAT_VERSION,
            "among": args.among,
            "transductive": args.transductive,
            "predictions": predictions,
        }
        with atomic_write(output) as partial:
            partial.write_text(
                json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8", "backslashreplace"
            )
    print(printable(f"Wrote {output}. Images: {len(rankings):,}."))
