"""How the parts of format 2's regressors become those of format 3."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from zsl.storage.tree import Encoder

Node = dict[str, Any]


def _regressor(node: Node) -> Node:
    """Keep only the runs, from which the regressor is fitted again as it is opened.

    Each output held its own runs, scaled and shuffled: first those of the fit, and then the updates.
    """
    state = node["state"]
    conditions, inputs = (
        [each["state"] for each in state["columns"]["state"][side]["items"]]
        for side in ("conditions", "inputs")
    )
    models = [each["state"] for each in state["models"]["items"]]
    runs: dict[tuple[Any, ...], list[float]] = {}  # by round, settings and the number of the repeat
    for at, model in enumerate(models):
        rows, repeats = model["rows"]["state"], Counter[Any]()
        columns = _values(conditions, rows["given_conditions"].numpy(), False) + _values(
            inputs, rows["inputs"].numpy(), True
        )
        y = model["y"] if model["top"] is None else model["top"] * model["y"].exp()
        for row, (value, *setting) in enumerate(zip(y.tolist(), *columns, strict=True)):
            key = int(row >= model["fitted_rows"]), tuple(setting)
            repeats[key] += 1
            runs.setdefault((*key, repeats[key]), [np.nan] * len(models))[at] = float(f"{value:.13g}")
    keys = sorted(
        runs, key=lambda key: (1, ()) if key[0] else (0, tuple((isinstance(v, str), v) for v in key[1]))
    )
    is_category = {column["name"]: "categories" in column for column in conditions + inputs}
    log = {
        "columns": {
            name: np.array([key[1][at] for key in keys], dtype=object if named else float)
            for at, (name, named) in enumerate(is_category.items())
        },
        "is_category": is_category,
        "y": np.array([runs[key] for key in keys]),
        "rounds": np.array([key[0] for key in keys]),
        "numbers": np.arange(len(keys)) + 1,
    }
    encode = Encoder(None).encode
    kept = {field: state[field] for field in ("conditions", "random_state", "output_names", "is_one_output")}
    stored_log = {
        "kind": "part",
        "name": "run_log",
        "state": {field: encode(own, field) for field, own in log.items()},
    }
    added = {"log": stored_log, "bounds": None, "units": encode({}, "units"), "described": None}
    return {"kind": "part", "name": "run_regressor", "state": kept | added}


def _values(columns: list[Node], table: np.ndarray, is_scaled: bool) -> list[list[Any]]:
    """Each column's values, from a table without the constant ones and with an indicator a category."""
    found, at = [], 0
    for column in columns:
        if "categories" in column:
            names = column["categories"]["items"]
            width = len(names) if len(names) > 2 else len(names) - 1  # two shared one indicator
            block = table[:, at : at + width]
            codes = block.argmax(1) if width > 1 else block.sum(1).round().astype(int)
            found.append([names[code] for code in codes])
        else:
            low, high, knee = column["low"], column["high"], column["knee"]
            width = int(high - low > 1e-12 * max(abs(low), abs(high)))
            values = table[:, at] if width else np.full(len(table), low)
            if width and is_scaled:
                if knee is not None:
                    bent = values * np.log1p(1 / knee)
                    values = knee * (np.expm1(bent.clip(min=0)) + bent.clip(max=0))
                values = low + values * (high - low)
                values = np.array([float(f"{v:.12g}") if abs(v) > 1e-14 * abs(low) else 0.0 for v in values])
            found.append(list(map(float, values)))
        at += width
    return found


# By the part's name in format 2: a function from its node to the node of format 3.
MIGRATIONS: dict[str, Callable[[Node], Node]] = {"zero_shot_regressor": _regressor}
