"""List the runs that a regressor has learned, or write them as a table that `zsl fit` reads.

examples:
  zsl list-runs model.pt
  zsl list-runs model.pt --round 2
  zsl list-runs model.pt --output log.xlsx

Round 0 is the table that it was fitted on, and each update is a further round.
"""

import argparse
from typing import Any

from zsl.cli.runs import answers, shared
from zsl.errors import DataError, SettingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument("--round", type=int, metavar="N", help="only the runs of this round")
    shared.add_output(parser, "write a .csv or .xlsx table, and print none")


def run(args: argparse.Namespace) -> None:
    from zsl.results.runs.predictions import runs_sheet

    answers.check_early(args, also=())
    model = shared.open_regressor(args)
    rows = None if args.round is None else rows_of_round(model, args.round)
    answers.show(runs_sheet(model, rows), args, lambda earlier: _lost_runs(earlier, model, rows))


def rows_of_round(model: Any, number: int) -> list[int]:
    if not (rows := [at for at, own in enumerate(model.rounds_) if own == number]):
        raise SettingError(f"The model has no round {number}. Its last is {max(model.rounds_)}.")
    return rows


def _lost_runs(earlier: Any, model: Any, rows: list[int] | None) -> str | None:
    """The runs of an earlier log that the new one would lack, as the user may have added them by hand."""
    from zsl.data.sets.runs import read_measured
    from zsl.data.sets.runs.matching import is_learned

    try:
        frame, y = read_measured(earlier, model)
    except DataError:
        return "rows that are no runs of this model"
    is_kept = (is_learned(model, frame, y, rows) | y.isna()).all(axis=1)
    lost = [number for number in earlier.row_numbers if not is_kept.get(number, False)]
    return f"a run in row {lost[0]} that this log lacks" if lost else None
