"""Long runs on real folders: damaged files, and results that are written as they come."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from zsl.features import Pixels
from zsl.features.images import extraction

pytestmark = pytest.mark.usefixtures("folder")
DAMAGED = ["new/a cut.jpg", "new/b cut.jpg", "new/z cut.jpg"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(extraction, "IMAGES_A_CHUNK", 2)


@pytest.fixture
def damaged(folder):
    """Their headers are whole. The first two fill a block."""
    for name in DAMAGED:
        Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(name)
        Path(name).write_bytes(Path(name).read_bytes()[:1200])


@pytest.mark.parametrize("others", [[], ["new/m empty.png"]])
def test_every_unreadable_file_is_named(command, refusal, damaged, others):
    for name in others:
        Path(name).touch()
    Path("p.csv").write_text("earlier")
    message = refusal(command, "predict", "run", "new", "--output", "p.csv", "--force")
    assert all(name in message for name in [*DAMAGED, *others, "--skip-unreadable"])
    assert Path("p.csv").read_text() == "earlier"


def test_skipping_gives_the_other_images_their_own_results(command, damaged):
    warnings = command("predict", "run", "new", "--skip-unreadable", "--output", "skipped.csv").err
    assert all(name in warnings for name in DAMAGED)
    command("predict", "run", *map(str, sorted(Path("new").glob("*.png"))), "--output", "clean.csv")
    skipped, clean = (
        csv.reader(Path(name).read_text().splitlines()) for name in ("skipped.csv", "clean.csv")
    )
    assert [row[:3] for row in skipped] == [row[:3] for row in clean]


def test_nothing_readable_is_an_error(command, refusal, damaged):
    assert "None of the images" in refusal(command, "predict", "run", *DAMAGED, "--skip-unreadable")


def test_a_block_is_printed_before_the_next_is_read(command, monkeypatch, capsys):
    extract, printed = Pixels.extract, []

    def watched(self, images):
        printed.append(len(capsys.readouterr().out.splitlines()))
        return extract(self, images)

    monkeypatch.setattr(Pixels, "extract", watched)
    command("predict", "run", "new")
    assert printed == [0, 3, 2]
