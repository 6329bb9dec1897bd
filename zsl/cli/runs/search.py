"""The options that say what to search for and where, and their values as the regressor takes them."""

import argparse
import re
from pathlib import Path
from typing import Any

from zsl.cli import options
from zsl.cli.runs import shared
from zsl.errors import DataError, SettingError

_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def add_fixed(parser: options.ParserOrGroup, meaning: str = "conditions and inputs that are given") -> None:
    parser.add_argument("--fixed", **_MANY, metavar="NAME=VALUE", help=meaning)
    shared.add_new(parser)


def add_directions(parser: options.ParserOrGroup) -> None:
    for flag, way in ("--maximise", "high"), ("--minimise", "low"):
        parser.add_argument(
            flag,
            flag.replace("ise", "ize"),
            type=shared.names_in,
            action="extend",
            default=[],
            metavar="OUTPUT",
            help=f"an output that should be {way}",
        )


def add_target(parser: options.ParserOrGroup, required: bool = False) -> None:
    parser.add_argument(
        "--target", **_MANY, required=required, metavar="[OUTPUT=]VALUE", help="what to reach"
    )


def add_limits(parser: options.ParserOrGroup) -> None:
    parser.add_argument(
        "--subject-to",
        action="append",
        default=[],
        metavar="LIMIT",
        help="a limit on an output or a setting, in quotes, such as 'cost<=0.05'; may be repeated",
    )


def add_arguments(parser: options.ParserOrGroup) -> None:
    add_directions(parser)
    add_target(parser)
    add_limits(parser)
    add_fixed(parser)
    parser.add_argument(
        "--range", **_MANY, metavar="NAME=LOW:HIGH", help="where to search (default: as measured)"
    )
    parser.add_argument("--step", **_MANY, metavar="NAME=SIZE", help="the smallest change that you can set")
    parser.add_argument("--values", **_MANY, metavar="NAME=A,B", help="the only values that you can set")


def search_of(model: Any, args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of the regressor's `suggest` and `best`."""
    columns, goals = list(model.feature_names_in_), directions_of(model, args)
    measured = {each.name: (each.low, each.high) for each in model.columns_.all if each.categories is None}
    ranges = {}
    for name, text in shared.pairs_in(args.range, list(measured), "--range", "LOW:HIGH").items():
        ends = zip(ends_of(text, "--range"), measured[name], strict=True)
        ranges[name] = tuple(value_of(model, name, end, "--range") if end else own for end, own in ends)
    steps = shared.pairs_in(args.step, list(measured), "--step", "SIZE")
    levels = {
        name: [value_of(model, name, each, "--values") for each in shared.names_in(text)]
        for name, text in shared.pairs_in(args.values, columns, "--values", "A,B").items()
    }
    shared.ask_about_near_names(model, levels, args.new)
    search = {
        "maximise": [name for name, way in goals.items() if way == "highest"],
        "minimise": [name for name, way in goals.items() if way == "lowest"],
        "target": targets_of(model, args),
        "subject_to": limits_of(model, args),
        "fixed": fixed_of(model, args),
        "ranges": ranges,
        "steps": {name: number_of(text, "--step")[0] for name, text in steps.items()},
        "levels": levels,
    }
    return {key: value or None for key, value in search.items()}


def aim_of(model: Any, args: argparse.Namespace) -> str:
    """The goals and limits in words, to end a heading."""
    aims = [f"the {way} {name}" for name, way in directions_of(model, args).items()]
    aims += [f"{name} = {value:g}" for name, value in targets_of(model, args).items()]
    limits = f", subject to {' and '.join(args.subject_to)}" if args.subject_to else ""
    return (f" for {' and '.join(aims)}" if aims else "") + limits


def directions_of(model: Any, args: argparse.Namespace) -> dict[Any, str]:
    """`highest` or `lowest` for each output that is to be maximised or minimised."""
    outputs = list(model.output_names_)
    highest = [shared.name_among(name, outputs, "--maximise") for name in args.maximise]
    lowest = [shared.name_among(name, outputs, "--minimise") for name in args.minimise]
    if both := set(highest) & set(lowest):
        raise SettingError(f"{both.pop()!r} cannot be both maximised and minimised.")
    return dict.fromkeys(highest, "highest") | dict.fromkeys(lowest, "lowest")


def targets_of(model: Any, args: argparse.Namespace) -> dict[Any, float]:
    outputs = list(model.output_names_)
    typed = [each if "=" in each or len(outputs) > 1 else f"{outputs[0]}={each}" for each in args.target]
    pairs = shared.pairs_in(typed, outputs, "--target")
    return {name: value_of(model, name, text, "--target") for name, text in pairs.items()}


def limits_of(model: Any, args: argparse.Namespace) -> list[str]:
    return [_without_units(limit, model) for limit in args.subject_to]


def fixed_of(model: Any, args: argparse.Namespace) -> dict[Any, Any]:
    pairs = shared.pairs_in(args.fixed, list(model.feature_names_in_), "--fixed")
    fixed = {name: value_of(model, name, text, "--fixed") for name, text in pairs.items()}
    shared.ask_about_near_names(model, {name: [value] for name, value in fixed.items()}, args.new)
    return fixed


def value_of(model: Any, name: Any, text: str, flag: str) -> Any:
    """A typed value of one of the model's columns or outputs, read as a cell of a table would be."""
    from zsl.data.formats.tables import table_of
    from zsl.data.sets.runs.cells import read_categories
    from zsl.data.sets.runs.settings import in_models_unit, known_names

    if not text:
        raise SettingError(f"{flag} gives {str(name)!r} no value.")
    if name in model.categories_:
        return read_categories(table_of(Path(flag), {"value": [text]}), "value", known_names(model, name))[0]
    return in_models_unit(*number_of(text, flag), model, name, flag)


def number_of(text: str, flag: str) -> tuple[Any, str]:
    """A typed number or date, and its unit."""
    from zsl.data.formats.tables import table_of
    from zsl.data.sets.runs.cells import read_numbers

    try:
        numbers, unit = read_numbers(table_of(Path(flag), {"value": [text]}), "value")
    except DataError as error:
        raise SettingError(f"{flag} needs a plain number, such as 1250.5, not {text!r}.") from error
    return float(numbers[0]), unit


def ends_of(text: str, flag: str) -> list[str]:
    """The two ends of `LOW:HIGH`, of which one may be empty."""
    if len(ends := [end.strip() for end in text.split(":")]) != 2 or not any(ends):
        raise SettingError(f"{flag} takes NAME=LOW:HIGH, such as yield=0:100 or cost=0:, not {text!r}.")
    return ends


def _without_units(limit: str, model: Any) -> str:
    """`yield >= 80%` as `yield >= 80`, where that is the output's unit."""
    for name, unit in model.units_.items():
        if str(name).casefold() in limit.casefold():
            limit = re.sub(rf"(?<=\d) ?{re.escape(unit)}(?![^\s<>=])", "", limit)
    return limit
