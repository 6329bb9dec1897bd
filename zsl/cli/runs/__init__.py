"""The commands on a table of runs, one module each.

Each has `add_arguments(parser)` for the options that only tables have, and `run`. None imports torch or
pandas before `run`, so that help is quick.
"""

from typing import Any


def is_regressor(model: Any) -> bool:
    return hasattr(model, "predict_band")
