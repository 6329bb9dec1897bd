"""The options, and the opening of a model, that the commands on a table of runs share."""

import argparse
import csv
import re
from collections.abc import Sequence
from typing import Any

from zsl.cli import options
from zsl.cli.runs import is_regressor
from zsl.data.names import positions_of
from zsl.errors import SettingError, UnsupportedError, listed

LEVEL = 0.9


def table_options(parser: argparse.ArgumentParser) -> options.ParserOrGroup:
    """A group for the options of tables, with the one that every reader of them has."""
    group = parser.add_argument_group("for a table of runs")
    group.add_argument(
        "--decimal",
        type=_decimal_mark,
        default="",
        metavar="point|comma",
        help="the decimal mark, where a table leaves open what 1.500 is",
    )
    return group


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=options.typed_path, help="a model.pt, fitted on a table of runs")
    options.add_device(parser)


def add_output(
    parser: argparse.ArgumentParser, meaning: str = "write a .csv or .xlsx table, or an .html report"
) -> None:
    parser.add_argument("--output", type=options.typed_path, metavar="FILE", help=meaning)
    options.add_force(parser)


def add_level(parser: options.ParserOrGroup) -> None:
    parser.add_argument(
        "--level",
        type=options.share,
        default=LEVEL,
        help="the share of measurements that a band holds (default 0.9)",
    )


def add_new(parser: options.ParserOrGroup) -> None:
    parser.add_argument(
        "--new", action="store_true", help="a name that is near a known one is new, and no slip"
    )


def open_regressor(args: argparse.Namespace) -> Any:
    from zsl.storage import load

    model = load(path := options.model_file(args.model), device=args.device)
    if not is_regressor(model):
        raise UnsupportedError(
            f"{path} holds a {type(model).__name__}. This command takes a regressor from `zsl fit`."
        )
    return model


def ask_about_near_names(model: Any, settings: Any, is_new: bool, described: Sequence[Any] = ()) -> None:
    """Refuse a category that may be a slip for a known one, unless it is described or said to be new."""
    from zsl.data.sets.runs import refuse_near_names

    if not is_new:
        refuse_near_names(model, settings, "--new", described)


def names_in(typed: str) -> list[str]:
    """The names between commas. One that holds a comma goes in double quotes."""
    rows = csv.reader([typed], skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row if cell.strip()]


def name_among(typed: str, names: Sequence[Any], flag: str) -> Any:
    """The one of `names` that was typed, in any case and spacing."""
    if found := positions_of(list(map(str, names)), [typed.strip()]):
        return names[found[0]]
    raise SettingError(f"{flag} takes {listed(names, 20)}, not {typed!r}.")


def pairs_in(typed: Sequence[str], names: Sequence[Any], flag: str, form: str = "VALUE") -> dict[Any, str]:
    """Texts such as `base=KOAc`, by the name. A value may hold `=`, as a SMILES does, or a comma."""

    def split(text: str) -> tuple[Any, str] | None:
        for sign in re.finditer("=", text):
            if found := positions_of(list(map(str, names)), [text[: sign.start()].strip()]):
                return names[found[0]], text[sign.end() :].strip()
        return None

    pairs: dict[Any, str] = {}
    for text in typed:
        starts = [0, *(comma.end() for comma in re.finditer(",", text) if split(text[comma.end() :]))]
        for start, end in zip(starts, [*starts[1:], len(text) + 1], strict=True):
            if not (pair := split(text[start : end - 1])):
                raise SettingError(f"{flag} takes NAME={form} for {listed(names, 20)}, not {text!r}.")
            if pair[0] in pairs:
                raise SettingError(f"{flag} names {str(pair[0])!r} twice.")
            pairs[pair[0]] = pair[1]
    return pairs


def _decimal_mark(typed: str) -> str:
    marks = {"point": ".", "comma": ",", "": ""}
    if typed not in marks:
        raise argparse.ArgumentTypeError(f"give point or comma, not {typed}")
    return marks[typed]
