"""Examples, removing, renaming and listing, and choosing among classes by name."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zsl
from zsl.features import Pixels

pytestmark = pytest.mark.usefixtures("folder")
EXAMPLE, OTHER = "new/yellow lime 0.png", "new/yellow lime 1.png"


@pytest.fixture
def listing(command):
    """Each class's kind, images trained on, and examples."""

    def run(model="run"):
        rows = (re.split("  +", line) for line in command("list-classes", model).out.splitlines()[2:])
        return {row[0]: tuple(row[1:4]) for row in rows}

    return run


@pytest.fixture
def predicted(command):
    def run(*arguments):
        command("predict", "run", *arguments, "--output", "p.csv")
        return list(csv.DictReader(Path("p.csv").read_text("utf-8-sig").splitlines()))

    return run


def test_one_image_makes_a_class(command, listing, predicted):
    said = command("add-class", "run", "yellow lime", "--images", EXAMPLE).out
    assert said.startswith("Added the new class 'yellow lime'. Gave 1 example to 'yellow lime'.")
    assert listing()["yellow lime"] == ("new", "1", "1")
    assert predicted(OTHER, "--among", "new")[0]["class"] == "yellow lime"


def test_examples_join_seen_and_added_classes_in_any_spelling(command, listing):
    before = listing()
    np.save("f.npy", Pixels(2, colour=True).extract(["new/lime blue 0.png"]))
    said = command("add-class", "run", "RED_BLUE", "--images", "photos/red blue").out
    assert said.startswith("Gave 0 examples to 'red blue'.")  # it was trained on them
    command("add-class", "run", "Lime Blue", "--images", "f.npy", "new/lime blue 1.png")
    assert listing() == before | {"lime blue": ("new", "2", "2")}
    assert zsl.load("run/model.pt").new_descriptions_["lime blue"] == (
        "A flag of upperlime above lowerblue.",
    )


def test_a_text_may_come_with_the_examples_or_after_them(command, listing):
    text = "A flag of upperyellow above lowerlime."
    command("add-class", "run", "yellow lime", "--text", text, "--images", EXAMPLE, "--output", "both.pt")
    command("add-class", "run", "yellow lime", "--images", EXAMPLE)
    said = command("add-class", "run", "yellow lime", "--text", text).out
    assert said.startswith("Gave a description to 'yellow lime'.")
    assert command("predict", "run", "new").out == command("predict", "both.pt", "new").out
    assert listing()["yellow lime"] == ("new", "1", "1")


def test_classes_are_removed_and_renamed(command, listing, predicted):
    before = listing()
    command("remove-class", "run", "Red_Blue", "red yellow")
    command("rename-class", "run", "LIME BLUE", "Lime blue")
    command("rename-class", "run", "blue red", "banner", "--output", "other.pt")
    assert set(before) ^ set(listing()) == {"red blue", "red yellow", "lime blue", "Lime blue"}
    assert {row["class"] for row in predicted(OTHER, "--top", "99")} == set(listing())
    assert listing("other.pt")["banner"] == before["blue red"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["remove-class", "run", "red blue", "lime bleu"], "'lime blue'"),
        (["rename-class", "run", "lime bleu", "x"], "'lime blue'"),
        (["rename-class", "run", "lime blue", "Red_Blue"], "--merge"),
        (["rename-class", "run", "lime blue", " "], "is empty"),
        (["remove-class", "none/m.pt", "x"], "no model file at none/m.pt"),
        (["add-class", "run", "x", "--images", EXAMPLE, "run/config.yaml"], "--skip-unreadable"),
        (["add-class", "run", "--images", EXAMPLE, "flags.csv"], "Name the class"),
        (["predict", "run", "new", "--among", "red blue,lime bleu"], "'lime blue'"),
        (["predict", "run", "new", "--among", ","], "--among is empty"),
    ],
)
def test_a_refusal_leaves_the_model(command, refusal, arguments, message):
    before = Path("run/model.pt").read_bytes()
    assert message in refusal(command, *arguments)
    assert Path("run/model.pt").read_bytes() == before


@pytest.mark.parametrize(
    ("among", "classes"),
    [
        ("Red_Blue, blue red,", {"red blue", "blue red"}),
        ("flag, green", {"flag, green"}),
        ('red blue, "flag, green"', {"red blue", "flag, green"}),
        ("new", {"flag, green", "new"}),
        ('"new"', {"new"}),
    ],
)
def test_among_takes_names(command, predicted, among, classes):
    zsl.load("run/model.pt").rename_class("lime blue", "flag, green").rename_class("red yellow", "new").save(
        "run/model.pt"
    )
    rows = predicted(OTHER, "--among", among, "--top", "99")
    assert {row["class"] for row in rows} == classes
    assert sum(float(row["probability"]) for row in rows) == pytest.approx(1, abs=1e-4)


def test_every_output_says_which_images_are_known(command, predicted):
    stranger = np.zeros((2, 2, 3), np.uint8)
    stranger[0, 0, 2] = 255
    Image.fromarray(stranger).save("stranger.png")
    images = "photos/red blue/0.png", "stranger.png"
    assert [row["known"] for row in predicted(*images)] == ["true", "false"]
    assert [line.split()[-1] for line in command("predict", "run", *images).out.splitlines()[1:]] == [
        "yes",
        "no",
    ]
    assert "None of these classes: 1." in command("predict", "run", *images, "--output", "p.json").out
    records = json.loads(Path("p.json").read_text())["predictions"]
    assert [(each["known"], len(each["classes"])) for each in records] == [(True, 1), (False, 1)]


def test_an_older_model_says_that_it_cannot_tell_and_still_predicts(command):
    older = Path(__file__).parents[2] / "saved/format1/classifier_tfidf.pt"
    np.save("f.npy", np.ones((1, zsl.load(older).n_features_in_)))
    assert "cannot yet tell" in command("predict", str(older), "f.npy", "--output", "p.json").err
    [record] = json.loads(Path("p.json").read_text())["predictions"]
    assert record["known"] is None
    assert record["classes"][0]["probability"] > 0


def test_classes_that_are_numbers_are_named_as_typed(command, listing, toy):
    numbers = {name: at for at, name in enumerate(toy.descriptions)}
    labels, texts = [numbers[name] for name in toy.y], {numbers[n]: d for n, d in toy.descriptions.items()}
    zsl.ZeroShotClassifier().fit(toy.x, labels, texts).save("numbers.pt")
    np.savez("f.npz", features=toy.x, labels=labels)
    command("remove-class", "numbers.pt", "007")
    command("predict", "numbers.pt", "f.npz", "--among", "3,5", "--output", "p.json")
    command("evaluate", "numbers.pt", "f.npz", "--output", "s.json")
    assert "7" not in listing("numbers.pt")
    assert json.loads(Path("p.json").read_text())["among"] == [3, 5]
    assert json.loads(Path("s.json").read_text())["strangers"] == labels.count(7)


@pytest.mark.parametrize("bundle", ["bundle", "bundle/model.onnx"])
@pytest.mark.parametrize("words", ["evaluate photos", "list-classes", "remove-class x", "explain x"])
def test_an_exported_bundle_is_told_from_a_model(command, refusal, bundle, words):
    Path("bundle").mkdir()
    Path("bundle/model.onnx").touch()
    name, *rest = words.split()
    assert "model.onnx is an exported model" in refusal(command, name, bundle, *rest)
