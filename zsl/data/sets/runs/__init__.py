"""Tables of runs, as chemists and engineers keep them."""

from zsl.data.sets.runs.cells import NOT_MEASURED
from zsl.data.sets.runs.reading import REAL_TABLES, Runs, load_real_table, read_descriptions, read_runs
from zsl.data.sets.runs.settings import (
    category_named,
    read_measured,
    read_settings,
)

__all__ = [
    "NOT_MEASURED",
    "REAL_TABLES",
    "Runs",
    "category_named",
    "load_real_table",
    "read_descriptions",
    "read_measured",
    "read_runs",
    "read_settings",
]
