from pathlib import Path

import numpy as np
import pytest

import zsl
from zsl.features import Pixels

pytestmark = pytest.mark.usefixtures("folder")
PAPER = ["--descriptions", "flags.csv", "--model", "classifier"]


@pytest.fixture
def features(folder):
    images = sorted(Path("photos").glob("*/*"))
    rows = Pixels(2, colour=True).extract(images)
    np.savez("f.npz", features=rows, labels=[image.parent.name for image in images])
    return rows


@pytest.fixture
def pixels_for_dinov2(monkeypatch):
    monkeypatch.setattr("zsl.classification.build.choose_backbone", lambda *_: (None, Pixels(2, colour=True)))


def test_it_fits_the_model_that_train_fits(command, features):
    assert "9 seen classes, and new classes" in command("fit", "f.npz", *PAPER, "--output", "m.pt").out
    fitted, trained = (zsl.load(path).classifier("all") for path in ("m.pt", "run/model.pt"))
    assert fitted.classes_.tolist() == trained.classes_.tolist()
    np.testing.assert_allclose(fitted.predict_proba(features), trained.predict_proba(features), atol=1e-3)


@pytest.mark.parametrize("name", ["2024_01", "test, May ${x} [a]=b\\c"])
def test_paths_are_taken_as_typed(command, pixels_for_dinov2, name):
    Path("photos").rename(name)
    command("fit", name, *PAPER, "--output", f"{name}.pt")
    assert zsl.load(f"{name}.pt").classes_.tolist() == sorted(path.name for path in Path(name).iterdir())


def test_unreadable_images_are_named_or_skipped(command, refusal, pixels_for_dinov2):
    Path("photos/blue lime/bad.png").touch()
    assert "--skip-unreadable" in refusal(command, "fit", "photos", *PAPER, "--output", "m.pt")
    assert "bad.png" in command("fit", "photos", *PAPER, "--output", "m.pt", "--skip-unreadable").err
    assert command("predict", "m.pt", "new").out == command("predict", "run", "new").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["photos", "--output", "flags.csv"], "--force"),
        (["photos", "--output", "flags.csv/m.pt"], "not a folder that can be written"),
        (["none", "--output", "m.pt"], "no images at none"),
        (["photos", "--model", "cv", "--output", "m.pt"], "Add --descriptions"),
    ],
)
def test_bad_input_is_one_line(command, refusal, arguments, message):
    assert message in refusal(command, "fit", *arguments)


def test_a_table_of_runs_is_pointed_to_its_flags(command, refusal):
    Path("runs.csv").write_text("thickness,force,depth\n1.5,20,0.3\n2.5,30,0.4\n")
    assert "--conditions" in refusal(command, "fit", "runs.csv", "--output", "m.pt")
    Path("paths.csv").write_text("path,label\nnone.png,jay\n")
    assert "--conditions" not in refusal(command, "fit", "paths.csv", "--output", "m.pt")
