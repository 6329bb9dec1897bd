import json
import unicodedata

import openpyxl
import pytest

from zsl.data.layouts import description_files
from zsl.data.layouts.description_files import read_descriptions
from zsl.errors import DataError, LimitError, ZslWarning

TEXTS = {"Grünfink": ("Green, with yellow.", "Eats seeds."), "メジロ": ("A white eye-ring.",)}
ROWS = [(name, text) for name, texts in TEXTS.items() for text in texts]
RECORDS = [{"Class": name, "id": 1, "Description": text} for name, text in ROWS]
CSV = "class,description\n" + "".join(f'{name},"{text}"\n' for name, text in ROWS)


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return read_descriptions(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", CSV),
        ("d.csv", unicodedata.normalize("NFD", CSV)),
        ("d.csv", CSV + "Grünfink,\nGrünfink,Eats  seeds.\n"),
        ("d.csv", "Name,Ann,Date,May\n" + CSV),
        ("d.txt", "Birds\n\n Species ;TEXT\n" + "".join(f" {name} ;{text}\n;\n" for name, text in ROWS)),
        ("d.json", "\ufeff" + json.dumps(TEXTS)),
        ("d.json", json.dumps({name: {"description": texts} for name, texts in TEXTS.items()})),
        ("d.json", "{" + ",".join(f'"{name}": "{text}"' for name, text in ROWS) + "}"),
        ("d.JSON", json.dumps(RECORDS)),
        ("d.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_every_format_gives_the_same_texts(tmp_path, name, text):
    assert read(tmp_path, name, text).descriptions == TEXTS


def test_a_workbook_with_a_merged_class_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [("class", "description"), *ROWS]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "d.xlsx")
    assert read_descriptions(tmp_path / "d.xlsx").descriptions == TEXTS


def test_a_folder_has_a_file_or_a_folder_for_each_class(tmp_path):
    (tmp_path / "Grünfink").mkdir()
    files = ["Grünfink/1.txt", "Grünfink/2.md", "メジロ.TXT"]
    for file, (_, text) in zip(files, ROWS, strict=True):
        (tmp_path / file).write_text(text + "\r\n", "utf-8-sig")
    for other in (".DS_Store", "._メジロ.txt", "Grünfink/1.jpg", "wren.docx"):
        (tmp_path / other).write_bytes(b"\xff")
    with pytest.warns(ZslWarning, match=r"so not 'wren\.docx'\."):
        assert read_descriptions(tmp_path).descriptions == TEXTS


def test_spellings_of_one_class_are_joined_with_a_warning(tmp_path):
    with pytest.warns(ZslWarning, match="'BLUE_JAY = blue jay'"):
        described = read(tmp_path, "d.csv", "class,description\nBLUE_JAY,a\nblue jay,b\nblue jay ,c")
    assert described.descriptions == {"blue jay": ("a", "b", "c")}


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("a.csv", "class,red,size\njay,0,0.5\nwren,1,2", ["red", "size"]),
        ("a.csv", "Traits\n;id;Class;red;size\n0;1;jay;no;0,5\n1;2;wren;Yes;2", ["red", "size"]),
        ("a.json", '{"jay": {"red": false, "size": 0.5}, "wren": {"Size": 2, "red": 1}}', ["red", "size"]),
        ("a.json", '{"jay": [0, 0.5], "wren": [1, 2]}', []),
    ],
)
def test_attributes_are_vectors(tmp_path, name, text, names):
    described = read(tmp_path, name, text)
    assert {key: row.tolist() for key, row in described.descriptions.items()} == {
        "jay": [0, 0.5],
        "wren": [1, 2],
    }
    assert described.attribute_names == names


def test_a_column_of_remarks_is_no_attribute(tmp_path):
    with pytest.warns(ZslWarning, match="left out: 'note'"):
        described = read(tmp_path, "a.csv", "class,red,note,size\njay,0,seen twice,1\nwren,1,,2")
    assert (described.attribute_names, described.descriptions["wren"].tolist()) == (["red", "size"], [1, 2])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.csv", "class,description\njay,blue\n,loud", r"d\.csv, row 3: the class is not named"),
        ("d.csv", "class,description\njay,blue, loud", r"row 2: there are more cells than the header's 2"),
        ("d.csv", "class,descripton\njay,blue", r"row 2, column 'descripton'.* no column 'description'"),
        ("d.csv", "jay,blue\nwren,brown", "no column 'class'"),
        ("d.csv", "class,red\njay,0\njay,1", r"row 3: 'jay' already has other attributes, at .*row 2"),
        ("d.json", '{"jay": "blue",\n}', r"d\.json, line [12]: this is not JSON"),
        ("d.json", '{"jay": "blue", "wren": [1]}', "'wren' is not described as 'jay' is"),
        ("d.json", '{"jay": [1], "wren": "brown"}', "'wren' is not described as 'jay' is"),
        ("d.json", '{"jay": [1], "wren": [1, 2]}', "'wren' has 2 attributes, and 'jay' has 1"),
        ("d.json", '{"jay": {"a": 1}, "wren": {"b": 1}}', "class 'wren' has no attribute 'a'"),
        ("d.json", '{"jay": [NaN]}', "class 'jay': a description must be"),
        ("d.json", "{}", "holds no description"),
        ("d.jsonl", '{"class": "jay", "text": "a"}\n{"class": "wren"}', "line 2 must be like"),
        ("d.jsonl", '{"class": "jay", "text": "a"}\n\n{"class"', "line 3: this is not JSON"),
    ],
)
def test_faults_are_named_with_their_place(tmp_path, name, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, text)


def test_a_long_article_is_read_whole_up_to_the_limit(tmp_path, monkeypatch):
    table = "class,description\njay," + "a" * 500_000
    assert read(tmp_path, "d.csv", table).descriptions == {"jay": ("a" * 500_000,)}
    monkeypatch.setattr(description_files, "MAX_TEXT_BYTES", 499_999)
    with pytest.raises(LimitError, match=r"row 2: .*499,999"):
        read(tmp_path, "d.csv", table)
