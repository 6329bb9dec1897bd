"""Working in rounds: the log of runs stays true, and nothing of the user's is lost."""

from pathlib import Path

import pandas as pd
import pytest

import zsl

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("beside_a_model")]
FIT = "fit runs.csv --conditions gap,wood --outputs sag --output m.pt"


def write_new(name, *sags, load=(15, 25, 35)):
    table = pd.DataFrame({"gap": 1.5, "wood": "Oak", "load": load[: len(sags)], "sag": sags})
    table.to_csv(name, index=False)
    return table


def answers():
    model, plan = zsl.load("m.pt"), pd.read_csv("plan.csv")
    return [*model.predict(plan), *model.predict_band(plan)[0]]


def test_a_file_given_twice_counts_once_and_repeats_in_it_count(zsl_):
    write_new("new.csv", 10, 10, load=(15, 15))
    assert "New runs: 2" in zsl_("update m.pt new.csv")
    once = answers()
    assert "New runs: 0" in zsl_("update m.pt new.csv")
    assert answers() == pytest.approx(once)


def test_a_longer_log_adds_only_its_new_rows(zsl_, runs):
    pd.concat([runs, write_new("new.csv", 10, 16.5)]).to_csv("log.csv", index=False)
    assert "New runs: 2, numbered 25 to 26" in zsl_("update m.pt log.csv")
    assert len(zsl.load("m.pt").runs_) == 26


@pytest.mark.parametrize("which", ["25-25", "wrong.csv", "--round 1"])
def test_a_typo_is_taken_back(zsl_, which):
    write_new("wrong.csv", 19)
    write_new("right.csv", 10)
    zsl_("update m.pt right.csv --output clean.pt")
    zsl_("update m.pt wrong.csv")
    assert "zsl remove-runs m.pt 25" in zsl_("update m.pt right.csv")
    assert zsl_("list-runs m.pt").splitlines()[25].split() == ["25", "1", "1.5", "oak", "15", "19"]
    zsl_(f"remove-runs m.pt {which}")
    assert answers()[:3] == pytest.approx(zsl.load("clean.pt").predict(pd.read_csv("plan.csv")))


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_only_what_is_filled_into_a_suggestion_is_learned(zsl_, name):
    read, write = (pd.read_csv, "to_csv") if name == "next.csv" else (pd.read_excel, "to_excel")
    zsl_(f"suggest m.pt plan.csv --output {name}")
    zsl_(f"suggest m.pt plan.csv --output {name}")  # nothing is lost yet
    sheet = read(name)
    assert sheet.sag.isna().all()
    assert sheet["sag predicted"].tolist() == pytest.approx(sheet.load / 1.5, rel=0.2)
    sheet.loc[0, "sag"] = round(sheet.load[0] / 1.5, 1)
    getattr(sheet, write)(name, index=False)
    with pytest.raises(SystemExit, match="--force"):
        zsl_(f"suggest m.pt plan.csv --output {name}")
    zsl_(f"update m.pt {name}")
    assert zsl.load("m.pt").runs_.sag.tolist()[24:] == [sheet.sag[0]]
    zsl_(f"suggest m.pt plan.csv --output {name}")  # the model has what was filled in
    assert read(name).sag.isna().all()


def test_a_workbook_that_gained_a_sheet_is_not_replaced(zsl_):
    zsl_("predict m.pt plan.csv --output a.xlsx")
    with pd.ExcelWriter("a.xlsx", engine="openpyxl", mode="a") as book:
        pd.DataFrame({"note": ["mine"]}).to_excel(book, sheet_name="notes")
    with pytest.raises(SystemExit, match="--force"):
        zsl_("predict m.pt plan.csv --output a.xlsx")


def test_predictions_are_not_learned_as_measurements(zsl_):
    zsl_("predict m.pt plan.csv --output a.csv")
    pd.read_csv("a.csv").iloc[:, :4].to_csv("b.csv", index=False)
    for command in "update m.pt a.csv", "update m.pt b.csv", FIT.replace("runs.csv", "a.csv"):
        with pytest.raises(SystemExit, match="prediction"):
            zsl_(command)


def test_a_column_that_was_constant_counts_once_it_varies(zsl_, runs):
    runs.assign(speed=100).to_csv("runs.csv", index=False)
    zsl_(FIT)
    plan = pd.read_csv("plan.csv")
    write_new("new.csv", 20, 33, 47).assign(speed=300).to_csv("new.csv", index=False)
    zsl_("update m.pt new.csv")
    slow, fast = (zsl.load("m.pt").predict(plan.assign(speed=speed)) for speed in (100, 300))
    assert slow == pytest.approx(plan.load / 1.5, rel=0.2)
    assert fast == pytest.approx([20, 33, 47], rel=0.2)


def test_a_refit_keeps_the_updates_or_is_refused(zsl_):
    write_new("new.csv", 10)
    zsl_("update m.pt new.csv")
    with pytest.raises(SystemExit, match="--force"):
        zsl_(FIT)
    zsl_("list-runs m.pt --output log.csv")
    before, listing = zsl.load("m.pt").runs_, zsl_("list-runs m.pt")
    zsl_(FIT.replace("runs.csv", "log.csv"))
    assert zsl_("list-runs m.pt") == listing
    pd.testing.assert_frame_equal(zsl.load("m.pt").runs_, before, check_dtype=False, check_categorical=False)


def test_runs_keep_their_numbers_when_others_are_removed(zsl_):
    write_new("new.csv", 10, 16.5, 23)
    zsl_("update m.pt new.csv")
    zsl_("remove-runs m.pt 25")
    with pytest.raises(SystemExit, match="no run 25"):
        zsl_("remove-runs m.pt 25")
    zsl_("remove-runs m.pt 26")
    assert zsl_("list-runs m.pt").splitlines()[-1].split() == ["27", "1", "1.5", "oak", "35", "23"]


def test_descriptions_can_be_added_alone_and_a_refit_does_not_drop_them_or_the_bounds(zsl_, runs):
    woods = [*runs.wood.unique(), "ash"]
    pd.DataFrame({"wood": woods, "density": [0.5, 0.7, 0.6]}).to_csv("woods.csv", index=False)
    zsl_(f"{FIT} --bounds sag=0:")
    zsl_("update m.pt --descriptions woods.csv")
    model = zsl.load("m.pt")
    assert set(model.descriptions_.index) == set(woods) and len(model.runs_) == len(runs)
    with pytest.raises(SystemExit, match="--bounds and --descriptions"):
        zsl_(FIT)
    zsl_(f"{FIT} --bounds sag=0: --descriptions woods.csv")


def test_a_log_that_was_added_to_is_not_replaced(zsl_):
    zsl_("list-runs m.pt --output log.csv")
    zsl_("list-runs m.pt --output log.csv")
    with Path("log.csv").open("a") as log:
        log.write("25,1,1.5,oak,15,10\n")
    with pytest.raises(SystemExit, match="--force"):
        zsl_("list-runs m.pt --output log.csv")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (FIT.replace("--outputs sag", ""), "--outputs"),
        (FIT.replace("m.pt", "mine.pt"), "--force"),
        (f"{FIT} --bounds sag=5", "LOW:HIGH"),
        ("predict m.pt plan.csv --output plan.csv", "is an input"),
        ("predict m.pt plan.csv --output runs.csv", "--force"),
        ("predict m.pt plan.csv --output a.json", r"\.csv"),
        (FIT.replace("m.pt", "report.html"), "zsl explain"),
        ("list-runs m.pt --output runs.csv", "--force"),
        ("update m.pt runs.csv --output mine.pt", "--force"),
        ("remove-runs m.pt 1 --output mine.pt", "--force"),
        ("explain m.pt --output mine.html", "--force"),
        ("update m.pt plan.csv", "'sag'"),
        ("update m.pt slip.csv", "'brich'.*'birch'.*--new"),
        ("best m.pt --maximise sag --fixed wood=brich", "'birch'.*--new"),
        ("best m.pt --fixed wood=oak", "--maximise"),
        ("best m.pt --maximise sags", "'sag'"),
        ("suggest m.pt --maximise sag --subject-to \"__import__('os')\"", "import"),
        ("best m.pt --maximise sag --fixed load=20 --range load=30:40", "'load' is fixed"),
        ("remove-runs m.pt 25", "1 to 24"),
        ("remove-runs m.pt slip.csv", "row 2"),
        ("evaluate m.pt runs.csv", "zsl explain"),
        ("solve m.pt --fixed gap=2 wood=oak --target 500", "nearest.*load"),
        ("solve m.pt --fixed gap=2 wood=oak --target 1,250", "1,250"),
        ("solve m.pt --fixed gap=2 --target 5", "'wood'"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(zsl_, command, named):
    Path("slip.csv").write_text("gap,wood,load,sag\n1,brich,20,25\n")
    for name in "mine.pt", "mine.html":
        Path(name).write_text("mine")
    before = {path: path.read_bytes() for path in Path().glob("[!.]*")}
    with pytest.raises(SystemExit, match=named):
        zsl_(command)
    assert {path: path.read_bytes() for path in Path().glob("[!.]*")} == before


def test_an_update_does_not_replace_the_runs_added_to_another_model(zsl_):
    write_new("first.csv", 10)
    write_new("second.csv", 11)
    for _ in range(2):  # the same runs lose nothing
        zsl_("update m.pt first.csv --output other.pt")
    with pytest.raises(SystemExit, match="--force"):
        zsl_("update m.pt second.csv --output other.pt")
    assert zsl.load("other.pt").runs_.sag.iloc[-1] == 10
