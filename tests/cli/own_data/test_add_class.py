import argparse
import re
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import zsl
from zsl.classification import ZeroShotClassifier
from zsl.cli import add_class
from zsl.errors import SettingError

pytestmark = pytest.mark.usefixtures("folder")
TEXT = "A flag of upperyellow above lowerlime."
ADD = ["add-class", "run/model.pt"]


def new_classes(path="run/model.pt"):
    return zsl.load(path).new_descriptions_


def test_a_class_is_added_with_no_images_and_no_training(command, monkeypatch):
    shutil.rmtree("photos")
    monkeypatch.setattr(ZeroShotClassifier, "fit", None)
    assert "Added the new class 'yellow lime'" in command(*ADD, "yellow lime", "--text", TEXT).out
    table = command("predict", "run/model.pt", "new/yellow lime 0.png", "--among", "new").out
    assert re.split("  +", table.splitlines()[1])[2] == "yellow lime"


def test_texts_and_files_add_up_and_output_leaves_the_model(command):
    Path("a.txt").write_text("Its lowerlime is bright.\n", "utf-8-sig")
    command(*ADD, " yellow  lime", "--text", TEXT, "--file", "a.txt", "--output", "wider.pt")
    assert new_classes("wider.pt")["yellow lime"] == (TEXT, "Its lowerlime is bright.")
    assert "yellow lime" not in new_classes()


def test_a_class_is_replaced_only_on_request(command, refusal):
    assert "Add --replace" in refusal(command, *ADD, "Lime_Blue", "--text", TEXT)
    said = command(*ADD, "Lime_Blue", "--text", TEXT, "--replace").out
    assert said.startswith("Replaced the description of 'lime blue'. Wrote")
    assert list(new_classes()) == ["lime blue", "red yellow"]
    assert new_classes()["lime blue"] == (TEXT,)


def test_a_file_of_descriptions_adds_all_that_were_not_trained_on(command, refusal):
    Path("flags.csv").write_text(Path("flags.csv").read_text() + f"yellow lime,{TEXT}\n")
    command(*ADD, "--descriptions", "flags.csv")
    assert list(new_classes()) == ["lime blue", "red yellow", "yellow lime"]
    assert "already has every class" in refusal(command, *ADD, "--descriptions", "flags.csv")
    Path("flags.csv").write_text(Path("flags.csv").read_text().replace(TEXT, "An upperyellow flag."))
    assert "already has 'yellow lime'" in refusal(command, *ADD, "--descriptions", "flags.csv")


def test_a_file_of_descriptions_names_the_seen_classes_whose_texts_it_cannot_change(command):
    Path("flags.csv").write_text(Path("flags.csv").read_text().replace("red blue,A", "red blue,One"))
    warned = command(*ADD, "--descriptions", "flags.csv", "--replace").err
    assert "images of 'red blue', so" in warned and "`zsl fit --descriptions`" in warned


@pytest.mark.parametrize(
    "arguments",
    [["red bleu", "--text", TEXT], ["red bleu", "--images", "photos/red blue"], ["--descriptions", "t.csv"]],
)
def test_a_slip_is_asked_about_with_the_command_that_undoes_it(command, arguments):
    Path("t.csv").write_text(f"class,description\nred bleu,{TEXT}\n")
    printed = command(*ADD, *arguments, "--output", "my model.pt")
    assert "Added the new class 'red bleu'." in printed.out
    [undo] = re.findall("Is it the same as 'red blue'.*: zsl (.*)", printed.err)
    command(*shlex.split(undo))
    joined, earlier = zsl.load("my model.pt"), zsl.load("run/model.pt")
    assert set(joined.classifier("all").classes_) == set(earlier.classifier("all").classes_)
    assert joined.image_counts_ == earlier.image_counts_


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        (["odd", "--text", "flags.csv"], "--file"),
        (["new/", "--text", TEXT], "--images"),
        (["flags.csv", "--text", TEXT], "--descriptions"),
    ],
)
def test_a_path_in_place_of_words_is_refused(command, refusal, arguments, flag):
    assert flag in refusal(command, *ADD, *arguments, kind=SettingError)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["new", "--text", TEXT], "--images"),
        (["odd", "--images", "days"], "'monday', 'sunday' all count as 'odd'"),
        (["new", "--images", "new"], None),
        (["odd", "--text", f"{TEXT} " * 200], None),
    ],
)
def test_a_doubtful_folder_gets_a_hint(command, arguments, hint):
    for day in "monday", "sunday":
        shutil.copytree("new", f"days/{day}")
    warned = [line for line in command(*ADD, *arguments).err.splitlines() if "resembles" not in line]
    assert [hint in line for line in warned] == [True] if hint else not warned


def test_attributes_are_matched_by_their_names(train, command, refusal):
    rows = [f"{path.name},{at},{at % 3},1\n" for at, path in enumerate(sorted(Path("photos").iterdir()))]
    Path("traits.csv").write_text("class,size,stripes,cloth\n" + "".join(rows))
    train("data.descriptions=traits.csv")
    Path("new.csv").write_text("Stripes;Class;Cloth;Size\n2;banner;1;0,5\n")
    command("add-class", "again", "--descriptions", "new.csv")
    assert np.array_equal(new_classes("again/model.pt")["banner"], [0.5, 2, 1])
    assert "already has every class" in refusal(command, "add-class", "again", "--descriptions", "new.csv")
    Path("new.csv").write_text("class,size,stripes,stars\npennant,1,2,3\n")
    assert "no attribute 'cloth'" in refusal(command, "add-class", "again", "--descriptions", "new.csv")
    assert "a vector of 3 numbers" in refusal(command, "add-class", "again", "pennant", "--text", TEXT)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["odd", "--text", "Qwerty zxcvb"], "no word that the model knows"),
        (["odd", "--text", " "], "is empty"),
        (["odd", "--text", TEXT, "--output", "flags.csv"], "--force"),
        (["odd"], "Describe the class"),
        (["--text", TEXT], "Name the class"),
        (["RED BLUE", "--text", TEXT], "trained on images of 'red blue'"),
        (["red blue", "--text", TEXT], "`zsl fit --descriptions`"),
        (["red blue"], "with --images"),
        (["lime blue", "--replace"], "--replace needs the new description"),
        (["lime blue", "--replace", "--images", "new"], "--replace needs the new description"),
        (["odd", "--images", "photos"], "has folders of other classes"),
        (["odd", "--file", "none.txt"], "no file at none.txt"),
        (["lime bleu", "--descriptions", "flags.csv"], "Is it 'lime blue'?"),
    ],
)
def test_a_refusal_leaves_the_model(command, refusal, arguments, message):
    before = Path("run/model.pt").read_bytes()
    assert message in refusal(command, *ADD, *arguments)
    assert Path("run/model.pt").read_bytes() == before


def test_a_full_disk_leaves_the_model(command, refusal, full_disk):
    before = {path: path.read_bytes() for path in Path("run").glob("*.pt")}
    with full_disk(2000):
        message = refusal(command, *ADD, "yellow lime", "--text", TEXT)
    assert "Could not write run/model.pt" in message
    assert {path: path.read_bytes() for path in Path("run").glob("*.pt")} == before


def test_eight_commands_at_once_keep_all_eight():
    add_class.add_arguments(parser := argparse.ArgumentParser())
    commands = [parser.parse_args(["run", f"flag {at}", "--text", TEXT]) for at in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_class.run, commands))
    assert {f"flag {at}" for at in range(8)} < set(new_classes())


@pytest.mark.slow
def test_a_kill_while_saving_leaves_the_old_model_and_no_lock(command, monkeypatch):
    killed_half_way = """
import os, sys, torch
from zsl.cli.main import main

def save(content, file):
    file.write(b"half a model")
    file.flush()
    os.kill(os.getpid(), 9)

torch.save = save
main(sys.argv[1:])
"""
    monkeypatch.setenv("PYTHONPATH", str(Path(zsl.__file__).parents[1]))
    done = subprocess.run([sys.executable, "-c", killed_half_way, *ADD, "lost", "--text", TEXT])
    assert done.returncode == -signal.SIGKILL
    command(*ADD, "next", "--text", TEXT)
    assert list(new_classes()) == ["lime blue", "red yellow", "next"]
