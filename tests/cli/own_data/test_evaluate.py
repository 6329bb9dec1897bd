import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, precision_score

import zsl
from tests.cli.own_data.conftest import draw
from zsl.errors import DataError
from zsl.metrics.generalised import generalised_accuracy
from zsl.results.predictions import Prediction
from zsl.results.scores import Scores


@pytest.fixture
def labelled(folder):
    """Two seen flags and two new ones, with one image under a wrong label, and a flag that is no class."""
    for path in Path("new").iterdir():
        shutil.copy(path, _made(Path("labelled", path.stem[:-2].title())))
    for flag in "red blue", "blue red":
        for number in range(3):
            draw(flag, Path("labelled", flag.replace(" ", "_"), f"{number}.png"), 20 + number)
    draw("blue red", Path("labelled/red_blue/5.png"), 25)
    return sorted(Path("labelled").glob("*/*"))


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def scores(command, *arguments):
    printed = command("evaluate", "run", *arguments, "--output", "s.json")
    return json.loads(Path("s.json").read_text()), printed


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_the_figures_are_those_of_scikit_learn_and_of_the_experiments(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(7, 200, p=random.dirichlet(np.ones(7)))
    logits = random.normal(size=(200, 7)) + 1.5 * np.eye(7)[labels]
    answers, counted = logits.argmax(1), Scores(range(7), new=[5, 6])
    counted.add(Prediction("", [(a, 1.0)], None, b) for a, b in zip(answers, labels, strict=True))
    report = counted.report()
    assert report["accuracy"] == pytest.approx(balanced_accuracy_score(labels, answers))
    for key, value in generalised_accuracy(torch.tensor(logits), torch.tensor(labels), 5).items():
        assert report[key] == pytest.approx(float(value))
    precision = precision_score(labels, answers, average=None, labels=range(7), zero_division=0)
    assert all(row["precision"] == pytest.approx(precision[row["class"]]) for row in report["classes"])


def test_a_folder_is_scored_and_its_mistake_named(command, labelled):
    report, printed = scores(command, "labelled")
    model = zsl.load("run/model.pt")
    images = [path for path in labelled if path.parent.name != "Yellow Lime"]
    labels = [path.parent.name.lower().replace("_", " ") for path in images]
    answers = model.classifier("all").predict(model.image_features.extract(images))
    right = {name: np.mean(answers[np.array(labels) == name] == name) for name in set(labels)}
    assert {row["class"]: row["accuracy"] for row in report["classes"]} == right
    assert (report["s"], report["images"], report["strangers"]) == (0.875, 11, 2)
    assert report["accuracy"] == pytest.approx(np.mean(list(right.values())))
    assert {"class": "red blue", "taken_for": "blue red", "images": 1} in report["confusions"]
    assert f"{report['h']:.1%}" in printed.out
    assert "count as others only: 'Yellow Lime'" in printed.err


def test_a_table_and_features_give_the_folders_figures(command, labelled):
    names = [path.parent.name for path in labelled]
    Path("l.csv").write_text("path;label\n" + "".join(f"{path};{path.parent.name}\n" for path in labelled))
    np.savez("f.npz", features=zsl.load("run/model.pt").image_features.extract(labelled), labels=names)
    assert scores(command, "l.csv")[0] == scores(command, "f.npz")[0] == scores(command, "labelled")[0]


def test_a_skipped_image_does_not_shift_the_labels(command, labelled):
    before = scores(command, "labelled")[0]
    Path("labelled/blue_red/0 bad.png").write_text("no image")
    after = scores(command, "labelled", "--skip-unreadable")[0]
    assert "0 bad.png" in after.pop("warnings")[-1]
    assert after | {"warnings": before["warnings"]} == before


def test_a_side_with_no_images_has_no_figure(command, labelled):
    report = scores(command, "labelled", "--among", "new")[0]
    assert (report["accuracy"], report["u"], report["s"], report["h"]) == (1, 1, None, None)


def test_labels_that_are_no_classes_are_refused_with_the_nearest(command, refusal, folder):
    shutil.copytree("photos/red blue", "other/red bleu")
    assert "Is 'red bleu' the same as 'red blue'?" in refusal(command, "evaluate", "run", "other")


def test_training_images_and_examples_are_left_out_and_the_reports_say_so(command, labelled):
    command("add-class", "run", "lime blue", "--images", "new/lime blue 0.png")
    Path("labelled/Lime Blue/lime blue 0.png").unlink()
    fair = scores(command, "labelled")[0]
    shutil.copy("new/lime blue 0.png", "labelled/Lime Blue")
    for number in range(6):
        shutil.copy(f"photos/red blue/{number}.png", f"labelled/red_blue/copy {number}.png")
    report = scores(command, "labelled")[0]
    assert report == fair | {"left_out": 7, "warnings": [*fair["warnings"], report["warnings"][-1]]}
    command("evaluate", "run", "labelled", "--output", "s.html")
    assert "7" in report["warnings"][-1] and report["warnings"][-1] in Path("s.html").read_text()


def test_training_images_alone_give_no_figure(command, refusal, folder):
    refusal(lambda: command("evaluate", "run", "photos", "--output", "s.json"), kind=DataError)
    assert not Path("s.json").exists()
