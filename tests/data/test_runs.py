"""Tables of runs as people keep them: what becomes a run, an input, a number and a category."""

import datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest

from zsl.data.sets.runs import read_descriptions, read_runs
from zsl.data.sets.tasks import read_tasks
from zsl.errors import AmbiguousInputError, DataError, DataWarning

pytestmark = pytest.mark.filterwarnings("error::zsl.errors.ZslWarning")
RUNS = pd.DataFrame(product([1.5, 2, 4], ["oak", "ash"], [10, 20, 40]), columns=["gap", "wood", "load"])
RUNS["sag"] = (RUNS.load**1.2 / RUNS.gap + 3 * (RUNS.wood == "ash")).round(2)
COUNT = len(RUNS)


@pytest.fixture
def read(tmp_path):
    def read(table, inputs=None, conditions="gap", suffix="csv", separator=",", **options):
        path = tmp_path / f"runs.{suffix}"
        table.to_excel(path, index=False) if suffix == "xlsx" else table.to_csv(
            path, sep=separator, index=False
        )
        return read_runs(path, conditions, inputs, "sag", **options)

    return read


def with_cell(column, row, value, table=RUNS):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def with_rows(*rows, table=RUNS):
    return pd.concat([table, pd.DataFrame(rows)])


SUMS, MEANS = (dict(RUNS.drop(columns="wood").agg(way).round(2)) for way in ("sum", "mean"))
NUMBERED = RUNS.assign(run=range(1, COUNT + 1))[["run", *RUNS]]


@pytest.mark.parametrize(
    "table",
    [
        with_rows(SUMS | {"run": "Total"}, table=NUMBERED),
        with_rows({"run": "Average:", "sag": 9}, {"run": "Std Dev", "sag": 2}, table=NUMBERED),
        with_rows({"gap": "Grand Total", "sag": 1}),
        with_rows(MEANS | {"wood": "Mittelwert"}),
        with_rows(SUMS | {"wood": "TOTAL"}, MEANS | {"wood": "mean"}),
        with_rows(SUMS | {"wood": "yhteensä"}),
        with_rows({"sag": SUMS["sag"]}),
        with_rows({"gap": 2.5, "wood": "Average", "load": 23, "sag": round(MEANS["sag"])}),
        with_rows(SUMS | {"run": "Summa"}, MEANS | {"run": "Keskiarvo"}, table=NUMBERED),
        with_rows({"gap": "Ø", "sag": MEANS["sag"]}),
        pd.concat(
            [with_rows({"gap": f"{gap} Total", "sag": 1}, table=own) for gap, own in RUNS.groupby("gap")]
        ),
    ],
)
def test_a_summary_row_is_no_run(read, table):
    with pytest.warns(DataWarning, match=f"row.* {len(table) + 1}"):
        runs = read(table)
    assert runs.y.sag.tolist() == RUNS.sag.tolist()


def test_a_centre_point_at_the_end_is_a_run(read):
    table = pd.DataFrame([(1, 10, 4), (1, 30, 6), (3, 10, 8), (3, 30, 10), (2, 20, 7)])
    assert len(read(table.set_axis(["gap", "load", "sag"], axis=1)).frame) == 5


def test_a_category_or_remark_with_a_summarys_word_is_a_run(read):
    table = RUNS.assign(
        wood=RUNS.wood.map({"oak": "min", "ash": "total"}), notes=["average", *[""] * (COUNT - 1)]
    )
    assert len(read(table[["wood", "gap", "load", "sag", "notes"]]).frame) == COUNT


@pytest.mark.parametrize("column", ["load", "sag"])
def test_a_word_among_numbers_is_refused_by_its_row(read, column):
    with pytest.raises(DataError, match=f"row 5, column '{column}': 'no'"):
        read(with_cell(column, 3, "no"))


def test_numbers_that_may_have_grouped_digits_get_a_question(read):
    table = RUNS.assign(load=RUNS.load.map({10: "500", 20: "1.000", 40: "1.500"}), sag=RUNS.sag.astype(int))
    table["gap"] = (table.gap * 2).astype(int)
    with pytest.raises(AmbiguousInputError, match="--decimal"):
        read(table, separator="\t")
    assert set(read(table, separator="\t", decimal=",").frame.load) == {500, 1000, 1500}


def test_grades_that_are_mostly_numbers_name_the_option(read):
    table = RUNS.assign(load=RUNS.load.map({10: "304", 20: "316", 40: "316L"}))
    with pytest.raises(DataError, match="--categories 'load'"):
        read(table)
    assert set(read(table, categories="load").frame.load) == {"304", "316", "316L"}


ORDER = np.random.default_rng(0).permutation(COUNT)


@pytest.mark.parametrize(
    "columns",
    [
        {"Run No.": np.arange(COUNT) // 2},
        {"lfd": 100 + ORDER + (ORDER > 9)},
        {"Sample": [f"S-{at}" for at in ORDER]},
        {"StdOrder": ORDER, "RunOrder": range(COUNT), "PtType": ORDER % 2, "Blocks": 1 + ORDER // 9},
        {"when": [f"2026-03-{1 + at // 4:02}" for at in range(COUNT)]},
        {"when": [f"{1 + at // 4}/3/2026 14:30" for at in range(COUNT)]},
        {"Nr.": np.arange(COUNT) % 6 + 1, "ID": np.arange(COUNT) + 1.0, "Lot": 1000 + 7 * ORDER},
        {
            "a": ["5-Jan", "6-Jan"] * 9,
            "b": [20260105, 20260106] * 9,
            "c": ["2026年1月5日", "2026年1月6日"] * 9,
        },
        {"seen": ["cracked", *[""] * (COUNT - 1)], "spare": ""},
    ],
)
def test_bookkeeping_is_no_input(read, columns):
    runs = read(RUNS.assign(**columns))
    assert list(runs.frame) == ["gap", "wood", "load"]
    assert all(repr(name) in " ".join(runs.notes) for name in columns)


def test_a_sweep_and_a_setting_with_a_bookkeepers_name_are_inputs(read):
    sweep = pd.DataFrame({"hours": range(1, 9), "sag": [3, 1, 4, 1, 5, 9, 2, 6]})
    assert list(read(sweep, conditions=None).frame) == ["hours"]
    table = RUNS.rename(columns={"load": "ID", "wood": "pattern"})
    assert list(read(table).frame) == ["gap", "pattern", "ID"]


@pytest.mark.parametrize(
    ("suffix", "dates"),
    [
        ("csv", ["1970-01-02", "1970-02-01 12:00"]),
        ("csv", ["02.01.1970", "01.02.1970 12:00"]),
        ("csv", ["Friday, January 2, 1970", "1970年2月1日 12:00"]),
        ("xlsx", [datetime.date(1970, 1, 2), datetime.datetime(1970, 2, 1, 12)]),
    ],
)
def test_a_date_that_is_asked_for_is_a_number(read, suffix, dates):
    runs = read(RUNS.assign(day=dates * (COUNT // 2)), ["day"], suffix=suffix)
    assert runs.frame.day.tolist()[:2] == [1, 31.5]


def test_a_date_with_two_readings_gets_a_question(read):
    with pytest.raises(AmbiguousInputError, match="01/02/2026"):
        read(RUNS.assign(day=["01/02/2026", "03/02/2026"] * (COUNT // 2)), ["day"])


def test_a_column_that_looks_measured_gets_a_question(read):
    table = RUNS.assign(roughness=np.random.default_rng(0).normal(50, 9, COUNT).round(1))
    with pytest.raises(AmbiguousInputError, match=r"'roughness'.*--inputs 'wood,load'"):
        read(table)
    assert list(read(table.drop(columns=["wood", "load"])).frame) == ["gap", "roughness"]


def test_a_coarse_measurement_is_asked_about_and_the_odd_settings_of_a_search_are_not(read):
    table, random = pd.concat([RUNS] * 3, ignore_index=True), np.random.default_rng(0)
    with pytest.raises(AmbiguousInputError, match="'stretch' look"):
        read(table.assign(stretch=random.normal(1.7, 0.8, len(table)).round(1)))
    searched = RUNS[:16].assign(load=random.uniform(10, 40, 16).round(1))
    assert list(read(pd.concat([table, searched])).frame) == ["gap", "wood", "load"]


@pytest.mark.parametrize("mark", ["*", ".", "•", "PENDING", "#N/A", "n/a", ""])
def test_a_mark_for_a_missing_output_skips_the_row(read, mark):
    runs = read(with_cell("load", 2, "", with_cell("sag", 2, mark)))
    assert runs.y.sag.tolist() == RUNS.sag.drop(2).tolist()


def test_a_loggers_code_for_no_reading_skips_the_row(read):
    with pytest.warns(DataWarning, match="row 4: -9999"):
        assert len(read(with_cell("sag", 2, -9999)).y) == COUNT - 1
    assert len(read(with_cell("sag", 2, -999, RUNS.assign(sag=-20 * RUNS.sag))).y) == COUNT


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_true_and_false_are_categories(read, suffix):
    column = read(RUNS.assign(wood=RUNS.wood == "oak"), suffix=suffix).frame.wood
    assert [each.upper() for each in column.cat.categories] == ["FALSE", "TRUE"]


def test_inputs_and_outputs_with_one_unit_are_numbers(read):
    runs = read(
        RUNS.assign(
            gap=RUNS.gap.map("{} mm".format), load=RUNS.load.map("{}%".format), sag=RUNS.sag.map("{}%".format)
        )
    )
    assert runs.frame.attrs["units"] == {"gap": "mm", "load": "%", "sag": "%"}
    assert (runs.frame.load.tolist(), runs.y.sag.tolist()) == (RUNS.load.tolist(), RUNS.sag.tolist())


def test_two_spellings_of_a_unit_are_one(read):
    table = RUNS.assign(load=RUNS.load.map({10: "1 day", 20: "3 days", 40: "7 days"}))
    assert set(read(table).frame.load) == {1, 3, 7}


def test_mixed_units_are_refused_and_labels_are_no_units(read):
    with pytest.raises(DataError, match="row 4, column 'load'"):
        read(RUNS.assign(load=RUNS.load.map({10: "10 min", 20: "20 min", 40: "1 h"})))
    assert read(RUNS.assign(load=RUNS.load.map("{}a".format))).frame.load.dtype == "category"


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("c1ccccc1", "C1CCCCC1", 2),
        ("Cc1ccccc1", "CC1CCCCC1", 2),
        ("Co", "CO", 2),
        ("CoCl2", "COCl2", 2),
        ("Aa", "aa", 2),
        ("Steel", "steel", 1),
        ("Al", "AL", 1),
        ("Cu", "cu", 1),
        ("PP", "pp", 1),
        ("B11", "b11", 1),
        ("XPhos", "xphos", 1),
        ("Cs2CO3", "cs2co3", 1),
        ("No", "NO", 1),
    ],
)
def test_case_tells_categories_apart_only_where_it_can_mean_something(read, one, other, count):
    with pytest.warns(DataWarning, match=other):
        runs = read(RUNS.assign(wood=RUNS.wood.map({"oak": one, "ash": other})))
    assert runs.frame.wood.nunique() == count


def test_hpm_reads_a_table_as_fit_does(tmp_path):
    table = with_rows(
        {"gap": "Total", "sag": 1}, table=with_cell("sag", 0, "*").assign(load=RUNS.load.map("{} N".format))
    )
    table.to_csv(tmp_path / "runs.csv", index=False)
    with pytest.warns(DataWarning):
        tasks = read_tasks(tmp_path / "runs.csv", "gap", "load", "sag").tasks
    assert [len(task.x) for task in tasks] == [5, 6, 6]


def test_descriptions_are_joined_by_the_runs_spelling(tmp_path):
    (tmp_path / "d.csv").write_text("id;name;density;about\n1;OAK;0,7;hard\n2;elm;0,55;tough\n")
    described = read_descriptions(tmp_path / "d.csv", {"wood": ["ash", "oak"]})
    assert described.index.name == "wood"
    assert described.to_dict("index") == {
        "oak": {"density": 0.7, "about": "hard"},
        "elm": {"density": 0.55, "about": "tough"},
    }


SAMPLES = RUNS.assign(sample=[f"S{at}" for at in range(COUNT)])[["sample", *RUNS]]


@pytest.mark.parametrize("statistics", [["mean"], ["mean", "std"], ["std", "mean", "sem"]])
@pytest.mark.parametrize("repeats_settings", [False, True])
def test_the_statistics_after_each_group_are_no_runs(read, statistics, repeats_settings):
    runs = SAMPLES.assign(load=20) if repeats_settings else SAMPLES
    parts = []
    for _, group in runs.groupby(np.arange(COUNT) // 3):
        rows = group[["gap", "load", "sag"]].agg(statistics).round(2).assign(wood=group.wood.iloc[0])
        rows = rows.assign(**group[["gap", "load"]].iloc[0]) if repeats_settings else rows
        parts += [group, rows.assign(sample=statistics)]
    with pytest.warns(DataWarning, match="summary"):
        assert read(pd.concat(parts), ["wood", "load"]).y.sag.tolist() == RUNS.sag.tolist()


@pytest.mark.parametrize("label", ["n", "SE", "S.D.", "95% CI", "Écart-type"])
def test_what_follows_a_closing_mean_among_ids_is_no_run(read, label):
    last = {"sample": label, "gap": 0.3, "wood": "oak", "load": 3, "sag": 1.1}
    with pytest.warns(DataWarning, match="summary"):
        runs = read(
            with_rows({"sample": "Mean", "wood": "oak", **MEANS}, last, table=SAMPLES), ["wood", "load"]
        )
    assert runs.y.sag.tolist() == RUNS.sag.tolist()


@pytest.mark.parametrize(("table", "label"), [(NUMBERED, "Target"), (SAMPLES, "USL")])
def test_a_specification_below_the_runs_is_no_run(read, table, label):
    with pytest.warns(DataWarning, match="summary"):
        runs = read(
            with_rows({table.columns[0]: label, "gap": 2, "wood": "oak", "load": 20, "sag": 1}, table=table)
        )
    assert runs.y.sag.tolist() == RUNS.sag.tolist()


@pytest.mark.parametrize("names", [("min", "max"), ("Se", "N")])
def test_alternating_categories_with_a_statistics_name_are_runs(read, names):
    table = RUNS.assign(wood=list(names) * (COUNT // 2))[["wood", "gap", "load", "sag"]]
    assert len(read(table).frame) == COUNT


def test_a_second_table_below_the_runs_is_asked_about(read):
    with pytest.raises(AmbiguousInputError, match=f"row {COUNT + 2}"):
        read(with_rows({"gap": "Averages by gap"}, {"gap": 2, "wood": "oak", "load": 23.3, "sag": 24.6}))


@pytest.mark.parametrize("names", [("Y", "N"), ("good", "average")])
def test_a_level_that_changes_nothing_is_no_summary(read, names):
    rows = [(name, gap, 10 + at / 100) for gap in (1, 2, 4, 8) for at, name in enumerate(np.repeat(names, 2))]
    table = pd.DataFrame(rows, columns=["wood", "gap", "sag"])
    assert len(read(table, ["wood"]).frame) == len(table)
