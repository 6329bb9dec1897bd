import json
import subprocess
import sys

import pytest

from zsl.classification import LBFGS
from zsl.classification.methods.transfer import estimator
from zsl.cli.main import main
from zsl.cli.train import run_experiment

pytestmark = pytest.mark.slow
SMALL = ["+experiment=glyphs", "data.images_per_class=5", "fold=0"]


def methods_in(folder):
    return json.loads((folder / "metrics.json").read_text())["methods"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    run_experiment([*SMALL, "adjust.zeta=0.02"], folder)
    return methods_in(folder)


def test_a_sweep_shares_its_work_and_gives_what_single_runs_give(alone, tmp_path, monkeypatch):
    calls, fit_svms, solve = [], estimator.fit_seen_svms, LBFGS.solve
    monkeypatch.setattr(
        estimator, "fit_seen_svms", lambda *arguments: calls.append("svms") or fit_svms(*arguments)
    )
    monkeypatch.setattr(LBFGS, "solve", lambda *arguments: calls.append("T") or solve(*arguments))
    run_experiment(SMALL, tmp_path / "one")
    one_run, calls[:] = list(calls), []
    main(
        [
            "train",
            "-m",
            *SMALL,
            "model.lambda1=1,0.1",
            "adjust.zeta=1,0.02",
            f"output_dir={tmp_path / 'sweep'}",
        ]
    )
    assert calls.count("svms") == one_run.count("svms") and calls.count("T") == 2 * one_run.count("T")
    runs = [methods_in(tmp_path / "sweep" / str(number)) for number in range(4)]
    assert runs[3] == alone
    assert runs[2]["svm_dt_anchored"] != runs[3]["svm_dt_anchored"] and runs[1]["dt"] != runs[3]["dt"]
    assert not list((tmp_path / "sweep").glob(".sweep-cache"))


@pytest.mark.parametrize(
    "launcher", [["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], ["hydra/launcher=submitit_local"]]
)
def test_launchers_run_in_parallel(launcher, alone, tmp_path):
    command = [
        sys.executable,
        "-m",
        "zsl",
        "train",
        "-m",
        *SMALL,
        *launcher,
        "adjust.zeta=1,0.02",
        "output_dir=sweep",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=900)
    first, second = (methods_in(tmp_path / "sweep" / name)["svm_dt_anchored"]["auc"] for name in "01")
    assert second == pytest.approx(alone["svm_dt_anchored"]["auc"], abs=0.005) and abs(first - second) > 0.01
