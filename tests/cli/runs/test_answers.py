"""What the commands answer for a table of runs, and the files that they write."""

import datetime
import json
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import zsl

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("beside_a_model")]


def written(zsl_, command):
    zsl_(f"{command} --output out.csv --force")
    return pd.read_csv("out.csv")


def test_the_users_cells_come_back_as_they_were(zsl_):
    Path("a.csv").write_text("Plan\n\njob;LOAD;sag;wood;gap\n007;14,5;-2.30;Oak;1,8\n=1+1;60;;birch;2\n")
    zsl_("predict m.pt a.csv --output b.csv")
    header, first, second = (line.split(",") for line in Path("b.csv").read_text().splitlines())
    assert header == [
        "job",
        "LOAD",
        "sag",
        "wood",
        "gap",
        "sag predicted",
        "sag low",
        "sag high",
        "extrapolated",
    ]
    assert (first[:5], second[0]) == (["007", "14.5", "-2.30", "Oak", "1.8"], "'=1+1")
    assert second[-1] == "1"


def test_a_workbooks_truth_values_and_dates_come_back_as_they_were(zsl_):
    book, row = openpyxl.Workbook(), [2, "oak", 20, True, datetime.datetime(2026, 3, 1), "007"]
    book.active.append(["gap", "wood", "load", "approved", "day", "lot"])
    book.active.append(row)
    book.save("a.xlsx")
    zsl_("predict m.pt a.xlsx --output b.csv")
    zsl_("predict m.pt a.xlsx --output b.xlsx")
    assert Path("b.csv").read_text().splitlines()[1].startswith("2,oak,20,TRUE,2026-03-01,007,")
    assert [cell.value for cell in openpyxl.load_workbook("b.xlsx").active[2][:6]] == row


def test_a_workbooks_true_and_false_are_the_only_answers(zsl_, runs):
    runs.assign(wood=runs.wood == "oak").to_excel("a.xlsx", index=False)
    zsl_("fit a.xlsx --conditions gap --outputs sag --output a.pt")
    assert written(zsl_, "solve a.pt --target 15 --fixed gap=2").wood.dtype == bool


def test_bookkeeping_in_the_runs_is_not_asked_of_a_plan(zsl_, runs):
    books = {
        "StdOrder": range(24),
        "run": range(24),
        "date": [f"2026-03-{1 + at // 4:02}" for at in range(24)],
    }
    runs.assign(**books).to_csv("a.csv", index=False)
    zsl_("fit a.csv --conditions gap,wood --outputs sag --output a.pt")
    assert written(zsl_, "predict a.pt plan.csv").equals(written(zsl_, "predict m.pt plan.csv"))


def test_compounds_whose_smiles_differ_in_case_get_their_own_answers(zsl_, runs):
    runs.replace({"oak": "Cc1ccccc1", "birch": "CC1CCCCC1"}).to_csv("a.csv", index=False)
    zsl_("fit a.csv --conditions gap,wood --outputs sag --output a.pt")
    Path("b.csv").write_text("gap,wood,load\n2,Cc1ccccc1,20\n2,CC1CCCCC1,20\n2,CCc1ccccc1,20\n")
    found = written(zsl_, "predict a.pt b.csv")
    assert found.sag.tolist()[:2] == pytest.approx([10, 15], rel=0.1)
    assert found["new task"].tolist() == [0, 0, 1]


def test_text_that_looks_like_a_formula_stays_text_in_a_workbook(zsl_):
    Path("a.csv").write_text("=job,gap,wood,load\n=1+1,2,oak,20\n")
    zsl_("suggest m.pt a.csv -n 1 --output b.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook("b.xlsx").active]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=job", "s"), ("=1+1", "s")]


def test_solve_follows_what_an_update_taught(zsl_):
    pd.read_csv("plan.csv").assign(sag=[11, 18.3, 25.7]).to_csv("new.csv", index=False)
    zsl_("predict m.pt new.csv --output both.csv")  # which keeps the measured column
    zsl_("update m.pt both.csv")
    found = written(zsl_, "solve m.pt --target 18.3 --fixed gap=1.5 wood=oak")
    assert found.load.tolist() == pytest.approx([25], rel=0.05)


def test_units_are_kept_and_another_is_refused(zsl_, runs):
    runs.assign(gap=runs.gap.map("{} mm".format), load=runs.load.map("{}%".format)).to_csv(
        "a.csv", index=False
    )
    zsl_("fit a.csv --conditions gap,wood --outputs sag --output a.pt")
    best = written(zsl_, "best a.pt --maximise sag --fixed gap=2mm,wood=oak --range load=:35% --step load=5")
    assert best.iloc[0, :3].tolist() == ["2 mm", "oak", "35%"]
    with pytest.raises(SystemExit, match=r"'cm'.*'mm'"):
        zsl_("best a.pt --maximise sag --fixed gap=0.2cm")


def test_nothing_is_clipped_but_at_declared_bounds(zsl_, runs):
    runs.assign(sag=45 - runs.load + runs.gap).to_csv("a.csv", index=False)
    Path("far.csv").write_text("gap,wood,load\n1,oak,50\n")
    zsl_("fit a.csv --conditions gap,wood --outputs sag --output a.pt")
    assert written(zsl_, "predict a.pt far.csv").sag[0] == pytest.approx(-4, abs=2)
    zsl_("fit a.csv --conditions gap,wood --outputs sag --bounds sag=0:100 --output a.pt")
    assert written(zsl_, "predict a.pt far.csv")["sag low"][0] >= 0


def test_a_blend_keeps_its_sum_and_one_that_breaks_it_is_flagged(zsl_):
    blends = pd.DataFrame(
        [(a, b, 100 - a - b) for a, b in product(range(10, 90, 20), repeat=2) if a + b < 100]
    )
    blends.columns = ["sand", "clay", "lime"]
    blends.assign(hold=0.2 * blends.sand + 0.8 * blends.lime).to_csv("a.csv", index=False)
    zsl_("fit a.csv --outputs hold --output a.pt")
    for command in "solve a.pt --target 40", "suggest a.pt --maximise hold", "best a.pt --minimise hold":
        assert written(zsl_, command).iloc[:, :3].sum(axis=1).to_numpy() == pytest.approx(100)
    Path("b.csv").write_text("sand,clay,lime\n70,70,70\n30,30,40\n")
    assert written(zsl_, "predict a.pt b.csv").extrapolated.tolist() == [1, 0]


def test_a_search_keeps_to_what_can_be_set(zsl_):
    found = written(
        zsl_, "suggest m.pt --target 12 --values gap=1,2 wood=OAK --range load=12:28 --step load=2 -n 4"
    )
    assert (len(found), set(found.wood)) == (4, {"oak"})
    assert set(found.gap) <= {1, 2}
    assert set(found.load) <= set(range(12, 29, 2))


def test_candidates_may_lack_a_fixed_column_and_a_new_name_is_flagged(zsl_):
    Path("a.csv").write_text("job,gap,load,sag\nA,1,10,1\nB,1,40,2\nC,3,20,3\n")
    found = written(zsl_, "suggest m.pt a.csv --fixed wood=larch --new --maximise sag -n 1")
    assert found[["job", "wood", "new task"]].to_numpy().tolist() == [["B", "larch", 1]]
    assert found.sag.isna().all()


def test_outputs_that_were_measured_apart_have_a_flag_each(zsl_, runs):
    runs.assign(creep=runs.sag.where(runs.load <= 20)).to_csv("a.csv", index=False)
    zsl_("fit a.csv --conditions gap,wood --outputs sag,creep --output a.pt")
    Path("b.csv").write_text("gap,wood,load\n2,oak,20\n2,oak,40\n")
    flags = written(zsl_, "predict a.pt b.csv")[["extrapolated", "sag extrapolated", "creep extrapolated"]]
    assert flags.to_numpy().tolist() == [[0, 0, 0], [1, 0, 1]]


def test_evaluate_leaves_out_the_learned_runs_and_its_reports_say_so(zsl_, runs):
    new = pd.read_csv("plan.csv").assign(sag=[11, 16, 25])
    pd.concat([runs[:5], new]).to_csv("a.csv", index=False)
    zsl_("evaluate m.pt a.csv --output a.json")
    zsl_("evaluate m.pt a.csv --output a.html")
    report = json.loads(Path("a.json").read_text("utf-8"))
    figures = report["outputs"]["sag"]["new"]
    assert figures["runs"] == 3
    assert figures["rmse"] == pytest.approx(np.sqrt(np.mean((zsl.load("m.pt").predict(new) - new.sag) ** 2)))
    assert figures["rmse_of_mean"] == pytest.approx(np.sqrt(np.mean((runs.sag.mean() - new.sag) ** 2)))
    [warning] = (each for each in report["warnings"] if "left out" in each)
    assert warning in Path("a.html").read_text("utf-8")


def test_names_stay_text_in_the_report(zsl_, runs):
    runs.rename(columns={"load": "<script>$x^$"}).to_csv("a.csv", index=False)
    zsl_("fit a.csv --outputs sag --output a.pt")
    zsl_("best a.pt --minimise sag --output a.html")
    page = Path("a.html").read_text("utf-8")
    assert ("<script" in page, "&lt;script&gt;$x^$" in page) == (False, True)


def test_explain_ranks_the_factors(zsl_):
    shares = written(zsl_, "explain m.pt --picture a.svg").set_index("factor").sag
    assert (shares.index[-1], shares.sum()) == ("wood", pytest.approx(1))
    zsl_("explain m.pt --picture a.svg")  # its own picture is replaced


def test_train_gives_the_model_that_fit_does(zsl_, runs):
    zsl_(
        "train +experiment=runs data.table=runs.csv output_dir=run "
        "data.conditions=[gap,wood] data.outputs=[sag]"
    )
    assert zsl.load("run/model.pt").predict(runs) == pytest.approx(zsl.load("m.pt").predict(runs))
    rows, metrics = pd.read_csv("run/held_out.csv"), json.loads(Path("run/metrics.json").read_text("utf-8"))
    assert rows.measured.tolist() == runs.sag.tolist()
    rmse = np.sqrt(np.mean((rows.predicted - rows.measured) ** 2))
    assert metrics["methods"]["combined"]["rmse"] == pytest.approx(rmse)
