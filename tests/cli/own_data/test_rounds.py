"""Rounds of labelling on the command line: suggest, update, list and take back."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import zsl
from tests.cli.own_data.conftest import draw
from zsl.data.sets.own import read_own
from zsl.errors import DataError, ZslError

pytestmark = pytest.mark.usefixtures("folder")
NEW = [f"new/{flag} {number}.png" for flag in ("lime blue", "red yellow", "yellow lime") for number in (0, 1)]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def flag_of(image):
    return Path(image).stem[:-2]


def probabilities():
    return zsl.load("run/model.pt").predict_proba(NEW)


def test_answered_suggestions_are_learned_and_not_asked_again(command):
    command("suggest", "run", "new", "-n", "4", "--output", "next.csv")
    *answered, skipped = rows = rows_of("next.csv")
    for row in answered:
        row["label"] = flag_of(row["image"]).upper()
    with Path("next.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    command("update", "run", "next.csv")
    learned = zsl.load("run/model.pt").labels_of([row["image"] for row in rows])
    assert [label and label.lower() for label in learned] == [
        *(flag_of(row["image"]) for row in answered),
        None,
    ]
    asked = command("suggest", "run", "new").out
    assert skipped["image"] in asked and not any(row["image"] in asked for row in answered)


def test_a_wrong_label_is_found_and_taken_back_without_a_trace(command):
    before = probabilities()
    Path("fixes/blue red").mkdir(parents=True)
    shutil.copy(NEW[0], "fixes/blue red/wrong.png")
    command("update", "run", "fixes")
    once = probabilities()
    assert "1 held already" in command("update", "run", "fixes").out
    np.testing.assert_allclose(probabilities(), once, atol=1e-5)
    assert np.abs(once - before).max() > 0.01
    command("list-labels", "run", "--errors", "1", "--output", "errors.csv")
    assert [Path(row["image"]).name for row in rows_of("errors.csv")] == ["wrong.png"]
    command("update", "run", "--remove", "fixes/blue red/wrong.png")
    np.testing.assert_allclose(probabilities(), before, atol=1e-5)


def test_unlabelled_images_are_kept_and_removed(command, refusal):
    command("update", "run", "--unlabelled", "new")
    assert zsl.load("run/model.pt").unlabelled_count_ == 6
    command("update", "run", "--remove", *NEW[:2])
    assert zsl.load("run/model.pt").unlabelled_count_ == 4
    refusal(command, "update", "run", "--remove", NEW[0], kind=DataError)


def test_a_label_is_not_exported_for_another_photograph_of_the_same_name(command, refusal):
    draw("red blue", Path("card/red blue/camera.png"), 40)
    command("update", "run", "card")
    Path("card/red blue/camera.png").unlink()
    draw("blue red", Path("card/camera.png"), 41)
    Path("card/camera.png").write_bytes(Path("card/camera.png").read_bytes() + b"\0" * 999)
    assert "camera.png" in command("list-labels", "run", "--output", "labels.csv").err
    assert "camera.png" in refusal(command, "update", "run", "labels.csv", kind=ZslError)
    command("list-labels", "run", "--output", "labels.json", "--format", "fiftyone")
    assert "camera.png" not in Path("labels.json").read_text()


@pytest.mark.parametrize("form", [[], ["--format", "fiftyone"], ["--format", "label-studio"]])
def test_exported_labels_are_read_back(command, form):
    path = Path("exported", "labels.json" if form else "labels.csv")
    command("list-labels", "run", "--output", str(path), *form)
    data = read_own(images=path)[0]
    pairs = {(image.read_bytes(), label) for image, label in zip(data.images, data.labels, strict=True)}
    assert pairs == {(image.read_bytes(), image.parent.name) for image in Path("photos").glob("*/*")}
