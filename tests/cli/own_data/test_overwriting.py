"""Every command follows the one rule for outputs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import zsl
from zsl.errors import OutputError

pytestmark = pytest.mark.usefixtures("folder")
FIT = ["fit", "f.npz", "--descriptions", "flags.csv", "--model", "classifier", "--output"]
COMMANDS = [
    [*FIT, "weights.pt"],
    ["add-class", "run", "x", "--text", "upperred", "--output", "weights.pt"],
    ["remove-class", "run", "lime blue", "--output", "weights.pt"],
    ["rename-class", "run", "lime blue", "x", "--output", "weights.pt"],
    ["update", "run", "labelled", "--output", "weights.pt"],
    ["predict", "run", "new", "--output", "hers.csv"],
    ["predict", "run", "new", "--output", "hers.json"],
    ["predict", "run", "new", "--output", "hers.html"],
    ["predict", "run", "new", "--format", "fiftyone", "--output", "hers.json"],
    ["predict", "run", "new", "--format", "label-studio", "--output", "hers.json"],
    ["evaluate", "run", "labelled", "--output", "hers.json"],
    ["evaluate", "run", "labelled", "--output", "hers.html"],
    ["suggest", "run", "new", "--output", "hers.csv"],
    ["list-labels", "run", "--output", "hers.csv"],
    ["explain", "run", "lime blue", "--picture", "new/lime blue 0.png"],
    ["explain", "run", "lime blue", "--picture", "hers.pdf"],
]


@pytest.fixture(autouse=True)
def her_files(folder):
    torch.save({"weight": torch.ones(2)}, "weights.pt")
    Path("hers.csv").write_text("image,label\nnew/lime blue 0.png,lime blue\n")
    Path("hers.json").write_text(json.dumps({"classes": ["a"], "labels": {"1": 0}}))
    for name in "hers.html", "hers.pdf":
        Path(name).write_text("her notes")
    Path("labelled/lime blue").mkdir(parents=True)
    shutil.copy("new/lime blue 1.png", "labelled/lime blue")
    images = sorted(Path("photos").glob("*/*"))
    np.savez(
        "f.npz", features=zsl.load("run/model.pt").extract(images), labels=[i.parent.name for i in images]
    )


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_her_file_needs_force_and_our_own_does_not(command, refusal, words):
    path = Path(words[-1])
    hers = path.read_bytes()
    assert "--force" in refusal(command, *words, kind=OutputError)
    assert path.read_bytes() == hers
    command(*words, "--force")
    assert path.read_bytes() != hers
    command(*words)
    path.chmod(0o444)
    assert "read-only" in refusal(command, *words, "--force", kind=OutputError)


@pytest.mark.parametrize(
    "words",
    [
        ["explain", "run", "lime blue", "new/lime blue 0.png", "--picture", "new/lime blue 0.png"],
        ["evaluate", "run", "new", "--labels", "hers.json", "--output", "hers.json"],
        [*FIT, "flags.csv"],
    ],
)
def test_an_input_is_never_replaced(command, refusal, words):
    assert "is an input" in refusal(command, *words, "--force", kind=OutputError)


def test_a_read_only_model_is_not_edited(command, refusal):
    Path("run/model.pt").chmod(0o444)
    refusal(command, "remove-class", "run", "lime blue", kind=OutputError)


@pytest.mark.parametrize(
    "addition",
    [["yellow lime", "--text", "upperyellow lowerlime"], ["red blue", "--images", "new/yellow lime 0.png"]],
)
def test_a_new_fit_does_not_drop_what_was_added(command, refusal, addition):
    command("add-class", "run", *addition)
    before = Path("run/model.pt").read_bytes()
    assert addition[0] in refusal(command, *FIT, "run", kind=OutputError)
    assert Path("run/model.pt").read_bytes() == before
    command(*FIT, "run", "--force")
    assert not zsl.load("run/model.pt").example_counts_


def test_suggestions_that_she_has_answered_are_not_replaced(command, refusal):
    command("suggest", "run", "new", "--output", "next.csv")
    Path("next.csv").write_text(Path("next.csv").read_text().replace(".png,,", ".png,lime blue,", 1))
    assert "zsl update" in refusal(command, "suggest", "run", "new", "--output", "next.csv", kind=OutputError)
    command("update", "run", "next.csv")
    command("suggest", "run", "new", "--output", "next.csv")
    assert ".png,lime blue," not in Path("next.csv").read_text()


@pytest.mark.parametrize(
    "addition",
    [["add-class", "run", "x", "--text", "upperred"], ["update", "run", "new", "--labels", "hers.csv"]],
)
def test_a_changed_model_does_not_replace_what_was_added_to_another(command, refusal, addition):
    for _ in range(2):  # the same addition loses nothing
        command(*addition, "--output", "other.pt")
    before, change = (
        Path("other.pt").read_bytes(),
        ["remove-class", "run", "red yellow", "--output", "other.pt"],
    )
    refusal(command, *change, kind=OutputError)
    assert Path("other.pt").read_bytes() == before
    command(*change, "--force")
    assert "red yellow" not in zsl.load("other.pt").new_descriptions_


def test_a_class_may_be_removed_into_a_copy_of_its_model(command):
    shutil.copy("run/model.pt", "other.pt")
    command("remove-class", "run", "red yellow", "--output", "other.pt")
    assert "red yellow" not in zsl.load("other.pt").new_descriptions_


def test_a_link_to_itself_is_no_output(command, refusal):
    Path("loop.csv").symlink_to("loop.csv")
    refusal(command, "predict", "run", "new", "--output", "loop.csv", kind=OutputError)
