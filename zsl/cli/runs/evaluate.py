"""`zsl evaluate` on a table of runs."""

import argparse
import json
from typing import Any

from zsl.cli.columns import print_columns, say
from zsl.cli.runs import answers, shared
from zsl.errors import recorded_warnings
from zsl.files import text_file
from zsl.outputs import check_output

FORMAT_VERSION = 1
_KEYS = "format_version", "level", "outputs", "warnings"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = shared.table_options(parser)
    shared.add_level(group)
    shared.add_new(group)


def run(model: Any, args: argparse.Namespace) -> None:
    from zsl.data.sets.runs import read_measured, read_settings
    from zsl.results.runs.scores import Scores

    suffix = args.output.suffix.lower() if args.output else None
    if suffix == ".json":
        check_output(args.output, inputs=[args.data], columns=_KEYS, force=args.force)
    else:
        answers.check_early(args, also=[".json", ".html"])
    with recorded_warnings() as warned:
        frame, y = read_measured(read_settings(args.data, model, decimal=args.decimal), model)
        shared.ask_about_near_names(model, frame, args.new)
        scores = Scores.of(model, frame, y, args.level)
    sheet = scores.sheet()
    print_columns(sheet.header, sheet.as_text())
    if suffix in answers.TABLES:
        answers.show(sheet, args)
    elif suffix == ".html":
        answers.report(
            model, args, tables={f"Errors on {args.data.name}": sheet}, scores=scores, warnings=warned
        )
    elif suffix == ".json":
        content = dict(zip(_KEYS, (FORMAT_VERSION, args.level, scores.figures, warned), strict=True))
        with text_file(args.output) as file:
            print(json.dumps(content, indent=2, ensure_ascii=False), file=file)
        say(f"Wrote {args.output}.")
