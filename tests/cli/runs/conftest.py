import shlex
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest

from zsl.cli.main import main

RUNS = pd.DataFrame(product([1, 2, 3], ["oak", "birch"], [10, 20, 30, 40]), columns=["gap", "wood", "load"])
RUNS["sag"] = (RUNS.load / RUNS.gap + 5 * (RUNS.wood == "birch")) * np.random.default_rng(0).normal(
    1, 0.02, 24
)
RUNS = RUNS.round(2)


@pytest.fixture
def runs():
    return RUNS.copy()


@pytest.fixture
def zsl_(capsys):
    """Run a command, and give all that it printed."""

    def run(command):
        main(shlex.split(command))
        return "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def fitted_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    RUNS.to_csv(folder / "runs.csv", index=False)
    pd.DataFrame({"gap": 1.5, "wood": "oak", "load": [15, 25, 35]}).to_csv(folder / "plan.csv", index=False)
    columns = ["--conditions", "gap,wood", "--outputs", "sag"]
    main(["fit", str(folder / "runs.csv"), *columns, "--output", str(folder / "m.pt")])
    return folder


@pytest.fixture
def beside_a_model(fitted_folder, tmp_path, monkeypatch):
    """The working folder has runs.csv, the model m.pt that was fitted on it, and plan.csv."""
    monkeypatch.chdir(shutil.copytree(fitted_folder, tmp_path / "copy"))
