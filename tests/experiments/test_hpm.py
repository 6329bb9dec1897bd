import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zsl
from zsl.benchmark import hpm as benchmark
from zsl.cli.main import main
from zsl.experiments.regression import family as hpm_family
from zsl.experiments.regression import table as hpm_table

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/methods/regressors.md"
OWN = ["+experiment=hpm_own", "data.table=runs.csv", "data.conditions=[thickness]", "data.inputs=[force]"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_figures(monkeypatch):
    for module in (hpm_family, hpm_table):
        monkeypatch.setattr(module, "save_figures", lambda *arguments: None)


def train(*arguments):
    main(["train", *arguments, "output_dir=run"])
    return json.loads(Path("run/metrics.json").read_text("utf-8"))


def runs():
    table = pd.DataFrame(
        [(t, f) for t in (1, 1.5, 2, 2.5, 3) for f in range(1, 9)], columns=["thickness", "force"]
    )
    return table.assign(depth=table.force**2 / table.thickness**3)


def test_beta_reproduces_the_paper_and_beats_it():
    metrics = train("+experiment=hpm_beta")
    measured = [row["measured"] for row in metrics["published"]]
    assert measured == pytest.approx([0.537, 0.512, 0.647, 0.695, 0.161, 0.412], abs=0.02)
    assert metrics["methods"][metrics["selected"]]["mse"] < 0.05
    assert metrics["methods"]["nearest_task"]["mse"] == pytest.approx(0.369, abs=0.001)
    assert metrics["methods"]["pooled"]["mse"] < metrics["methods"]["nearest_task"]["mse"]
    tags = EventAccumulator("run/tensorboard").Reload().Tags()
    assert set(tags["images"]) == {"predictions", "modes"}
    assert {"mse/hpm", "mse_by_task/hm"} <= set(tags["scalars"])


@pytest.mark.parametrize(
    ("overrides", "picked"),
    [
        ("head=linear", "linear"),
        ("head=polynomial head.degree=4", "polynomial of degree 4"),
        ("head=radial_basis model.direction=inverse model.n_components=2", "radial basis (cubic), inverted"),
        ("head=gaussian_process", "Gaussian process (matern)"),
        ("head=mlp head.steps=10", "MLP (32 × 32)"),
    ],
)
def test_hydra_chooses_the_head(no_figures, overrides, picked):
    assert train("+experiment=hpm_beta", "baselines=none", *overrides.split())["choices"][0]["head"] == picked


def test_hpm2_follows_a_moving_range():
    metrics = train("+experiment=hpm2_projectile", "baselines.pooled=null")
    assert metrics["bounds"] == "per_task"
    assert metrics["methods"]["hpm"]["mse"] < metrics["methods"]["linear_interpolation"]["mse"] / 100
    assert "pooled" not in metrics["methods"]


def test_many_inputs_are_drawn():
    train("+experiment=hpm_family", "data.name=plume", "model.n_landmarks=256", "baselines=none")
    assert {path.name for path in Path("run").glob("*.png")} == {"predictions.png", "modes.png"}


def test_the_examples_in_the_docs_run():
    page, names = PAGE.read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    assert names["model"].predict(names["x"]) == pytest.approx(np.exp(-0.7 * names["x"][:, 0]), abs=1e-4)

    table = pd.concat([runs().assign(hardness=hardness) for hardness in (100, 200)])
    table.assign(depth=table.depth / table.hardness).to_csv("runs.csv")
    Path("new.csv").write_text("thickness,hardness,force\n1.8,150,4.5\n")
    [command] = re.findall(r"zsl (train \+experiment=hpm_own.*)", page.replace("\\\n", ""))
    main([*shlex.split(command), "folds=2"])
    [row] = pd.read_csv("run/predictions.csv").to_dict("records")
    assert row["depth low"] <= row["depth"] <= row["depth high"]
    assert row["depth"] == pytest.approx(4.5**2 / 1.8**3 / 150, rel=1e-3)
    saved = zsl.load("run/model.pt").predict_model({"hardness": 150, "thickness": 1.8})
    assert saved.predict([4.5]) == pytest.approx([row["depth"]])


def test_a_task_left_out_reaches_no_source_scaler_or_choice(no_figures):
    def held_out(table):
        table.to_csv("runs.csv")
        train(*OWN, "data.outputs=[depth]", "baselines=none", "bounds=shared")
        rows = pd.read_csv("run/held_out.csv").query("force <= 8").set_index("thickness")
        return rows[["depth predicted", "depth low", "depth high"]]

    clean, spoiled = runs(), runs()
    spoiled.loc[spoiled.thickness == 3, "depth"] *= -1000
    spoiled.loc[len(spoiled)] = 3, 9, 0
    before, after = held_out(clean), held_out(spoiled)
    np.testing.assert_array_equal(after.loc[3], before.loc[3])
    assert not np.allclose(after.loc[2], before.loc[2])


def test_column_names_stay_text(capsys):
    table = pd.concat([runs().assign(speed=speed) for speed in (1, 2)])
    table.rename(columns={"depth": r"=$\bad$ [/深]"}).to_csv("runs.csv")
    names = ["data.inputs=[force,speed]", r"data.outputs='=$\bad$ [/深]'"]
    train(*OWN, *names, "data.new=[[4]]", "head=linear", "baselines=none")
    predictions = pd.read_csv("run/predictions.csv")
    assert (predictions.columns[3], len(predictions)) == (r"'=$\bad$ [/深]", 16)
    assert "'thickness' is 4, and theirs run from 1 to 3" in capsys.readouterr().err


def test_predictions_keep_the_order_asked_for_and_mark_extrapolation(no_figures):
    runs().to_csv("runs.csv")
    asked = [[1.8, 5], [2.2, 3], [1.8, 2], [9, 4], [2.2, 50]]
    pd.DataFrame(asked, columns=["thickness", "force"]).to_csv("new.csv")
    train(*OWN, "data.outputs=[depth]", "data.new=new.csv", "head=linear", "baselines=none")
    predictions = pd.read_csv("run/predictions.csv")
    assert predictions[["thickness", "force"]].to_numpy().tolist() == asked
    assert predictions.extrapolated.tolist() == [0, 0, 0, 1, 1]


def test_a_sweep_over_decades_with_a_short_task(no_figures, capsys):
    table = runs().assign(force=lambda rows: 10.0**rows.force)
    table.query("thickness != 3 or force < 1e6").to_csv("runs.csv")
    metrics = train(*OWN, "data.outputs=[depth]", "baselines=none", "head=linear")
    assert metrics["task_models"] == {"depth": {"polynomial of degree 2": 5}}
    assert zsl.load("run/model.pt").log_inputs == [0]
    assert "'thickness=3' cover only part" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "override", "cause"),
    [
        (40, "data.outputs=[dept]", "no column 'dept'"),
        (24, "seed=0", "Too few tasks .*'thickness=1.5'"),
        (40, "folds=2", "leaves 3 of the 5 tasks"),
        (40, "bounds=own", "Unknown bounds"),
        (40, "level=90", "between 0 and 1"),
    ],
)
def test_bad_input_is_one_line(rows, override, cause):
    runs()[:rows].to_csv("runs.csv")
    with pytest.raises(SystemExit, match=cause):
        train(*OWN, "data.outputs=[depth]", override)


def test_deep_drawing(data_dir, no_figures):
    """MAX_STRESS alone, since each output is fitted by itself."""
    columns = "data.conditions=[THICKNESS,INITIAL_STRESS,SATURATION,POWER] data.inputs=[FRICTION,BHF]"
    table = f"data.table={data_dir / 'regression' / 'deep_drawing_dataset.csv'}"
    metrics = train(
        "+experiment=hpm_own", table, *columns.split(), "data.outputs=MAX_STRESS", "baselines=none"
    )
    assert metrics["methods"]["hpm"]["rmse"] < 5
    assert metrics["methods"]["hpm"]["coverage"] > 0.85


def test_the_benchmark_stage():
    usual, tenfold = benchmark.run(quick=True)
    assert "50 landmarks" in usual.name
    assert "times the row above" in tenfold.note


def test_an_absurd_prediction_is_warned_of_and_other_columns_are_kept(data_dir, no_figures, capsys):
    Path("new.csv").write_text("patient,Wt,Dose,Time\n007,70,4.5,21\n")
    table = f"data.table={data_dir / 'regression' / 'theophylline.csv'}"
    columns = "data.conditions=[Wt,Dose] data.inputs=[Time] data.outputs=[conc] data.new=new.csv"
    train("+experiment=hpm_own", table, *columns.split(), "baselines=none", "folds=2")
    warned = capsys.readouterr().err
    assert re.search(r"'conc' is predicted as -4\d.* at Wt=70, Dose=4.5, Time=21, far outside", warned)
    assert "swing far from every measurement" in warned
    assert pd.read_csv("run/predictions.csv", dtype=str).patient.tolist() == ["007"]


@pytest.mark.parametrize("bounds", ["auto", "per_task"])
def test_a_task_that_covers_little_is_warned_of(no_figures, capsys, bounds):
    runs().query("thickness != 2 or force < 4").to_csv("runs.csv")
    train(*OWN, "data.outputs=[depth]", "baselines=none", "head=linear", f"bounds={bounds}")
    assert "The rows of 'thickness=2' cover only part" in capsys.readouterr().err
