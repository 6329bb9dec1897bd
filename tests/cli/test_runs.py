"""The commands on a table of runs, and the engineer's guide."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.benchmark import regressor as benchmark
from zsl.cli.main import main
from zsl.data.sets import runs

pytestmark = pytest.mark.slow
GUIDE = (Path(__file__).parents[2] / "docs/guides/process-runs.md").read_text("utf-8")
FIT = "fit runs.csv --conditions thickness,material --inputs force --outputs depth --output model.pt"
SOLVE = "solve model.pt --fixed thickness=1.8 material=steel --target"


def zsl_(command):
    main(shlex.split(command))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.S)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(blocks("python")[0], {})
        zsl_(FIT)
    return folder


@pytest.fixture(autouse=True)
def beside_a_model(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted, tmp_path / "copy"))


def test_the_guide_runs(capsys):
    for command in "".join(blocks("sh")).splitlines():
        zsl_(command.removeprefix("zsl "))
    printed = capsys.readouterr().out
    assert re.search(
        r"this model .* 90% interval(.|\n)*pooled Gaussian process.*\n.*pooled boosting", printed
    )
    assert Path("model-curves.png").stat().st_size > 10_000
    first, planned = pd.read_csv("predicted.csv"), pd.read_csv("settings.csv")
    pd.testing.assert_frame_equal(first[planned.columns], planned)
    assert first.depth.tolist() == pytest.approx(planned.force**1.5 / 1.8, rel=0.1)
    new = pd.read_csv("new_runs.csv")
    assert zsl.load("model.pt").predict(new) == pytest.approx(new.depth, rel=0.03)
    names = {}
    exec(blocks("python")[1], names)
    assert names["model"].predict(names["found"]) == pytest.approx([10], abs=0.01)


def test_train_gives_the_model_that_fit_does():
    columns = "data.conditions=[thickness,material] data.inputs=[force] data.outputs=[depth]"
    zsl_(f"train +experiment=runs data.table=runs.csv {columns} output_dir=run")
    assert zsl.load("run/model.pt").summary() == zsl.load("model.pt").summary()
    rows, metrics = pd.read_csv("run/held_out.csv"), json.loads(Path("run/metrics.json").read_text("utf-8"))
    assert rows.measured.tolist() == pd.read_csv("runs.csv").depth.tolist()
    assert metrics["methods"]["combined"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((rows.predicted - rows.measured) ** 2))
    )


def test_the_users_cells_come_back_as_they_were(capsys):
    Path("a.csv").write_text(
        "Plan\n\njob;FORCE;depth;material;thickness\n007;4,5;-2.30;Steel;1,8\n=1+1;12;;brass;2\n"
    )
    zsl_("predict model.pt a.csv --output b.csv --level 0.5")
    header, first, second = (line.split(",") for line in Path("b.csv").read_text().splitlines())
    assert header[1:] == [
        "FORCE",
        "depth",
        "material",
        "thickness",
        "depth predicted",
        "depth low",
        "depth high",
        "extrapolated",
    ]
    assert (first[:5], second[0]) == (["007", "4.5", "-2.30", "Steel", "1.8"], "'=1+1")
    assert (first[-1], second[-1]) == ("0", "1")
    assert capsys.readouterr().err.count("'force' goes to 12") == 1


def test_update_refuses_the_models_own_predictions():
    for command in ("predict", "suggest"):
        zsl_(f"{command} model.pt settings.csv --output a.csv")
        with pytest.raises(SystemExit, match="'depth' holds the model's own predictions"):
            zsl_("update model.pt a.csv")
    zsl_("predict model.pt new_runs.csv --output b.csv")  # which keeps the measured column
    zsl_("update model.pt b.csv")


def test_inputs_default_to_the_other_columns_and_each_output_has_its_flag(capsys):
    table = pd.read_csv("runs.csv")
    table.assign(wear=table.depth.where(table.force <= 6)).to_csv("a.csv", index=False)
    zsl_("fit a.csv --conditions thickness,material --outputs depth,wear --output a.pt")
    zsl_("predict a.pt settings.csv --output b.csv")
    flags = pd.read_csv("b.csv")[["depth extrapolated", "wear extrapolated"]]
    assert flags.T.to_numpy().tolist() == [[0] * 5, [0, 0, 1, 1, 1]]
    zsl_("update a.pt new_runs.csv")
    printed = "".join(capsys.readouterr())
    assert "other columns: 'force'." in printed
    assert "no column 'wear'" in printed


def test_a_table_is_read_as_people_save_it():
    Path("a.csv").write_text(
        "T;machine;kind;y;z\n1,5;1;Soft;2;n/a\n2;2;soft;;3\n;;;;\n3;1;soft;4;5\n4;;yes;-;\n"
    )
    with pytest.warns(zsl.ZslWarning, match="Soft = soft"):
        data = runs.read_runs("a.csv", ["t", "machine"], "kind", ["y", "z"], categories="machine")
    assert data.frame.to_numpy().tolist() == [[1.5, "1", "soft"], [2, "2", "soft"], [3, "1", "soft"]]
    np.testing.assert_array_equal(data.y, [[2, np.nan], [np.nan, 3], [4, 5]])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (FIT.replace("--outputs depth", ""), "Add --outputs"),
        (f"{FIT} --seed -1", "seed must be"),
        (FIT.replace("runs.csv", "slip.csv"), "row 3, column 'force': '4x'"),
        ("predict model.pt wood.csv", "'wood' in row 2"),
        ("predict model.pt settings.csv --output settings.csv", "is an input"),
        ("predict model.pt settings.csv --output a.html", "must name a .csv"),
        ("update model.pt settings.csv", "no column 'depth'"),
        ("suggest model.pt settings.csv -n 99", "from 1 to"),
        (f"{SOLVE} 500", "No inputs in the measured range reach 500"),
        (f"{SOLVE} 1,250", "plain number"),
        ("solve model.pt --target 5 --fixed thickness=2", "'material' has none"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(command, cause):
    Path("slip.csv").write_text("thickness,material,force,depth\n1,a,2,3\n2,a,4x,3\n3,a,2,3\n")
    Path("wood.csv").write_text("thickness,material,force\n1,wood,2\n")
    before = Path("model.pt").read_bytes()
    with pytest.raises(SystemExit, match=cause):
        zsl_(command)
    assert Path("model.pt").read_bytes() == before


def test_the_comparison_on_real_tables(monkeypatch):
    Path("regression").mkdir()
    pd.read_csv("runs.csv").query("material == 'steel'").to_csv("regression/press.csv")
    monkeypatch.setenv("ZSL_DATA_DIR", str(Path.cwd()))
    monkeypatch.setitem(runs.REAL_TABLES, "press", ("thickness", "force", "depth"))
    zsl_("train +experiment=real_tables tables=[press] output_dir=run")
    figures = json.loads(Path("run/metrics.json").read_text("utf-8"))["tables"]["press"]
    rival = min(figures["rmse"]["pooled_gaussian_process"], figures["rmse"]["pooled_boosting"])
    assert figures["rmse_over_rival"] == pytest.approx(figures["rmse"]["combined"] / rival)
    assert figures["after_over_before"]["random"] < 0.5


def test_the_benchmark_stage():
    fit, *others = benchmark.run(quick=True)
    assert "40 rows of 8 tasks" in fit.name
    assert len(others) == 4
