"""A photograph that lies in two classes' folders has neither label."""

import shutil
from pathlib import Path

import pytest

import zsl
from tests.cli.own_data.conftest import draw
from zsl.errors import AmbiguousInputError

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("other", ["blue red", "yellow red"])  # before and after its own class
def test_a_fit_leaves_it_out(train, other):
    shutil.copy("photos/red blue/0.png", f"photos/{other}/copy.png")
    assert "copy.png" in "".join(train())
    model = zsl.load("again/model.pt")
    assert model.labels_of(["photos/red blue/0.png", "photos/red blue/1.png"]) == [None, "red blue"]


def test_an_update_leaves_it_out(command):
    for path, seed in ("red blue/a", 50), ("red blue/b", 51), ("blue red/a", 50), ("blue red/c", 52):
        draw("red blue", Path(f"more/{path}.png"), seed)
    command("update", "run", "more")
    assert zsl.load("run/model.pt").labels_of(["more/red blue/a.png", "more/red blue/b.png"]) == [
        None,
        "red blue",
    ]


def test_a_class_that_would_vanish_is_an_error(command, refusal):
    shutil.copytree("photos/red blue", "photos/to print")
    assert "to print" in refusal(command, "update", "run", "photos", kind=AmbiguousInputError)
