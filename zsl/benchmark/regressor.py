"""`ZeroShotRegressor` on a small table and on a large one: the fit, and what an engineer asks of it."""

import warnings
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from zsl.benchmark.measure import Measurement, measure
from zsl.errors import ZslWarning
from zsl.regression import ZeroShotRegressor

CONDITIONS, NOISE = ["a", "b", "c"], 0.05


def run(quick: bool) -> list[Measurement]:
    rows = []
    for tasks, each in [(8, 5)] if quick else [(50, 20), (1000, 100)]:
        (frame, y), (new, truth) = _table(tasks, each, seed=0), _table(100, 10, seed=1)
        title = f"regressor, fit: {len(y):,} rows of {tasks:,} tasks"
        fit, model = measure(title, partial(ZeroShotRegressor(CONDITIONS).fit, frame, y))
        predict, found = measure(f"then predict {len(new):,} rows", partial(model.predict, new))
        rmse = np.sqrt(np.mean((found - truth) ** 2))
        rows += [replace(fit, note=f"RMSE on new tasks {rmse:.3f}, of which {NOISE} is noise"), predict]
        rows.append(measure("then update, and predict them", partial(_update, model, new, truth))[0])
        rows.append(measure("then suggest 3 of them", partial(model.suggest, new))[0])
        rows.append(measure("then solve", partial(model.solve, 1.0, dict.fromkeys(CONDITIONS, 0.5)))[0])
    return rows + [_round(runs) for runs in ([30] if quick else [300, 3000])]


def _round(runs: int) -> Measurement:
    """One round of a search for a new material. Six inputs of ten levels make a million settings."""
    random, inputs = np.random.default_rng(0), list("uvwxyz")

    def measured(frame: pd.DataFrame) -> pd.Series:
        shift = frame.material.str[1:].astype(int) % 3
        distance = sum((frame[name] - at - shift) ** 2 for at, name in enumerate(inputs))
        return (100 * np.exp(-distance / 80) + random.normal(size=len(frame))).rename("yield")

    frame = pd.DataFrame(random.integers(10, size=(runs, len(inputs))), columns=inputs)
    frame["material"] = [f"m{at % 15}" for at in range(runs)]
    model, materials = ZeroShotRegressor(["material"]).fit(frame, measured(frame)), count(15)

    def work() -> pd.DataFrame:
        fixed = {"material": f"m{next(materials)}"}
        made = frame[:3].assign(**fixed)
        updated = model.updated(made, measured(made))
        return updated.suggest(n=3, fixed=fixed, maximise="yield", steps=dict.fromkeys(inputs, 1))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ZslWarning)  # of a new name
        row, batch = measure(
            f"an update and the next batch, {runs:,} runs, a million settings", work, repeats=2
        )
    return replace(row, note=f"the batch's best yield is {measured(batch).max():.0f} of 100")


def _update(model: ZeroShotRegressor, frame: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    return model.updated(frame[:3], y[:3]).predict(frame)


def _table(tasks: int, each: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """New tasks keep to the middle of the ranges, where the first table has measured."""
    random = np.random.default_rng(seed)
    values = np.hstack([random.random((tasks, 3)).repeat(each, 0), random.random((tasks * each, 2))])
    a, b, c, u, v = (values := 0.25 + values / 2 if seed else values).T
    y = (1 + a) * np.sin(3 * u * (1 + b)) + c * v**2 + NOISE * random.normal(size=len(u))
    return pd.DataFrame(values, columns=[*CONDITIONS, "u", "v"]), y
