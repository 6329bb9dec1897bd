"""List what a saved model holds: its classes, with their images, examples and descriptions.

examples:
  zsl list-classes model.pt
"""

import argparse
from typing import Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.data.names import tidy

LONGEST_TEXT = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import class_counts, class_names, open_classifier

    model = open_classifier(args)
    descriptions = model.descriptions_ | model.new_descriptions_
    rows = [
        (
            str(name),
            "new" if name in model.new_descriptions_ else "seen",
            f"{model.image_counts_.get(name, 0):,}",
            f"{model.example_counts_.get(name, 0):,}",
            _start_of(descriptions.get(name, ())),
        )
        for name in class_names(model)
    ]
    reads = "features" if model.image_features is None else "images"
    say(f"A {type(model).__name__} that reads {reads}. {class_counts(model)}")
    print_columns(("class", "kind", "labelled", "examples", "description"), rows)


def _start_of(description: Any) -> str:
    if not isinstance(description, tuple):
        return f"{len(description)} attributes"
    text = tidy(" ".join(description))
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"
