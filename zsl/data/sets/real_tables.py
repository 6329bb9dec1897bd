"""The public tables of runs that the regressor is measured on."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from zsl.data.downloads import find
from zsl.data.sets.runs import Runs, read_runs
from zsl.errors import UnknownNameError, UnreadableFileError, listed

# Each table's folder, conditions, inputs and outputs.
REAL_TABLES = {
    "yacht": ("regression", "lcb prismatic length_disp beam_draught length_beam", "froude", "resistance"),
    "airfoil": ("regression", "angle chord velocity", "frequency", "spl"),
    "concrete": ("regression", "cement slag ash water plasticizer coarse fine", "age", "strength"),
    "energy": (
        "regression",
        "compactness surface wall roof height",
        "orientation glazing glazing_dist",
        "heating",
    ),
    "theophylline": ("regression", "Wt Dose", "Time", "conc"),
    "arylation": ("campaigns", "ligand", "base solvent concentration temperature", "yield cost"),
    "amination": ("campaigns", "halide", "additive base ligand", "yield"),
}
DESCRIPTIONS = {"arylation": "campaigns/arylation_ligands.csv"}


def load_real_table(name: str) -> Runs:
    """One of `REAL_TABLES`, from the data folder."""
    if name not in REAL_TABLES:
        raise UnknownNameError(f"Unknown table {name!r}: use {listed(REAL_TABLES, 20)}.")
    folder, *columns = REAL_TABLES[name]
    conditions, inputs, outputs = (each.split() for each in columns)
    return replace(read_runs(_path(f"{folder}/{name}.csv"), conditions, inputs, outputs), name=name)


def load_real_descriptions(name: str) -> pd.DataFrame:
    """The numbers that describe each task of a table, indexed by its name."""
    if name not in DESCRIPTIONS:
        raise UnknownNameError(f"The tasks of {name!r} have no descriptions. Use {listed(DESCRIPTIONS)}.")
    return pd.read_csv(_path(DESCRIPTIONS[name]), index_col=0).select_dtypes("number")


def _path(name: str) -> Path:
    if not (path := find(name)):
        raise UnreadableFileError(f"There is no {name} in ZSL_DATA_DIR. See docs/methods/regressors.md.")
    return path
