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
from fastapi.testclient import TestClient
from PIL import Image

import zsl
from tests.classification.conftest import word_tower  # noqa: F401  (a fixture)
from zsl.features import Pixels
from zsl.server.app import Listener

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow

GUIDE = (Path(__file__).parents[3] / "docs/guides/photographs.md").read_text("utf-8")
# Each bird's number in Caltech-UCSD Birds.
IN_PILE = {"blue jay": 73, "cardinal": 17, "crow": 29, "goldfinch": 47, "mallard": 87}
BIRDS = IN_PILE | {"pileated woodpecker": 188, "raven": 107}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def bird_of(file):
    return Path(file).stem.rstrip(" 0123456789")


def lay_out(write_image):
    def write(folder, name, numbers):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            write_image(name, number, f"{folder}/{name} {number}.jpg")

    for name in IN_PILE:
        write("pile", name, range(8))
        write(f"photos/{name}", name, range(3))
    for name in *IN_PILE, "pileated woodpecker":
        write(f"labelled/{name}", name, range(8, 11))
    Path("new_photos").mkdir()
    write_image("blue jay", 11, "new_photos/bird.jpg")
    write_image("flower", 0, "new_photos/flower.jpg")
    write_image("raven", 0, "raven.jpg")
    Path("species.csv").write_text(blocks("csv")[0])


def label_two_screens(page):
    while (status := page.get("/api/status").json())["read"] < status["total"]:
        assert status["faults"] == []
    for _ in range(2):
        cards = page.get("/api/screen").json()["cards"]
        answers = [{"image": card["image"], "answer": bird_of(card["file"])} for card in cards]
        assert page.post("/api/answers", json={"answers": answers}).json()["saved"] == 12


@pytest.fixture
def follow(tmp_path, monkeypatch, command, capsys):
    clients = []

    def visit(listener, app):
        clients.append(client := TestClient(app, "http://127.0.0.1"))
        if listener.access.token:
            client.headers["authorization"] = f"Bearer {listener.access.token}"
            label_two_screens(client)

    def curl(*arguments):
        fields = [each.split("=@") for each in arguments[1:-1:2]]
        files = [(field, (path, Path(path).read_bytes())) for field, path in fields]
        return clients[-1].post(arguments[-1], files=files).json()

    def run(write_image):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(Listener, "run", visit)
        lay_out(write_image)
        printed, more = {}, {"label": ["--no-browser"], "serve": ["--port", "0"]}
        for program, *words in map(shlex.split, "".join(blocks("sh")).splitlines()):
            if program == "curl":
                served = curl(*words)["predictions"]
            else:
                printed.setdefault(words[0], command(*words, *more.get(words[0], [])).out)
        for code in blocks("python"):
            exec(code, scope := {})
        in_python, exported = capsys.readouterr().out.splitlines()

        assert len(Path("labels.csv").read_text().splitlines()) == 1 + 24
        filed = [file for name in IN_PILE for file in Path("sorted", name).iterdir()]
        assert len(filed) >= 36
        assert [file.parent.name for file in filed] == list(map(bird_of, filed))
        assert len(Path("next.csv").read_text().splitlines()) == 1 + 20
        assert "crow" in printed["explain"]
        assert list(zsl.load("described.pt").new_descriptions_) == ["summer tanager"]
        assert float(re.search(r"^accuracy +([\d.]+)%", printed["evaluate"], re.MULTILINE)[1]) >= 85
        assert re.search(r"bird.jpg +1 +blue jay .* yes\n.*flower.jpg .* no\n", printed["predict"])
        assert re.fullmatch(r"\['blue jay' '.*'\] \[ True False\]", in_python)
        assert [(len(each["classes"]), each["known"]) for each in served] == [(2, True), (2, False)]
        assert served[0]["classes"][0]["class"] == "blue jay"
        assert exported == "blue jay True"

        command("predict", "model.pt", "labelled", "--output", "all.csv")
        rows = list(csv.DictReader(Path("all.csv").read_text("utf-8-sig").splitlines()))
        classes, session = json.loads(Path("bundle/classes.json").read_text()), scope["session"]
        images = (np.asarray(Image.open(row["image"]).convert("RGB")) for row in rows)
        answers = [classes[session.run(None, {"image": image})[0].argmax()] for image in images]
        assert np.mean([answer == row["class"] for answer, row in zip(answers, rows, strict=True)]) >= 0.94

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
    monkeypatch.setattr(
        "zsl.classification.build.choose_backbone", lambda *_: (tower, Pixels(6, colour=True))
    )
    follow(paint)


def test_the_guide_runs_on_real_birds(follow, data_dir):
    flowers = data_dir / "flowers/flowers-102/jpg"
    if not ((data_dir / "birds/images").is_dir() and flowers.is_dir()):
        pytest.skip("needs the flowers, and the 2010 edition of the birds")

    def copy(name, number, path):
        files = (
            data_dir.glob(f"birds/images/{BIRDS[name]:03}.*/*.jpg") if name in BIRDS else flowers.iterdir()
        )
        shutil.copyfile(sorted(files)[number], path)

    follow(copy)
