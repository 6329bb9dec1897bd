"""Printing or writing what a command found: a table, or a report with that table on top."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl.cli import options
from zsl.cli.columns import print_columns, say
from zsl.errors import OutputError, ZslError, listed
from zsl.outputs import check_output

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.data.formats.tables import Table
    from zsl.results.runs.predictions import Sheet

TABLES = ".csv", ".xlsx"
# Given an earlier table with the same columns, it says what replacing that would lose, if anything.
Loss = Callable[["Table"], str | None]


def check_early(args: argparse.Namespace, also: Sequence[str] = (".html",)) -> None:
    """Refuse what can be refused before the work. A table's columns are known only after it."""
    is_table = args.output is not None and args.output.suffix.lower() in TABLES
    inputs = [*options.input_paths(args), options.model_file(args.model)]
    check_output(args.output, inputs=inputs, suffixes=[*TABLES, *also], force=args.force or is_table)


def is_report(args: argparse.Namespace) -> bool:
    return args.output is not None and args.output.suffix.lower() == ".html"


def report(model: Any, args: argparse.Namespace, **content: Any) -> None:
    """Write the page at `args.output`. `content` is for `write_report`."""
    from zsl.results.runs.report import write_report

    write_report(args.output, model, f"The runs of {args.model.name}", level=args.level, **content)
    say(f"Wrote {args.output}.")


def show_settings(model: Any, sheet: "Sheet", heading: str, args: argparse.Namespace, **content: Any) -> None:
    """Print or write settings with their predictions. `heading` and `content` are for a report."""
    if is_report(args):
        report(model, args, tables={heading: sheet}, **content)
    else:
        show(sheet, args, lambda earlier: _filled_in(earlier, sheet, model))


def show(sheet: "Sheet", args: argparse.Namespace, loss: Loss = lambda earlier: None) -> None:
    """Print the table, or write it to `args.output`."""
    from zsl.data.formats.tables import write_table

    if args.output is None:
        shown = sheet.without(sheet.empty_columns())
        print_columns(shown.header, shown.as_text())
        return
    check_output(args.output, replaceable=lambda path: _is_replaceable(path, sheet, loss), force=args.force)
    write_table(args.output, sheet.header, sheet.rows)
    say(f"Wrote {args.output}. Rows: {len(sheet.rows):,}.")


def _is_replaceable(path: Path, sheet: "Sheet", loss: Loss) -> bool:
    """Whether the file has the same columns, but for flags, which come and go between rounds."""
    from zsl.data.formats.tables import read_table
    from zsl.data.formats.workbooks import is_one_sheet
    from zsl.data.sets.runs.inputs import EXTRAPOLATED, NEW_TASK

    def lasting(header: Sequence[str]) -> list[str]:
        return [name for name in header if name not in ("", NEW_TASK) and not name.endswith(EXTRAPOLATED)]

    try:
        earlier = read_table(path, lasting(sheet.header))
    except ZslError:
        return False
    if lasting(earlier.columns) != lasting(sheet.header) or earlier.row_numbers[0] != 2:
        return False
    if path.suffix.lower() == ".xlsx" and not is_one_sheet(path):
        return False
    if lost := loss(earlier):
        raise OutputError(f"{path} has {lost}. Choose another --output, or add --force.")
    return True


def _filled_in(earlier: "Table", sheet: "Sheet", model: Any) -> str | None:
    """What the user has written into the columns that are left empty, and the model has not learned."""
    from zsl.data.sets.runs import output_names, read_measured
    from zsl.data.sets.runs.matching import is_learned

    filled = [name for name in sheet.empty_columns() if name and any(earlier.cells(name))]
    if set(filled) & set(output_names(model)):
        with suppress(ZslError):
            frame, y = read_measured(earlier, model)
            is_kept = (is_learned(model, frame, y) | y.isna()).all()
            filled = [name for name in filled if not is_kept.get(name, False)]
    return f"your entries under {listed(filled)}, which the model has not learned" if filled else None
