"""A search for the best run, replayed on tables in which every setting was measured."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.table import Table
from scipy.stats import hypergeom
from sklearn.base import clone
from tqdm import tqdm

from zsl.data.sets.real_tables import load_real_descriptions, load_real_table
from zsl.data.sets.runs import Runs
from zsl.errors import DataError, SettingError, ZslWarning, check_number
from zsl.experiments.run import Run
from zsl.regression import ZeroShotRegressor

OURS, RANDOM = "suggested", "random"


def run_campaigns(
    run: Run,
    tables: Sequence[str],
    histories: int,
    history_runs: int,
    rounds: int,
    batch: int,
    described: bool,
    at_most: Mapping[str, float],
    device: str,
    seed: int,
) -> float:
    """Returns the mean regret. Each table's first output is maximised, with others kept `at_most` a value."""
    counts = {"histories": histories, "history_runs": history_runs, "rounds": rounds, "batch": batch}
    for name, count in counts.items():
        check_number(name, count, least=1)
    loaded = [(load_real_table(name), load_real_descriptions(name) if described else None) for name in tables]
    results: dict[str, Any] = {}
    for data, descriptions in loaded:
        searches = []
        for own in range(seed, seed + histories):
            model = ZeroShotRegressor(data.conditions, device, own)
            work = partial(replay, data, model, history_runs, rounds, batch, descriptions, dict(at_most))
            searches += run.checkpointed(f"{data.name}-{own}", joblib.hash(data), work)
        results[data.name] = _summary(pd.DataFrame(searches))
    methods = {
        name: {"regret": float(np.mean([each[name]["regret"] for each in results.values()]))}
        for name in (OURS, RANDOM)
    }
    titles = [f"round {at + 1}" for at in range(rounds)]
    table = Table("table", "runs", *titles, "mean", *["within limits"] * bool(at_most), title="Regret")
    for name, result in results.items():
        for method in OURS, RANDOM:
            figures = result[method]
            cells = [f"{value:.1f}" for value in (*figures["regret_by_round"], figures["regret"])]
            table.add_row(name, method, *cells, *[f"{figures['within_limits']:.0%}"] * bool(at_most))
    run.console.print(table)
    run.say(f"Mean regret: {methods[OURS]['regret']:.2f}, and {methods[RANDOM]['regret']:.2f} at random.")
    run.finish({"selected": OURS, "methods": methods, "tables": results}, methods[OURS])
    return methods[OURS]["regret"]


def replay(
    data: Runs,
    model: ZeroShotRegressor,
    history_runs: int,
    rounds: int,
    batch: int,
    descriptions: pd.DataFrame | None,
    at_most: Mapping[str, float],
) -> list[dict[str, Any]]:
    """Search each task in turn, from a few random runs of the others. Two records a task: ours, and random.

    A run that breaks a limit counts as the task's worst. A task needs enough runs within the limits to be
    searched. The random runs' figures are exact expectations.
    """
    goal, frame = data.y.columns[0], data.frame.reset_index(drop=True)
    if unknown := set(at_most) - set(data.y.columns[1:]):
        raise SettingError(f"at_most names {sorted(unknown)}, which {data.name} has not measured.")
    y = data.y[[goal, *at_most]].reset_index(drop=True)
    is_kept = (y[list(at_most)] <= pd.Series(at_most, dtype=float)).all(axis=1).to_numpy()
    limits = [f"{name} <= {most}" for name, most in at_most.items()]
    tasks = frame.groupby(data.conditions, observed=True).ngroup()
    history = tasks.sample(frac=1, random_state=model.random_state).groupby(tasks).head(history_runs)
    records = []
    for task, own in tqdm(frame.groupby(tasks), data.name, disable=None, leave=False):
        if is_kept[own.index].sum() < rounds * batch:
            continue
        earlier, made = history.index[history != task], list[int]()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ZslWarning)  # each task is new, and many a run is a surprise
            fitted = clone(model).fit(frame.loc[earlier], y.loc[earlier], descriptions)
            for _ in range(rounds):
                if made:
                    fitted = fitted.updated(frame.loc[made], y.loc[made])
                made += list(fitted.suggest(own.drop(made), batch, maximise=goal, subject_to=limits).index)
        values = y[goal][own.index].where(is_kept[own.index], y[goal][own.index].min())
        regrets, counts = values.max() - values, batch * np.arange(1, rounds + 1)
        found = {
            OURS: (np.minimum.accumulate(regrets[made].to_numpy())[counts - 1], is_kept[made]),
            RANDOM: (expected_least(regrets.to_numpy(), counts), is_kept[own.index]),
        }
        records += [
            {"method": name, "seed": model.random_state, "regrets": left.tolist(), "kept": kept.mean()}
            for name, (left, kept) in found.items()
        ]
    if not records:
        raise DataError(f"No task of {data.name} has {rounds * batch} runs to choose. Ask for fewer.")
    return records


def expected_least(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each count, the mean least of so many `values`, drawn at random without replacement."""
    none_of_the_first = hypergeom.pmf(0, len(values), np.arange(len(values) + 1), counts[:, None])
    return -np.diff(none_of_the_first) @ np.sort(values)


def _summary(records: pd.DataFrame) -> dict[str, Any]:
    return {
        str(name): {
            "regret": float(np.mean(own.regrets.tolist())),
            "regret_by_round": np.mean(own.regrets.tolist(), axis=0).tolist(),
            "regret_by_history": own.regrets.map(np.mean).groupby(own.seed).mean().tolist(),
            "within_limits": float(own.kept.mean()),
            "searches": len(own),
        }
        for name, own in records.groupby("method")
    }
