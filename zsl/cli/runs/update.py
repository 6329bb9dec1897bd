"""`zsl update` with new runs."""

import argparse
import shlex
import warnings
from typing import Any

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import shared
from zsl.errors import DataError, DataWarning, ZslWarning, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = shared.table_options(parser)
    group.add_argument(
        "--descriptions", type=options.typed_path, metavar="FILE", help="numbers or a text for each new name"
    )
    shared.add_new(group)


def run(model: Any, args: argparse.Namespace) -> Any:
    """The model with the runs of `args.data` and any descriptions, for the caller to save."""
    from zsl.data.sets.runs import read_measured, read_settings
    from zsl.data.sets.runs.matching import is_learned

    if args.data is None:
        runs = model.runs_  # which it has already
        return model.updated(runs, runs[model.output_names_].to_numpy(), _descriptions(model, {}, args))
    table = read_settings(args.data, model, decimal=args.decimal)
    frame, y = read_measured(table, model)
    descriptions = _descriptions(model, frame, args) if args.descriptions else None
    shared.ask_about_near_names(model, frame, args.new, () if descriptions is None else descriptions.index)
    new = y.mask(is_learned(model, frame, y)).dropna(how="all")
    errors = _errors_so_far(model, frame.loc[new.index], new, args)
    updated = model.updated(frame, y.to_numpy(), descriptions=descriptions)
    _say_what_is_unused(table, model, len(y))
    _say_what_is_new(model, updated, len(y))
    for name, error in errors.items():
        say(f"{name}: the model missed them by {error:.3g} (RMSE), before it learned them.")
    _warn_of_corrections(model, frame, y, new, args)
    return updated


def _descriptions(model: Any, frame: Any, args: argparse.Namespace) -> Any:
    from zsl.data.sets.runs import known_names, read_descriptions

    names = {
        name: list(dict.fromkeys([*known_names(model, name), *frame.get(name, ())]))
        for name in model.categories_
        if name in model.conditions_
    }
    descriptions = read_descriptions(args.descriptions, names, args.decimal)
    say(f"Described: {listed(descriptions.index, 10)}.")
    return descriptions


def _errors_so_far(model: Any, frame: Any, y: Any, args: argparse.Namespace) -> dict[str, float]:
    """The RMSE on new runs. One that equals its prediction to many digits is refused, as it is that."""
    import numpy as np

    for name, known in model.categories_.items():
        if name in frame and name not in model.conditions_:  # an input's new category has no prediction
            frame = frame[frame[name].isin(known)]
    if frame.empty:
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)
        y = y.loc[frame.index]
        predicted = model.predict(frame).reshape(y.shape)
    has_many_digits = y.map(lambda value: float(f"{value:.5g}") != value) & y.notna()
    is_prediction = (np.isclose(y, predicted, rtol=5e-6, atol=0) & has_many_digits).any(axis=1)
    if is_prediction.any():
        raise DataError(
            f"{args.data}, row {is_prediction.idxmax()}: the output is the model's own prediction. "
            "Write what you measured there, or leave it empty."
        )
    return (((y - predicted) ** 2).mean().dropna() ** 0.5).to_dict()


def _say_what_is_new(model: Any, updated: Any, given: int) -> None:
    before, after = len(model.runs_), len(updated.runs_)
    added = updated.run_numbers_[before:]
    numbers = f", numbered {added[0]}" + f" to {added[-1]}" * (len(added) > 1) if len(added) else ""
    completed = (updated.runs_[:before].notna() > model.runs_.notna()).any(axis=1).sum()
    counts = {
        "Earlier runs that gained an output": completed,
        "Runs that the model had already": given - (after - before) - completed,
    }
    others = "".join(f" {what}: {count:,}." for what, count in counts.items() if count)
    say(f"New runs: {after - before:,}{numbers}.{others}")


def _say_what_is_unused(table: Any, model: Any, measured: int) -> None:
    from zsl.data.sets.runs import output_names
    from zsl.data.sets.runs.inputs import why_no_input

    outputs = output_names(model)
    if absent := [name for name in outputs if not table.has(name)]:
        say(f"{table.path} has no column {listed(absent, 20)}, so nothing is learned of that.")
    used = {table.name_of(name) for name in [*map(str, model.feature_names_in_), *outputs] if table.has(name)}
    others = [name for name in table.columns if name and name not in used and table.columns.count(name) == 1]
    if unused := [name for name in others if not why_no_input(table, name, outputs)]:
        say(f"The model has no column {listed(unused, 20)}. If that is a setting, fit again with it.")
    if measured < len(table):
        say(f"Rows with no measurement, which are skipped: {len(table) - measured:,}.")


def _warn_of_corrections(model: Any, frame: Any, y: Any, new: Any, args: argparse.Namespace) -> None:
    """Name the earlier runs that the table lacks, and may be meant to correct.

    They have the settings of a new measurement, or the table gives most of their round again.
    """
    import numpy as np
    import pandas as pd

    from zsl.data.sets.runs.matching import is_among, row_keys

    runs, replaced = model.runs_, set()
    for name, output in zip(y, model.output_names_, strict=True):
        repeated = set(row_keys(frame.loc[new[name].dropna().index]))
        earlier = runs[[*frame.columns, output]].dropna()
        is_given = pd.Series(
            is_among(earlier, pd.concat([frame, y[name].rename(output)], axis=1)), earlier.index
        )
        share = is_given.groupby(model.rounds_[earlier.index]).transform("mean")
        is_repeated = [key in repeated for key in row_keys(earlier[frame.columns])]
        replaced |= set(
            model.run_numbers_[earlier.index[~is_given & ((share > 0.5) | np.array(is_repeated))]]
        )
    if replaced:
        numbers = list(map(str, sorted(replaced)))
        command = shlex.join(["zsl", "remove-runs", str(args.output or args.model), *numbers])
        message = (
            f"The model still has earlier runs that {args.data.name} lacks or gives otherwise: "
            f"{len(numbers):,}. If the table corrects them: {command}"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
