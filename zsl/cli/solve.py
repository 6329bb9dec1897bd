"""Find inputs that reach a target, at a setting of the conditions.

examples:
  zsl solve model.pt --target 12.5 --fixed thickness=1.8 material=steel
  zsl solve model.pt --target depth=12.5 wear=0.3 --fixed thickness=1.8 material=steel speed=40

It prints up to ten settings, with the free inputs in their measured range. If there is none, it fails.
"""

import argparse
import warnings
from collections.abc import Sequence
from typing import Any

from zsl.cli.runs import shared
from zsl.data.formats.numbers import readings
from zsl.data.names import name_key
from zsl.errors import ZslError, ZslWarning, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument(
        "--target", nargs="+", action="extend", required=True, metavar="[OUTPUT=]VALUE", help="what to reach"
    )
    parser.add_argument(
        "--fixed",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="every condition, and any inputs",
    )
    shared.add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.data.sets.runs import category_named

    shared.check_table_output(args.output)
    model = shared.open_regressor(args)
    names, columns = shared.output_names(model), {str(column.name): column for column in model.columns_.all}
    typed = [each if "=" in each or len(names) > 1 else f"{names[0]}={each}" for each in args.target]
    targets = {name: _number(name, value) for name, value in _pairs("--target", typed, names).items()}
    fixed: dict[Any, Any] = {}
    for name, value in _pairs("--fixed", args.fixed, list(columns)).items():
        categories = getattr(columns[name], "categories", None)
        fixed[columns[name].name] = category_named(value, categories) if categories else _number(name, value)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ZslWarning)
        found = model.solve([targets.get(name) for name in names], fixed)
    if found.empty:
        raise ZslError(" ".join(str(each.message) for each in caught))
    shared.show(model, found, list(map(str, found.columns)), found.to_numpy(object).tolist(), args)


def _pairs(flag: str, typed: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    pairs, by_key = {}, {name_key(name): name for name in known}
    for each in typed:
        name, _, value = each.rpartition("=")
        if name_key(name) not in by_key:
            raise ZslError(
                f"{flag} takes NAME=VALUE, with spaces between, for {listed(known, 20)}; not {each!r}."
            )
        pairs[name if name in known else by_key[name_key(name)]] = value
    return pairs


def _number(name: str, typed: str) -> float:
    found = readings(typed)
    if not found or ("," in typed and len(set(found.values())) > 1):
        raise ZslError(f"{name} must be a plain number, such as 1250.5, not {typed!r}.")
    return found.get(".", found.get(",", 0.0))
