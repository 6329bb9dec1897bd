"""Show the settings that are predicted to be best, each with its band.

examples:
  zsl best model.pt --fixed ligand=XPhos --maximise yield
  zsl best model.pt --maximise yield --subject-to "cost<=0.05" --step temperature=5 --output report.html
  zsl best model.pt --maximise yield --minimise cost      (the front between two goals)

Any condition or input that is not fixed is chosen too. For the runs that would teach most, use `zsl suggest`.
"""

import argparse
from collections.abc import Sequence
from typing import Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.cli.runs import answers, search, shared, suggest
from zsl.errors import SettingError, recorded_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument(
        "candidates", nargs="?", type=options.typed_path, help="a table of the settings to choose from"
    )
    parser.add_argument("-n", type=int, default=10, help="how many settings at most (default 10)")
    shared.add_output(parser)
    group = shared.table_options(parser)
    search.add_arguments(group)
    shared.add_level(group)


def run(args: argparse.Namespace) -> None:
    if not (args.maximise or args.minimise or args.target):
        raise SettingError("Say what is best: give --maximise OUTPUT, --minimise OUTPUT or --target VALUE.")
    answers.check_early(args)
    model = shared.open_regressor(args)
    wanted, goals = search.search_of(model, args) | {"n": args.n}, search.directions_of(model, args)
    content: dict[str, Any] = {
        "goals": goals,
        "fixed": wanted["fixed"] or {},
        "subject_to": wanted["subject_to"] or (),
    }
    with recorded_warnings() as warned:
        frame, sheet = suggest.chosen_by(model.best, model, args.candidates, wanted, args)
        sheet = sheet.with_predictions(model, frame, args.level)
    heading = f"The best settings{search.aim_of(model, args)}"
    answers.show_settings(model, sheet, heading, args, warnings=warned, **content)
    if len(goals) == 1 and not args.output:
        _print_best_measured(model, **content)


def _print_best_measured(
    model: Any, goals: dict[Any, str], fixed: dict[Any, Any], subject_to: Sequence[str]
) -> None:
    from zsl.results.runs.effects import keeps_limits
    from zsl.results.runs.predictions import runs_sheet

    [(output, way)], runs = goals.items(), model.runs_[keeps_limits(model, subject_to)]
    for name, value in fixed.items():
        runs = runs[runs[name] == value]
    if len(values := runs[output].dropna()):
        sheet = runs_sheet(model, [values.idxmax() if way == "highest" else values.idxmin()])
        where = " there" * bool(fixed) + " within the limits" * bool(subject_to)
        say("", f"The {way} {output} that was measured{where}:")
        print_columns(sheet.header, sheet.as_text())
