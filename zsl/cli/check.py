"""Report what is wrong with your images and descriptions, before any long step.

examples:
  zsl check data.images=photos/ data.descriptions=species.csv
  zsl check data.features=features.npz data.descriptions=texts/ text_kernel=ds
  zsl check +experiment=flowers_tfidf

It lists the classes and their counts, then: images without a description, names that nearly
match, unreadable or duplicate images, empty, very short or identical texts, and words without
a vector. The exit status is 1 if there is an error, which would stop `zsl train`, and else 0.
"""

import argparse
import inspect
import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

from zsl.errors import DataError, SettingError, ZslWarning, listed

if TYPE_CHECKING:
    from zsl.data.dataset import ImageData


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="+", metavar="KEY=VALUE", help="as for `zsl train`; +experiment=own is the default"
    )


def run(args: argparse.Namespace) -> None:
    from hydra.utils import instantiate

    from zsl.cli.columns import printable
    from zsl.cli.train import resolved_config

    named = any(override.startswith("+experiment=") for override in args.overrides)
    config = resolved_config(args.overrides if named else ["+experiment=own", *args.overrides])
    if "image_features" not in config:
        raise SettingError("`zsl check` is for images and descriptions, and this experiment has none.")

    from zsl.data.checks import Finding
    from zsl.experiments.classification.check import findings

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ZslWarning)
        data, faults = _read(config["data"])
        _print_classes(data)
        found = [Finding("note", note) for note in data.notes] + [Finding("error", fault) for fault in faults]
        found += findings(data, instantiate(config["model"], _convert_="all"), joined=not faults)
    found += [
        Finding("warning", str(each.message)) for each in caught if issubclass(each.category, ZslWarning)
    ]
    found = sorted(
        dict.fromkeys(found), key=lambda finding: ("note", "warning", "error").index(finding.level)
    )
    for level, message in found:
        print(f"{level}: {printable(message)}")
    counts = Counter(finding.level for finding in found)
    if errors := [finding.message for finding in found if finding.level == "error"]:
        raise DataError(f"Training would stop. Errors: {len(errors)}. The first: {errors[0]}")
    print(f"Ready to train. Warnings: {counts['warning']}.")


def _read(section: dict[str, Any]) -> tuple["ImageData", list[str]]:
    from hydra.utils import instantiate

    from zsl.data.sets.own import load_own, read_own

    loader = instantiate(section, _partial_=True, _convert_="all")
    keys = inspect.signature(loader.func).parameters
    if unknown := [key for key in loader.keywords if key not in keys]:
        raise SettingError(f"There is no key data.{unknown[0]}. Choose among {listed(keys, 20)}.")
    # The loader of a user's own data would stop at the first fault.
    return read_own(**loader.keywords) if loader.func is load_own else (loader(), [])


def _print_classes(data: "ImageData") -> None:
    from zsl.cli.columns import print_columns
    from zsl.data.checks import text_of, word_count

    counts = Counter(data.labels.tolist())
    unseen = [name for name in data.descriptions if name not in counts]
    rows = []
    for name in (*data.classes, *unseen):
        description = data.descriptions.get(name, ())
        text = text_of(description)
        size = (
            f"{len(description)} attributes"
            if text is None
            else f"{word_count(text):,} words"
            if text
            else "none"
        )
        rows.append([name, f"{counts[name]:,}" if counts[name] else "none (unseen)", size])
    print_columns(["class", "images", "description"], rows)
    width = "" if data.features is None else f", as features of {data.features.shape[1]:,} columns"
    print(f"\n{len(data.labels):,} images{width}. Seen classes: {len(data.classes)}. Unseen: {len(unseen)}.")
