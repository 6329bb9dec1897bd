"""`zsl explain` with a regressor."""

import argparse
from typing import Any

from zsl.cli.columns import print_columns, say
from zsl.cli.runs import answers, search, shared
from zsl.errors import SettingError
from zsl.outputs import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a table of runs")
    search.add_fixed(group, "values at which the other factors' curves are drawn")
    search.add_directions(group)
    search.add_limits(group)
    shared.add_level(group)


def run(model: Any, args: argparse.Namespace) -> None:
    from zsl.results.runs import figures
    from zsl.results.runs.effects import reference_setting
    from zsl.results.runs.predictions import Sheet

    if args.inputs:
        raise SettingError(f"{args.model} is a regressor. To explain it at one setting, give --fixed.")
    answers.check_early(args)
    check_output(args.picture, suffixes=(".png", ".svg", ".pdf"), force=args.force, flag="--picture")
    outputs = list(model.output_names_)
    outputs = [shared.name_among(args.name, outputs, "explain")] if args.name else outputs
    fixed, goals = search.fixed_of(model, args), search.directions_of(model, args)
    limits = search.limits_of(model, args)
    shares = model.importances_[outputs].sort_values(outputs[0], ascending=False)
    header, rows = ["factor", *map(str, outputs)], list(shares.itertuples(name=None))
    say(model.summary(), "", "Which factors matter:")
    print_columns(header, [[str(name), *(f"{share:.0%}" for share in own)] for name, *own in rows])
    if args.picture:
        setting = reference_setting(model, outputs[0], goals.get(outputs[0]), fixed, limits)
        with figures.plain_labels():
            figures.save_figure(figures.effects_figure(model, outputs[0], setting, args.level), args.picture)
        say(f"Wrote {args.picture}.")
    if answers.is_report(args):
        answers.report(model, args, goals=goals, fixed=fixed, subject_to=limits)
    elif args.output:
        answers.show(Sheet(header, list(map(list, rows))), args)
