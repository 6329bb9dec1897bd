"""The flags that several commands share. Nothing here imports torch, so that help is quick."""

import argparse
import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from zsl.data.names import match_names, one_spelling, tidy
from zsl.errors import SettingError, UnreadableFileError
from zsl.results.exchange import FORMATS

GROUPS = "all", "new", "seen"
KEEP = 0.95
ParserOrGroup: TypeAlias = argparse._ActionsContainer


def typed_path(text: str) -> Path:
    """The path as typed. Only `~` is read, since a shell leaves it alone within quotes."""
    return Path(os.path.expanduser(text))  # noqa: PTH111  (Path's own raises for a name such as `~draft`)


def add_model(parser: argparse.ArgumentParser, rewritten: bool = False) -> None:
    use = ", which is rewritten unless --output is given" if rewritten else ""
    parser.add_argument("model", type=typed_path, help=f"a model.pt{use}")
    if rewritten:
        parser.add_argument("--output", type=typed_path, metavar="FILE", help="write the new model here")
        add_force(parser)
    parser.add_argument(
        "--backbone",
        action="append",
        default=[],
        type=typed_path,
        metavar="DIR",
        help="where a pretrained network of the model is now, if it has moved; may be repeated",
    )
    add_device(parser)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")


def add_force(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace an existing file that this command did not write"
    )


def add_classes(parser: ParserOrGroup) -> None:
    """The flags that make a model of names. `classes_of` reads the first."""
    parser.add_argument(
        "--classes", metavar="NAMES|FILE", help="all the classes, as 'jay,crow', or a file with a name a line"
    )
    parser.add_argument(
        "--prompt", metavar="TEXT", help="what the photographs are, such as 'a satellite photo of {}'"
    )


def add_unlabelled(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--unlabelled",
        action="extend",
        nargs="+",
        default=[],
        type=typed_path,
        metavar="FILE|DIR",
        help="images with no label, from which the model learns how its classes look",
    )


def add_format(parser: ParserOrGroup) -> None:
    parser.add_argument("--format", choices=FORMATS, help="write the .json for that tool to import")


def add_among(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--among",
        default="all",
        metavar="CLASSES",
        help="the classes to choose from: all (the default), new, seen, or names such as 'jay,crow'. "
        """A name that holds a comma goes in double quotes: '"jay, blue",crow'""",
    )
    parser.add_argument(
        "--keep",
        type=share,
        default=KEEP,
        metavar="SHARE",
        help="the share of the classes' own images that should count as known (default 0.95)",
    )


def add_skip_unreadable(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--skip-unreadable", action="store_true", help="name the images that cannot be read, and go on"
    )


def add_labels(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--labels", type=typed_path, metavar="FILE", help="for images or features that lack their own"
    )
    add_class_column(parser)


def add_class_column(parser: ParserOrGroup) -> None:
    parser.add_argument("--class-column", metavar="NAME", help="the column of a table that names the class")
    parser.add_argument(
        "--class-names",
        type=typed_path,
        metavar="FILE",
        help="a list that names class numbers, or the rows of a bare matrix",
    )


def among_of(typed: str, classes: Sequence[Any]) -> Any:
    """One of `GROUPS`, or a list of names, spelt as in `classes` where they are among those."""
    if typed in GROUPS:
        return typed
    if whole := match_names([typed], classes):
        return list(whole.values())
    if typed.strip().lower() in GROUPS:
        return typed.strip().lower()
    if not (names := _names_in(typed)):
        raise SettingError("--among is empty. Give all, new, seen, or names such as 'jay,crow'.")
    return spelt_as(names, classes)


def classes_of(typed: str | None) -> list[str]:
    """The names that `--classes` gives, each once."""
    from zsl.data.layouts.class_lists import read_name_list

    if typed is None:
        return []
    path = typed_path(typed)
    if os.path.isfile(path):  # noqa: PTH113  (Path's own raises for a long list of names)
        names = read_name_list(path).names
    elif len(names := _names_in(typed)) == 1 and path.suffix.lower() in (".txt", ".csv", ".json", ".xlsx"):
        raise UnreadableFileError(f"There is no file at {path}: check --classes.")
    if not names:
        raise SettingError("--classes is empty. Give names such as 'jay,crow', or a file of them.")
    return list(dict.fromkeys(one_spelling(names, "--classes").values()))


def _names_in(typed: str) -> list[str]:
    rows = csv.reader(typed.splitlines(), skipinitialspace=True)
    return [tidy(cell) for row in rows for cell in row if tidy(cell)]


def spelt_as(names: Sequence[str], classes: Sequence[Any]) -> list[Any]:
    """Each name once. One that is no class stays as it is, for the model to refuse with the nearest."""
    matched = match_names(names, classes)
    return list(dict.fromkeys(matched.get(name, name) for name in names))


def input_paths(args: argparse.Namespace) -> list[Path]:
    """Every path that the command was given, but for those that it writes."""
    values = (value for name, value in vars(args).items() if name not in ("output", "picture"))
    given = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in given if isinstance(each, Path)]


def model_file(path: Path) -> Path:
    """A run's folder stands for the model in it."""
    return path / "model.pt" if path.is_dir() else path


def share(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number between 0 and 1, such as 0.95, not {text}")
