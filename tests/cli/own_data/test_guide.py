"""The commands, the table and the Python of docs/guides/photographs.md, run as they are written."""

import csv
import json
import re
import shlex
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zsl
from tests.classification.conftest import word_tower  # noqa: F401  (a fixture)
from zsl.features import Pixels

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow

GUIDE = (Path(__file__).parents[3] / "docs/guides/photographs.md").read_text("utf-8")
# Each bird's number in Caltech-UCSD Birds.
SEEN = {
    "cardinal": 17,
    "crow": 29,
    "goldfinch": 47,
    "herring gull": 62,
    "indigo bunting": 14,
    "scarlet tanager": 139,
    "scrub jay": 74,
    "yellow warbler": 182,
}
NEW = {"blue jay": 73, "mallard": 87, "pileated woodpecker": 188}
BIRDS = SEEN | NEW | {"raven": 107}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def accuracy_in(text):
    return float(re.search(r"^accuracy +([\d.]+)%", text, re.MULTILINE)[1])


def lay_out(write_image):
    for name in SEEN | NEW:
        for number in range(0 if name in SEEN else 5, 10):
            folder = Path("photos" if number < 5 else "labelled", name)
            folder.mkdir(parents=True, exist_ok=True)
            write_image(name, number, folder / f"{number}.jpg")
    Path("new_photos").mkdir()
    write_image("blue jay", 11, "new_photos/bird.jpg")
    write_image("flower", 0, "new_photos/flower.jpg")
    write_image("raven", 0, "raven.jpg")
    Path("species.csv").write_text(blocks("csv")[0])


@pytest.fixture
def follow(tmp_path, monkeypatch, command, capsys):
    """Returns the accuracy that `zsl evaluate` prints."""

    def run(write_image):
        monkeypatch.chdir(tmp_path)
        lay_out(write_image)
        printed = {}
        for line in "".join(blocks("sh")).splitlines():
            name, *arguments = shlex.split(line)[1:]
            printed.setdefault(name, command(name, *arguments).out)
        for code in blocks("python"):
            exec(code, scope := {})
        in_python, exported = capsys.readouterr().out.splitlines()
        assert re.fullmatch(r"\['blue jay' '.*'\] \[ True False\]", in_python)
        assert exported == "blue jay True"
        assert re.search(r"bird.jpg +1 +blue jay .* yes\n.*flower.jpg .* no\n", printed["predict"])
        assert len(Path("predictions.csv").read_text().splitlines()) == 5
        assert "None of these" in Path("review.html").read_text()
        assert "photos/crow/" in printed["explain"]
        assert list(zsl.load("described.pt").new_descriptions_) == ["summer tanager"]

        command("predict", "model.pt", "labelled", "--output", "all.csv")
        rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
        classes, session = json.loads(Path("bundle/classes.json").read_text()), scope["session"]
        images = (np.asarray(Image.open(row["image"]).convert("RGB")) for row in rows)
        answers = [classes[session.run(None, {"image": image})[0].argmax()] for image in images]
        assert np.mean([answer == row["class"] for answer, row in zip(answers, rows, strict=True)]) >= 0.97
        # The raven's example must not harm the other classes.
        assert np.mean([Path(row["image"]).parent.name == row["class"] for row in rows]) >= 0.9
        return accuracy_in(printed["evaluate"])

    return run


def test_the_guide_runs_with_no_download(follow, word_tower, monkeypatch):  # noqa: F811
    """Each word is a pattern of dots, which a made-up text tower knows. A raven is a crow and more."""

    def dots(name):
        words = name.replace("raven", "raven crow").split()
        return np.max([np.random.default_rng(zlib.crc32(w.encode())).random(108) < 0.1 for w in words], 0)

    def paint(name, number, path):
        shown = dots(f"{name} feathers beak" if name in BIRDS else name)
        pixels = 200 * shown + np.random.default_rng([number, *name.encode()]).uniform(0, 30, 108)
        Image.fromarray(pixels.reshape(6, 6, 3).astype(np.uint8)).save(path, "PNG")

    tower = word_tower({word: 3.0 * dots(word) for name in BIRDS for word in name.split()})
    model = zsl.VisionLanguageClassifier(tower)
    monkeypatch.setattr("zsl.cli.fit._model_for", lambda *_: (model, Pixels(6, colour=True)))
    assert follow(paint) >= 90


def test_the_guide_gives_its_figure_on_real_birds(follow, data_dir):
    flowers = data_dir / "flowers/flowers-102/jpg"
    if not ((data_dir / "birds/images").is_dir() and flowers.is_dir()):
        pytest.skip("needs the flowers, and the 2010 edition of the birds")

    def copy(name, number, path):
        files = (
            data_dir.glob(f"birds/images/{BIRDS[name]:03}.*/*.jpg") if name in BIRDS else flowers.iterdir()
        )
        shutil.copyfile(sorted(files)[number], path)

    assert follow(copy) == pytest.approx(accuracy_in(GUIDE), abs=4)  # an image or two may differ in bfloat16
