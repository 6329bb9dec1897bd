"""Seeds, resuming, the choice of methods, and what a run may replace."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from zsl.cli.main import main
from zsl.errors import OutputError, SettingError
from zsl.experiments.run import Run

MINE = """
import os
import random
import warnings
from pathlib import Path

import numpy as np
import torch

import zsl


class Lucky:
    def __init__(self, random_state=None):
        self.own, self.early = np.random.default_rng(random_state), torch.rand(()).item()

    def fit(self, features, labels, descriptions):
        with Path("fits").open("a") as log:
            log.write(".")
        if len(Path("fits").read_text()) == int(os.environ.get("KILL_AT", 0)):
            os.kill(os.getpid(), 9)
        warnings.warn("Unlucky.", zsl.ZslWarning)
        draws = random.random(), np.random.rand(), torch.rand(()).item(), self.own.random(), self.early
        self.seed = int(1e9 * sum(draws))

    def predict_classifiers(self, descriptions):
        self.classes_ = list(descriptions)
        return self

    def decision_function(self, features):
        return np.random.default_rng(self.seed).random((len(features), len(self.classes_)))
"""
LUCKY = ["data=features", "data.file=x.npz", "generalised=false", "+baselines.mine._target_=lucky.Lucky"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, toy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("lucky.py").write_text(MINE)
    np.savez("x.npz", features=toy.x, labels=toy.y)
    yield
    sys.modules.pop("lucky", None)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("zsl.experiments.classification.experiment.draw_figures", lambda *_: None)


def train(folder, *overrides):
    main(["train", *LUCKY, *overrides, f"output_dir={folder}"])
    return json.loads(Path(folder, "metrics.json").read_text())


def test_the_seed_reaches_her_method_whatever_else_runs(no_figures):
    few = ["protocol=few_shot", "shots=2", "+baselines.other._target_=lucky.Lucky"]
    first, again, other = (
        train(at, *few, "methods=[other]", f"seed={seed}") for at, seed in zip("abc", "334", strict=True)
    )
    assert first == again and first["methods"] != other["methods"] and list(first["methods"]) == ["other"]
    assert train("d", *few, "methods=[mine,other]", "seed=3")["methods"]["other"] == first["methods"]["other"]
    assert first["libraries"]["numpy"] == np.__version__


@pytest.mark.slow
def test_a_run_that_is_killed_in_its_third_fold_resumes_to_the_same_metrics(no_figures):
    train("whole", "methods=[mine]")
    Path("fits").unlink()
    command = [sys.executable, "-m", "zsl", "train", *LUCKY, "methods=[mine]"]
    assert subprocess.run(command, env=os.environ | {"KILL_AT": "3"}).returncode == -signal.SIGKILL
    (killed,) = Path("outputs/run").iterdir()
    assert {path.name for path in killed.rglob("*.*")} == {"config.yaml", "fold0.json", "fold1.json"}
    with pytest.raises(SystemExit, match="'seed'"):
        main([*command[3:], "resume=true", "seed=1"])
    main([*command[3:], "resume=true"])
    assert len(Path("fits").read_text()) == 3 + 3
    assert (killed / "metrics.json").read_bytes() == Path("whole/metrics.json").read_bytes()


@pytest.mark.slow
def test_a_sweep_ends_with_its_table_and_plot_and_logs_to_a_second_logger(no_figures, capsys):
    sweep = ["train", "-m", *LUCKY, "protocol=few_shot", "methods=mine", "logger=csv", "output_dir=sweep"]
    main([*sweep, "shots=1,2,4", "seed=0,1"])
    assert "shots=4" in capsys.readouterr().out.split("of 2 results")[1]
    assert {path.suffix for path in Path("sweep").glob("comparison.*")} == {".md", ".csv", ".tex", ".png"}
    assert "accuracy/mine" in next(Path("sweep/5/csv").rglob("metrics.csv")).read_text()
    main([*sweep, "shots=1,2", "seed=0,1", "resume=true"])
    assert "shots=4" not in Path("sweep/comparison.md").read_text() and len(Path("fits").read_text()) == 6


@pytest.mark.slow
@pytest.mark.parametrize("split", ["few_shot", "base_to_new"])
def test_the_papers_method_runs_under_the_few_shot_protocols(split, no_figures):
    main(
        [
            "train",
            "+experiment=glyphs",
            "data.images_per_class=4",
            "shots=2",
            f"split={split}",
            "output_dir=a",
        ]
    )
    (figures,) = json.loads(Path("a/metrics.json").read_text())["methods"].values()
    assert min(figures.values()) > 0.2  # guessing among over fifty letters gives 0.02


def test_any_logger_is_chosen_by_its_class(no_figures):
    logger = ["+logger._target_=pytorch_lightning.loggers.CSVLogger", "+logger.save_dir=logs"]
    train("run", "protocol=few_shot", "shots=2", "methods=[mine]", *logger)
    assert "accuracy/mine" in next(Path("logs").rglob("metrics.csv")).read_text()


def test_an_unknown_method_is_named():
    with pytest.raises(SystemExit, match=r"\+baselines\.hers\._target_"):
        train("run", "methods=[hers]")


def started(**config):
    run = Run(Path("run"), {"task": {}, "output_dir": "run", **config})
    run.start()
    return run


def test_only_the_same_settings_and_data_resume():
    assert started(shots=1).checkpointed("fold0", "data", lambda: (1, 2)) == [1, 2]
    assert started(shots=1, resume=True).checkpointed("fold0", "data", pytest.fail) == [1, 2]
    assert started(shots=1, resume=True).checkpointed("fold0", "other data", lambda: 3) == 3
    assert started(shots=1).checkpointed("fold0", "other data", lambda: 4) == 4
    with pytest.raises(SettingError, match="shots"):
        started(shots=2, resume=True)


@pytest.mark.parametrize("name", ["config.yaml", "metrics.json", "model.pt", "predictions.csv", "roc.png"])
def test_her_own_file_is_replaced_only_with_force_and_never_if_it_is_an_input(name):
    Path("run").mkdir()
    Path("run", name).write_text("mine: 1")
    for config in {}, {}, {"force": True, "data": {"table": f"run/{name}"}}:
        with pytest.raises(OutputError):
            started(**config).claim(name)
    assert Path("run", name).read_text() == "mine: 1"
    started(force=True).claim(name)


def test_an_earlier_result_is_replaced_unless_she_has_changed_it():
    run = started(shots=1)
    run.claim("held_out.csv")
    (table := Path("run/held_out.csv")).write_text("a,b")
    run.finish({}, {})
    table.touch()  # as copying the folder does
    started(shots=2).claim("held_out.csv")
    table.write_text("a,c")
    started().finish({}, {})  # a run that does not write that table
    with pytest.raises(OutputError, match=r"held_out\.csv"):
        started().claim("held_out.csv")


def test_the_results_of_the_first_release_are_replaced():
    started()
    for name in "held_out.csv", "roc.png":
        Path("run", name).write_text("old")
    Path("run/metrics.json").write_text('{"format_version": 1, "version": "0.1.0"}')
    started().finish({}, {})
    started().claim("held_out.csv")


def test_a_run_that_was_stopped_in_a_used_folder_resumes_and_the_earlier_results_keep_their_config():
    started(shots=1).finish({}, {})
    started(shots=2).checkpointed("fold0", "data", lambda: 2)
    assert "shots: 1" in Path("run/config.yaml").read_text()
    run = started(shots=2, resume=True)
    assert run.checkpointed("fold0", "data", pytest.fail) == 2
    run.finish({}, {})
    assert "shots: 2" in Path("run/config.yaml").read_text()


def test_reports_carry_their_warnings_also_those_of_a_resumed_fold(no_figures, toy, capsys):
    np.savez("x.npz", features=np.vstack([toy.x, toy.x]), labels=np.tile(toy.y, 2))
    few = ["protocol=few_shot", "shots=16", "methods=[mine]"]
    report = train("run", *few)
    unlucky, copies = report["warnings"]
    assert "copies" in copies and unlucky == "Unlucky."
    assert train("run", *few, "resume=true") == report and Path("fits").read_text() == "."
    main(["compare", "run", "--output", "table.md", "--output", "table.tex"])
    assert all("Unlucky." in Path(name).read_text() for name in ("table.md", "table.tex"))


def test_names_are_not_read_by_one_network_and_images_by_another():
    with pytest.raises(SystemExit, match="dinov2-small"):
        main(["train", "+experiment=few_shot", "data=glyphs", "image_features=dinov2_small"])
