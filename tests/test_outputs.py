import json
import os
import stat
from pathlib import Path

import pytest
import torch

from zsl.errors import OutputError
from zsl.files import atomic_folder, atomic_write, locked
from zsl.outputs import MARK, check_output, is_model
from zsl.storage import save

COLUMNS = ["image", "class"]


@pytest.mark.parametrize(
    ("name", "content", "is_ours"),
    [
        ("a.csv", "image,class\n1.png,jay\n", True),
        ("a.csv", "\ufeffimage,class\r\n", True),
        ("a.csv", "", True),
        ("a.csv", "image,class,checked by\n", False),
        ("a.csv", "image;class\n", False),
        ("a.json", json.dumps({"image": 1, "class": 2, "more": 3}), True),
        ("a.json", json.dumps({"1.png": "jay"}), False),
        ("a.json", json.dumps(COLUMNS), False),
        ("a.json", "{", False),
        ("a.xlsx", "no workbook", False),
        ("a.html", f"<!-- {MARK} -->", True),
        ("a.html", "<p>my page</p>", False),
    ],
)
def test_only_an_earlier_output_is_replaced_without_force(tmp_path, name, content, is_ours):
    (path := tmp_path / name).write_text(content, "utf-8")
    check_output(path, columns=COLUMNS, force=True)
    if is_ours:
        check_output(path, columns=COLUMNS)
    else:
        with pytest.raises(OutputError, match="--force"):
            check_output(path, columns=COLUMNS)


def test_a_model_is_told_from_other_files_of_torch(tmp_path):
    save([1.0], tmp_path / "ours.pt")
    torch.save({"weight": torch.ones(2)}, tmp_path / "weights.pt")
    (tmp_path / "text.pt").write_text("format zsl format_version")
    assert [is_model(tmp_path / f"{name}.pt") for name in ("ours", "weights", "text")] == [True, False, False]
    assert all(map(is_model, Path(__file__).with_name("saved").glob("*/*.pt")))


def test_neither_an_input_nor_a_read_only_file_is_replaced_even_with_force(tmp_path):
    (path := tmp_path / "a.csv").write_text("image,class\n")
    (link := tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(OutputError, match="input"):
        check_output(link, inputs=[None, path], columns=COLUMNS, force=True)
    path.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        check_output(path, columns=COLUMNS, force=True)
    with pytest.raises(OutputError), atomic_write(path) as partial:
        partial.write_text("new")
    assert path.read_text() == "image,class\n"


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("failing_move", [0, 1, 2, 3, None])
def test_a_folder_s_files_are_replaced_all_or_none(tmp_path, monkeypatch, failing_move):
    for name in "a", "b", "hers":
        (tmp_path / name).write_text("old")
    moves, replace = iter(range(99)), Path.replace

    def move(source, destination):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(source, destination)

    def write():
        with atomic_folder(tmp_path) as staged:
            for name in "ab":
                (staged / name).write_text("new")

    monkeypatch.setattr(Path, "replace", move)
    if failing_move is None:
        write()
    else:
        with pytest.raises(KeyboardInterrupt):
            write()
    state = "new" if failing_move is None else "old"
    assert contents(tmp_path) == {"a": state, "b": state, "hers": "old"}


def test_another_user_can_open_the_lock(tmp_path):
    umask = os.umask(0o077)
    try:
        with locked(tmp_path / "model.pt"):
            assert stat.S_IMODE((tmp_path / ".model.pt.lock").stat().st_mode) == 0o666
    finally:
        os.umask(umask)
