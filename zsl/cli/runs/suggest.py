"""`zsl suggest` with a regressor."""

import argparse
import shlex
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import answers, search, shared
from zsl.errors import DataError, SettingError, ZslWarning, recorded_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = shared.table_options(parser)
    search.add_arguments(group)
    group.add_argument(
        "--pending",
        nargs="+",
        action="extend",
        default=[],
        type=options.typed_path,
        metavar="FILE",
        help="tables of runs that are under way, such as an earlier --output",
    )
    shared.add_level(group)


def run(model: Any, args: argparse.Namespace) -> None:
    import pandas as pd

    if len(args.inputs) > 1:
        raise SettingError(f"{args.model} is a regressor, and takes one table of candidates, or none.")
    answers.check_early(args)
    wanted = search.search_of(model, args)
    under_way = [read_candidates(model, path, wanted, args)[1] for path in args.pending]
    fixed = wanted["fixed"] or {}
    under_way = [
        each.assign(**{name: fixed[name] for name in fixed if name not in each}) for each in under_way
    ]
    wanted |= {"n": 3 if args.n is None else args.n, "pending": pd.concat(under_way) if under_way else None}
    with recorded_warnings() as warned:
        frame, sheet = chosen_by(model.suggest, model, next(iter(args.inputs), None), wanted, args)
        sheet = sheet.with_predictions(model, frame, args.level, to_run=not answers.is_report(args))
    heading, goals = f"The next runs{search.aim_of(model, args)}", search.directions_of(model, args)
    content = {"goals": goals, "fixed": fixed, "subject_to": wanted["subject_to"] or ()}
    answers.show_settings(model, sheet, heading, args, warnings=warned, **content)
    if args.output and not answers.is_report(args):
        command = shlex.join(["zsl", "update", str(args.model), str(args.output), *["--new"] * args.new])
        say(f"Fill in what you measure, and then: {command}")


def chosen_by(
    method: Callable[..., Any],
    model: Any,
    path: Path | None,
    wanted: dict[str, Any],
    args: argparse.Namespace,
) -> tuple[Any, Any]:
    """The settings that the model's `suggest` or `best` chooses, among those in `path` if it is given."""
    from zsl.results.runs.predictions import Sheet

    table, candidates = read_candidates(model, path, wanted, args) if path else (None, None)
    frame = found_by(lambda: method(candidates=candidates, **wanted))
    return frame, Sheet.of_values(frame, model) if table is None else Sheet.of_table(table, frame, model)


def found_by(search: Callable[[], Any]) -> Any:
    """The settings that a search finds. If there are none, its warnings become the error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ZslWarning)
        frame = search()
    if frame.empty:
        reasons = dict.fromkeys(str(each.message) for each in caught if issubclass(each.category, ZslWarning))
        raise DataError(" ".join(reasons) or "No setting meets these limits.")
    for each in caught:
        warnings.warn(each.message, stacklevel=2)
    return frame


def read_candidates(
    model: Any, path: Path, wanted: dict[str, Any], args: argparse.Namespace
) -> tuple[Any, Any]:
    """A table that may lack the fixed columns, and its settings."""
    from zsl.data.sets.runs import read_settings, settings_of

    fixed = list(wanted["fixed"] or ())
    table = read_settings(path, model, fixed, args.decimal)
    frame = settings_of(table, model, fixed)
    shared.ask_about_near_names(model, frame, args.new)
    return table, frame
