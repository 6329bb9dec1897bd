"""`zsl fit` on a table of runs."""

import argparse
import shlex
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

from zsl.cli.columns import say
from zsl.cli.runs import answers, is_regressor, search, shared
from zsl.data.names import name_key
from zsl.errors import DataWarning, ModelFileError, OutputError, SettingError, listed
from zsl.files import locked
from zsl.outputs import MARK, check_output, is_model

_COLUMNS = {
    "conditions": "the columns that describe a task, such as thickness,material (default: one task)",
    "inputs": "those that are varied within a task (default: the others that look like settings)",
    "outputs": "those that are measured",
    "categories": "those whose numbers are only labels, such as a machine's",
}
_FOR_IMAGES = "model", "backbone", "labels", "classes", "unlabelled", "prompt", "subject"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = shared.table_options(parser)
    for role, meaning in _COLUMNS.items():
        group.add_argument(f"--{role}", type=shared.names_in, action="extend", metavar="NAMES", help=meaning)
    group.add_argument(
        "--bounds",
        nargs="+",
        action="extend",
        metavar="OUTPUT=LOW:HIGH",
        help="the limits that an output cannot pass, such as yield=0:100 or cost=0:",
    )


def is_wanted(args: argparse.Namespace) -> bool:
    return any(getattr(args, option) is not None for option in (*_COLUMNS, "bounds"))


def run(args: argparse.Namespace) -> None:
    if not args.outputs:
        raise SettingError("A table of runs needs the names of its measured columns. Add --outputs.")
    if stray := [flag for flag in _FOR_IMAGES if getattr(args, flag, None)]:
        raise SettingError(f"--{stray[0]} is for images. Leave it out for a table of runs.")
    if args.output.suffix.lower() in (".html", *answers.TABLES):
        raise OutputError(
            f"--output names the model, such as model.pt, not {args.output}. For a report, go on with: "
            "zsl explain model.pt --output report.html"
        )
    picture, inputs = args.output.with_name(f"{args.output.stem}-curves.png"), [args.data, args.descriptions]
    check_output(args.output, inputs=inputs, replaceable=is_model, force=args.force)
    check_output(
        picture, inputs=inputs, replaceable=lambda path: _is_ours(path, args.output), force=args.force
    )

    from zsl.data.sets.runs import read_runs
    from zsl.regression.from_table import fit_runs
    from zsl.results.runs.figures import curves_figure, plain_labels, save_figure

    data = read_runs(args.data, args.conditions, args.inputs, args.outputs, args.categories, args.decimal)
    say(*data.notes)
    _warn_of_rare_spellings(data)
    bounds = _bounds(args.bounds or [], list(data.y))
    with locked(args.output):
        if not args.force:
            _refuse_losses(args.output, data, bounds, bool(args.descriptions))
        model = fit_runs(data, args.descriptions, bounds, args.device, args.seed, args.decimal)
        model.save(args.output)
    say(*(f"{listed(names, 20)} sum to {total:g}, which a search keeps." for names, total, _ in model.sums_))
    say(model.summary(rivals=True))
    with plain_labels():
        save_figure(curves_figure(model, shared.LEVEL), picture)
    say(f"Wrote {args.output} and {picture}.")


def _refuse_losses(path: Path, data: Any, bounds: Collection[str], is_described: bool) -> None:
    """Refuse to replace a model at `path` that holds anything which a fit on `data` would not bring back."""
    import pandas as pd

    from zsl.data.sets.runs.matching import is_among
    from zsl.storage import load

    if not path.is_file() or not path.stat().st_size:
        return
    ways_out = "choose another --output, or add --force"
    try:
        earlier = load(path, device="cpu")
    except ModelFileError as error:
        raise OutputError(f"{path} cannot be opened to see what would be lost: {ways_out}.") from error
    if not is_regressor(earlier):
        raise OutputError(f"{path} holds a {type(earlier).__name__}, which would be lost: {ways_out}.")
    runs, table = (  # the new table may spell a category in another case
        each.astype(object).map(lambda cell: name_key(cell) if isinstance(cell, str | bool) else cell)
        for each in (earlier.runs_, pd.concat([data.frame, data.y], axis=1))
    )
    settings, lost = [name for name in earlier.feature_names_in_ if name in table], set()
    outputs = [name for name in earlier.output_names_ if name in table]
    for output in earlier.output_names_:
        is_added = earlier.rounds_ > 0
        if output in outputs:  # an update may have given a run of the first table a further output
            others = [*settings, *(name for name in outputs if name != output)]
            is_added |= is_among(runs[others], table[table[output].isna()])
        measured = runs.loc[is_added, [*settings, output]].dropna()
        lost |= set(measured.index[~is_among(measured, table)] if output in table else measured.index)
    if lost:
        command = shlex.join(["zsl", "list-runs", str(path), "--output", "log.csv"])
        raise OutputError(
            f"{path} has runs from `zsl update` that {data.name} lacks, and that would be lost: "
            f"{len(lost):,}. Fit the table that `{command}` writes, {ways_out}."
        )
    dropped = ["--bounds"] * any(name in data.y and name not in bounds for name in earlier.bounds or ())
    dropped += ["--descriptions"] * (earlier.descriptions_ is not None and not is_described)
    if dropped:
        raise OutputError(
            f"{path} has {' and '.join(dropped)} that would be lost. Give them again, {ways_out}."
        )


def _is_ours(picture: Path, model: Path) -> bool:
    """The pictures of earlier releases have no mark, but lie beside their model."""
    content = picture.read_bytes()
    return MARK.encode() in content or (is_model(model) and b"Matplotlib" in content)


def _bounds(typed: list[str], outputs: list[str]) -> dict[str, Any]:
    return {
        name: tuple(
            search.number_of(end, "--bounds")[0] if end else None for end in search.ends_of(text, "--bounds")
        )
        for name, text in shared.pairs_in(typed, outputs, "--bounds", "LOW:HIGH").items()
    }


def _warn_of_rare_spellings(data: Any) -> None:
    from zsl.data.sets.runs.cells import likely_slips

    for name, column in data.frame.select_dtypes("category").items():
        counts = column.value_counts()
        for rare, usual in likely_slips(counts.index[counts == 1], counts.index[counts >= 5]):
            row = (column == rare).idxmax()
            message = (
                f"{data.name}, row {row}: the {name} {rare!r} occurs only here. Is it the same as {usual!r}?"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
