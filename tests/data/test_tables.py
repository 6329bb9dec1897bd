import csv

import numpy as np
import openpyxl
import pytest

from zsl.data.formats import texts as text_files
from zsl.data.formats.tables import read_table, write_csv
from zsl.errors import ZslError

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
        ("x;y\n1,234;1", 1.234),
        ("x;y\n1.234;0.5", 1.234),
        ("x;y\n1.234;1\n1.234,5;1", 1234),
        ('x,y\n"1,234",1\n"1,234,567",1', 1234),
    ],
)
def test_other_cells_settle_what_a_mark_means(tmp_path, text, expected):
    assert table_of(tmp_path, text, ["x"]).numbers(["x"])[0, 0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n"1,234",1', r"t\.csv, row 2, column 'x': '1,234' could be 1234 or 1\.234"),
        ("x;y\n1.234;0,5", r"row 2, column 'x': '1\.234' could be"),
        ("Title\n\nx,y\n1,2\n0,5,1", r"t\.csv, row 5: there are more cells than the header's 2"),
        ("x,y,\n1,2,\n0,5,1,", r"row 3: there are more cells than the header's 2"),
        ("x,y\n1,NaN", r"row 2, column 'y': 'NaN' is not a finite number"),
        ("x,y\n1,1e999", "not a finite number"),
        ("x,y\n1,2\n3", r"row 3, column 'y': the cell is empty"),
        ('x,y\n1,"2\n3,4', r"row 2: a quotation mark is unclosed"),
        ('x,y\n1,"2\n3,"4"\n5,6', r"row 2: a quotation mark is unclosed"),
        ("x,y,y\n1,2,3", "two columns named 'y'"),
        ("x,z\n1,2", "no column 'y'. Its header seems to be 'x', 'z'"),
        ("x,y\n", "a header and no rows"),
        ("\n", "is empty"),
    ],
)
def test_an_ambiguous_or_faulty_table_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(ZslError, match=message):
        table_of(tmp_path, text, ["x", "y"]).numbers(["x", "y"])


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
    write_csv(tmp_path / "t.csv", ["@name", "x"], [["=1+1", -1.5], [" -é", 2]])
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'@name,x", "'=1+1,-1.5", "' -é,2"]


def test_formulas_without_a_value_and_errors_are_each_named(tmp_path):
    rows = [["x", "y", "notes"], [1, 2, "#REF!"], ["=1+1", 3], [4, "#N/A"]]
    table = read_table(workbook(tmp_path / "t.xlsx", runs=rows), ["x", "y"])
    with pytest.raises(ZslError, match=r"xlsx, row 3, column 'x': a formula .*; row 4, column 'y': #N/A\."):
        table.numbers(["x", "y"])
    with pytest.raises(ZslError, match="row 2, column 'x': #N/A"):
        table_of(tmp_path, "x\n#N/A", ["x"]).texts("x")
