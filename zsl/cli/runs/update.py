"""`zsl update` with new runs."""

import argparse
from collections.abc import Sequence
from typing import Any

from zsl.cli.columns import say
from zsl.cli.runs import shared
from zsl.errors import ZslError, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Tables have no options of their own here."""


def run(model: Any, args: argparse.Namespace) -> Any:
    """The model with the runs of `args.data`, for the caller to save."""
    from zsl.data.sets.runs import read_measured

    names = shared.output_names(model)
    settings = shared.read_settings(model, args.data, names)
    if not (present := [name for name in names if settings.table.has(name)]):
        raise ZslError(f"{args.data} has no column {listed(names, 20)}. Add what was measured.")
    _refuse_predictions(settings.table, present)
    if absent := [name for name in names if name not in present]:
        say(f"{args.data} has no column {listed(absent, 20)}, so nothing is learned of that.")
    y = read_measured(settings.table, present).reindex(columns=names)
    predicted = model.predict(settings.frame).reshape(y.shape)
    updated = model.updated(settings.frame, y.to_numpy())
    for name, squares in ((y - predicted) ** 2).dropna(axis=1, how="all").items():
        say(f"{name}: {squares.count():,} new runs, missed until now by {squares.mean() ** 0.5:.3g} (RMSE).")
    return updated


def _refuse_predictions(table: Any, outputs: Sequence[str]) -> None:
    """The other commands write a prediction with its band right beside it."""
    for name in outputs:
        at, band = table.columns.index(table.name_of(name)), [f"{name}{end}" for end in shared.ENDS[1:]]
        if table.columns[at + 1 : at + 3] == band:
            raise ZslError(
                f"In {table.path}, {name!r} holds the model's own predictions, as the band beside it shows. "
                f"Write what you measured in their place, and delete the columns {listed(band)}."
            )
