"""`zsl label` up to the moment at which it listens, and from the moment at which it stops."""

import pytest
from fastapi.testclient import TestClient

import zsl
from tests.server.conftest import colour_of, labels_in
from zsl.cli.main import main
from zsl.features import Pixels
from zsl.server.app import Listener


@pytest.fixture
def label(pile, monkeypatch):
    """Runs the command. `visit` gets a client of the page once the pile is read, and then comes Ctrl-C."""

    def run(model, *flags, visit=lambda page: None):
        def listen(listener, app):
            token = {"authorization": f"Bearer {listener.access.token}"}
            page = TestClient(app, "http://127.0.0.1", headers=token)
            while (status := page.get("/api/status").json())["read"] < status["total"]:
                assert status["faults"] == []
            visit(page)
            raise KeyboardInterrupt

        monkeypatch.setattr(Listener, "run", listen)
        main(["label", str(pile), "--model", str(model), "--no-browser", *flags])

    monkeypatch.setattr("zsl.classification.build.choose_backbone", lambda *_: (None, Pixels(4, colour=True)))
    return run


def answer_screen(page, classes=("red", "lime", "blue")):
    cards = page.get("/api/screen").json()["cards"]
    colours = {card["image"]: colour_of(card["file"]) for card in cards}
    answers = [{"image": at, "answer": c if c in classes else zsl.NONE_OF_THESE} for at, c in colours.items()]
    assert page.post("/api/answers", json={"answers": answers}).json()["saved"] == 12
    for view in "next", "doubtful", "unknown", "errors", "labelled":
        assert page.get(f"/api/screen?view={view}").status_code == 200


def test_the_same_command_goes_on_and_a_deleted_model_comes_back(label, pile, tmp_path):
    def rename(page):
        answer_screen(page)
        assert page.post("/api/classes", json={"name": "green", "old": "lime"}).status_code == 200

    label(model := tmp_path / "new/model.pt", "--classes", "red,lime,blue", visit=rename)
    label(model, "--classes", "Red,lime,blue,teal")
    assert list(zsl.load(model).new_descriptions_) == ["red", "green", "blue", "teal"]
    assert len(given := labels_in(model, pile)) == 12
    model.unlink()
    label(model, "--classes", "red,green,blue")
    assert labels_in(model, pile) == given


def test_the_same_command_does_not_bring_back_a_class_that_another_took_out(label, tmp_path):
    label(model := tmp_path / "model.pt", "--classes", "red,lime,blue", visit=answer_screen)
    main(["rename-class", str(model), "lime", "blue", "--merge"])
    label(model, "--classes", "red,lime,blue")
    assert list(zsl.load(model).new_descriptions_) == ["red", "blue"]


def test_one_class_is_told_from_none_of_these(label, pile, tmp_path):
    label(model := tmp_path / "model.pt", "--classes", "red", visit=lambda page: answer_screen(page, ["red"]))
    known = zsl.load(model).classifier("all").is_known(paths := sorted(pile.iterdir()))
    assert (known == [colour_of(path) == "red" for path in paths]).mean() > 0.9


@pytest.mark.slow
def test_a_model_of_another_method_goes_on_learning(label, pile, tmp_path):
    paths = sorted(pile.glob("* 1.png")) + sorted(pile.glob("* 2.png"))
    attributes = {"red": [1, 0, 0], "lime": [0, 1, 0], "blue": [0, 0, 1]}
    fitted = zsl.ZeroShotClassifier(image_features=Pixels(4, colour=True))
    fitted.fit(paths, list(map(colour_of, paths)), attributes).save(model := tmp_path / "model.pt")
    label(model, visit=answer_screen)
    assert len(labels_in(model, pile)) == 6 + 12


def test_what_is_wrong_is_named_and_nothing_is_written(label, pile, tmp_path):
    (weights := tmp_path / "weights.pt").write_text("mine")
    with pytest.raises(SystemExit, match=r"weights\.pt"):
        label(weights, "--classes", "red")
    with pytest.raises(SystemExit, match="--classes"):
        label(tmp_path / "model.pt")
    for path in pile.iterdir():
        path.unlink()
    with pytest.raises(SystemExit, match="pile"):
        label(tmp_path / "model.pt", "--classes", "red")
    assert [file.read_text() for file in tmp_path.glob("[!.]*.*")] == ["mine"]
