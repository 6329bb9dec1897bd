"""Take runs back, so that a regressor is as if it had never learned them.

examples:
  zsl remove-runs model.pt 41 43-45      (numbers from `zsl list-runs`)
  zsl remove-runs model.pt wrong.csv     (the runs in this table)
  zsl remove-runs model.pt --round 3     (all of one update)

It prints what it removed. The other runs keep their numbers.
"""

import argparse
import re
from typing import Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.cli.list_runs import rows_of_round
from zsl.cli.runs import shared
from zsl.errors import DataError, SettingError
from zsl.files import locked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument("runs", nargs="*", metavar="NUMBER|FILE", help="a run's number, or a table of runs")
    parser.add_argument("--round", type=int, metavar="N", help="all the runs of this round")
    shared.add_output(parser, "write the new model here, and keep the old one")
    shared.table_options(parser)


def run(args: argparse.Namespace) -> None:
    if not args.runs and args.round is None:
        raise SettingError("Give the numbers of the runs to remove, a table of them, or --round.")

    from zsl.cli.saved import checked_output, save_changed
    from zsl.results.runs.predictions import runs_sheet

    with locked(output := checked_output(args)):
        model = shared.open_regressor(args)
        rows = set() if args.round is None else set(rows_of_round(model, args.round))
        rows = rows.union(*(_rows_named(model, typed, args) for typed in args.runs))
        save_changed(model.without(sorted(rows)), output, args)
    sheet = runs_sheet(model, sorted(rows))
    print_columns(sheet.header, sheet.as_text())
    say(f"Removed {len(rows):,} of {len(model.runs_):,} runs, and wrote {output}.")
    say("Correct your own tables too: `zsl update` would learn these runs from them again.")


def _rows_named(model: Any, typed: str, args: argparse.Namespace) -> list[int]:
    import pandas as pd

    from zsl.data.sets.runs import read_measured, read_settings
    from zsl.data.sets.runs.matching import is_among

    if re.fullmatch(r"[0-9]+(-[0-9]+)?(, ?[0-9]+(-[0-9]+)?)*", typed):
        spans = [sorted(map(int, each.split("-"))) for each in typed.split(",")]
        numbers = model.run_numbers_.tolist()
        if absent := [end for span in spans for end in span if end not in numbers]:
            raise SettingError(
                f"There is no run {absent[0]}. The runs have numbers from {min(numbers)} to {max(numbers)}, "
                "less those that were removed."
            )
        return [row for span in spans for row, number in enumerate(numbers) if span[0] <= number <= span[-1]]
    frame, y = read_measured(read_settings(options.typed_path(typed), model, decimal=args.decimal), model)
    given = pd.concat([frame, y.set_axis(model.output_names_, axis=1).dropna(axis=1, how="all")], axis=1)
    if not (found := is_among(given, model.runs_)).all():
        raise DataError(
            f"{typed}, row {given.index[~found][0]}: the model has no such run. Nothing is removed."
        )
    newest_first = model.runs_[given.columns][::-1]
    return newest_first.index[is_among(newest_first, given)].tolist()
