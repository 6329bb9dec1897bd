"""`zsl predict` on a table of settings."""

import argparse
from typing import Any

from zsl.cli.runs import answers, shared
from zsl.errors import SettingError, recorded_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = shared.table_options(parser)
    shared.add_level(group)
    shared.add_new(group)


def run(model: Any, args: argparse.Namespace) -> None:
    from zsl.data.sets.runs import read_settings, settings_of
    from zsl.results.runs.predictions import Sheet

    if len(args.inputs) != 1:
        raise SettingError(f"{args.model} is a regressor, and takes one table of settings.")
    answers.check_early(args)
    with recorded_warnings() as warned:
        table = read_settings(args.inputs[0], model, decimal=args.decimal)
        frame = settings_of(table, model)
        shared.ask_about_near_names(model, frame, args.new)
        sheet = Sheet.of_table(table, frame, model).with_predictions(model, frame, args.level)
    answers.show_settings(model, sheet, f"Predictions for {table.path.name}", args, warnings=warned)
