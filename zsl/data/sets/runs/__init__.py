"""Tables of runs, as chemists and engineers keep them."""

from zsl.data.sets.runs.cells import NOT_MEASURED
from zsl.data.sets.runs.reading import Runs, read_descriptions, read_runs
from zsl.data.sets.runs.settings import (
    known_names,
    output_names,
    read_measured,
    read_settings,
    refuse_near_names,
    settings_of,
    varying_columns,
)

__all__ = [
    "NOT_MEASURED",
    "Runs",
    "known_names",
    "output_names",
    "read_descriptions",
    "read_measured",
    "read_runs",
    "read_settings",
    "refuse_near_names",
    "settings_of",
    "varying_columns",
]
