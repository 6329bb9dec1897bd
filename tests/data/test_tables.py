import csv
import datetime

import numpy as np
import openpyxl
import pytest

from zsl.data.formats import texts as text_files
from zsl.data.formats.tables import read_table, write_table
from zsl.errors import AmbiguousInputError, DataError, UnknownNameError, UnreadableFileError, ZslError

COLUMNS = ["task name", "x", "y"]
NAMES, NUMBERS = ["Grünfink", "メジロ"], [[0.5, 1234.0], [-2.25, 7.0]]
CLEAN = "task name,x,y\nGrünfink,0.5,1234\nメジロ,-2.25,7\n"


def table_of(tmp_path, text, columns=COLUMNS):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv", columns)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n\n,,\n"),
        CLEAN.replace("task name,x,y", " Task_Name ,X, Y"),
        CLEAN.replace("0.5", '"0,5"').replace("-2.25", '"−2,25"'),
        CLEAN.replace("1234", '"1,234.0"'),
        CLEAN.replace("Grünfink,", '"Grünfink" ,'),
        "Runs of May, by x\n\n" + CLEAN,
        '"Final" runs\nx\n' + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("メ", "task name,x,y\nメ"),
        "y,notes,x,task name\n1234,,0.5,Grünfink\n7,odd,-2.25,メジロ",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.texts("task name") == NAMES
    assert table.numbers(["x", "y"]).tolist() == NUMBERS


@pytest.mark.parametrize("separator", ",;\t|")
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, separator):
    random = np.random.default_rng(0)
    texts = ["a" + "".join(random.choice(list('bé,;|"\n\t '), 12)) + "z" for _ in range(200)]
    numbers = (random.normal(size=200) * 10.0 ** random.integers(-8, 9, 200)).tolist()
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "x"), *zip(texts, numbers, strict=True)])
    table = read_table(tmp_path / "t.csv", ["text", "x"])
    assert (table.texts("text"), table.numbers(["x"]).ravel().tolist()) == (texts, numbers)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1.234,1", 1.234),
        ("x,y\n1.125,1\n2,1", 1.125),
        ("x\ty\n1.250\t0.5", 1.25),
        ("x;y\n1,234;1", 1.234),
        ("x;y\n1.234;0.5", 1.234),
        ("x;y\n1.234;1\n1.234,5;1", 1234),
        ('x,y\n"1,234",1\n"1,234,567",1', 1234),
    ],
)
def test_other_cells_settle_what_a_mark_means(tmp_path, text, expected):
    assert table_of(tmp_path, text, ["x"]).numbers(["x"])[0, 0] == expected


@pytest.mark.parametrize(
    ("text", "kind", "named"),
    [
        ('x,y\n"1,234",1', AmbiguousInputError, r"t\.csv, row 2, column 'x'.* 1234 or 1\.234"),
        ("x;y\n1.234;0,5", AmbiguousInputError, "row 2, column 'x'"),
        ("x\ty\n500\t3\n1.000\t8\n1.500\t15", AmbiguousInputError, "row 3, column 'x'"),
        ("x,y\n500,3.5\n1.000,8\n1.500,15", AmbiguousInputError, "row 3, column 'x'"),
        ("x;y\n500;3\n1,125;8", AmbiguousInputError, "row 3, column 'x'"),
        ("x\ty\n1.000\t3\n2.000\t8", AmbiguousInputError, "row 2, column 'x'"),
        ("Title\n\nx,y\n1,2\n0,5,1", UnreadableFileError, r"t\.csv, row 5"),
        ("x,y,\n1,2,\n0,5,1,", UnreadableFileError, "row 3"),
        ("x,y\n1,NaN", DataError, "row 2, column 'y': 'NaN'"),
        ("x,y\n1,1e999", DataError, "1e999"),
        ("x,y\n1,2\n3", DataError, "row 3, column 'y'"),
        ("x,y\n1,2.5\n3,no\n4,7", DataError, "row 3, column 'y': 'no'"),
        ("x,y\n1 mm,1\n2 mm,1\n1 cm,1", DataError, "row 4, column 'x'.*'mm'"),
        ("x,y\n10%,1\n20%,1\n0.3,1", DataError, "row 4, column 'x'.*'%'"),
        ("x,y\n304L,1\n316L,1", DataError, "row 2, column 'x'"),
        ('x,y\n1,"2\n3,4', UnreadableFileError, "row 2: a quotation mark"),
        ('x,y\n1,"2\n3,"4"\n5,6', UnreadableFileError, "row 2: a quotation mark"),
        ("x,y,y\n1,2,3", DataError, "'y'"),
        ("x,z\n1,2", UnknownNameError, "'y'.*'x', 'z'"),
        ("x,y\n", UnreadableFileError, "no rows"),
        ("\n", UnreadableFileError, "empty"),
    ],
)
def test_an_ambiguous_or_faulty_table_is_named_with_its_row(tmp_path, text, kind, named):
    with pytest.raises(kind, match=named):
        table_of(tmp_path, text, ["x", "y"]).numbers(["x", "y"])


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["0", "10%", "12,5 %"], [0, 10, 12.5], "%"),
        (["1.0 mm", "2.5mm"], [1, 2.5], "mm"),
        (["−5 °C", "20°C", "30 ℃"], [-5, 20, 30], "°C"),
        (["5 mol%", "10 mol %"], [5, 10], "mol%"),
        (["1e-3 mg/mL", "2 mg/mL"], [0.001, 2], "mg/mL"),
        (["$1.50", "$2"], [1.5, 2], "$"),
        (["Yes", "no", "TRUE"], [1, 0, 1], ""),
    ],
)
def test_a_column_with_one_unit_holds_numbers(tmp_path, cells, numbers, unit):
    table = table_of(tmp_path, "x;y\n" + "".join(f"{cell};1\n" for cell in cells), ["x"])
    assert table.quantities("x") == (numbers, unit)


def test_a_records_list_is_its_one_value_or_empty(tmp_path):
    (tmp_path / "t.json").write_text('[{"x": ["a"]}, {"x": []}]')
    assert read_table(tmp_path / "t.json", ["x"]).texts("x") == ["a", ""]


def test_another_encoding_is_refused_and_not_guessed(tmp_path):
    (tmp_path / "t.csv").write_bytes("x\nGrünfink".encode("cp1252"))
    with pytest.raises(ZslError, match="line 2: this is not UTF-8"):
        read_table(tmp_path / "t.csv", ["x"])


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_FILE_BYTES", 10)
    with pytest.raises(ZslError, match="more than 10 bytes"):
        table_of(tmp_path, CLEAN)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_sheet_of_a_workbook_is_found_by_its_header(tmp_path):
    rows = [["Runs"], [], ["Task Name", "X", "Y"], [NAMES[0], 0.5, 1234], [], [NAMES[1], "-2,25", 7]]
    table = read_table(workbook(tmp_path / "t.XLSX", notes=[["Read me"]], runs=rows), COLUMNS)
    assert (table.texts("task name"), table.numbers(["x", "y"]).tolist()) == (NAMES, NUMBERS)
    assert table.place(1).endswith("row 6")
    with pytest.raises(ZslError, match="the sheets 'old', 'new' all have these columns"):
        read_table(workbook(tmp_path / "t.xlsx", old=rows, new=rows), COLUMNS)


def test_a_cut_workbook_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", runs=[["x"], [1]])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ZslError, match="cut short"):
        read_table(path, ["x"])


def test_written_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["@name", "x"], [["=1+1", -1.5], [" -é", 2]])
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'@name,x", "'=1+1,-1.5", "' -é,2"]
    assert read_table(tmp_path / "t.csv", ["@name"]).texts("@name") == ["=1+1", "-é"]


def test_a_workbooks_cells_read_as_they_show_and_go_back_as_they_were(tmp_path):
    values = [True, datetime.datetime(2026, 3, 1), 0.01125, "007", -2.5]
    book = openpyxl.Workbook()
    book.active.append(list("abcde"))
    book.active.append(values)
    book.active["C2"].number_format = "0.0%"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["a"])
    assert table.rows == [["TRUE", "2026-03-01", "1.125%", "007", -2.5]]
    assert (table.quantities("c"), table.numbers(["c"]).item()) == (([1.125], "%"), 0.01125)
    write_table(tmp_path / "out.xlsx", [*table.columns, "f"], [[*table.rows[0], "=1+1"]])
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in written] == [*values, "=1+1"]
    assert (written[2].number_format, written[5].data_type) == ("0.0%", "s")


def test_formulas_without_a_value_and_errors_are_each_named(tmp_path):
    rows = [["x", "y", "notes"], [1, 2, "#REF!"], ["=1+1", 3], [4, "#N/A"]]
    table = read_table(workbook(tmp_path / "t.xlsx", runs=rows), ["x", "y"])
    with pytest.raises(ZslError, match=r"xlsx, row 3, column 'x': a formula .*; row 4, column 'y': #N/A\."):
        table.numbers(["x", "y"])
    with pytest.raises(ZslError, match="row 2, column 'x': #N/A"):
        table_of(tmp_path, "x\n#N/A", ["x"]).texts("x")
