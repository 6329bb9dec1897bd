import csv
import json
from threading import Event

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import zsl
from tests.server.conftest import colour_of
from zsl.cli.main import main
from zsl.server.batching import Batcher
from zsl.server.guard import Access
from zsl.server.serving import MAX_IMAGES, classifier_app, regressor_app


def uploads(paths):
    return [("images", (path.name, path.read_bytes())) for path in paths]


@pytest.fixture
def service(model, pile):
    paths = sorted(pile.glob("* 1?.png"))
    zsl.load(model).add_examples(paths, [colour_of(path) for path in paths]).save(model)
    return TestClient(classifier_app(zsl.load(model), Access()), "http://localhost")


def test_the_service_answers_as_zsl_predict_does(service, model, pile, monkeypatch):
    monkeypatch.chdir(pile)
    paths = sorted(pile.glob("* 2?.png"))
    main(["predict", str(model), *(path.name for path in paths), "--top", "2", "--output", "../out.json"])
    served = service.post("/predict?top=2", files=uploads(paths)).json()
    assert served == json.loads((pile.parent / "out.json").read_text())
    assert [each["classes"][0]["class"] for each in served["predictions"]] == list(map(colour_of, paths))
    assert service.get("/health").json() == {"status": "ok"}
    assert (
        "multipart/form-data"
        in service.get("/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]["content"]
    )
    assert "http" not in service.get("/docs").text


def test_bad_uploads_are_named(service, pile):
    good = uploads([pile / "red 0.png"])
    for content in b"", b"no image", good[0][1][1][:60]:
        refusal = service.post("/predict", files=[*good, ("images", ("bad.png", content))])
        assert (refusal.status_code, "bad.png" in refusal.json()["detail"]) == (422, True)
    refusal = service.post("/predict", files=good * (MAX_IMAGES + 1))
    assert (refusal.is_client_error, str(MAX_IMAGES) in refusal.text) == (True, True)
    for request in {"files": {"file": good[0][1]}}, {"data": {"images": "red 0.png"}}, {"json": {}}:
        assert "`images`" in service.post("/predict", **request).json()["detail"]
    assert service.post("/predict?top=0", files=good).status_code == 422
    assert service.post("/predict", files=good).status_code == 200


def test_a_regressor_takes_rows(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"metal": np.repeat(["steel", "brass", "tin"], 5), "force": random.random(15)})
    model = zsl.ZeroShotRegressor(["metal"]).fit(
        frame, (2 * frame["force"] + (frame["metal"] == "tin")).rename("depth")
    )
    model.save(tmp_path / "model.pt")
    rows = [{"metal": "Tin", "force": 0.5}, {"metal": "gold", "force": 9}]
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    main(
        [
            "predict",
            str(tmp_path / "model.pt"),
            str(tmp_path / "rows.csv"),
            "--output",
            str(tmp_path / "out.csv"),
        ]
    )
    service = TestClient(regressor_app(model, Access("secret")), "http://localhost")
    assert [service.get(path).status_code for path in ("/health", "/model")] == [200, 401]
    service.headers["authorization"] = "Bearer secret"

    slip = {"rows": [{"metal": "stel", "force": 0.5}]}
    assert "'steel'" in (refused := service.post("/predict", json=slip)).text and refused.is_client_error
    assert service.post("/predict", json=slip | {"new": True}).json()["predictions"][0]["new task"]

    served = service.post("/predict", json={"rows": rows}).json()["predictions"]
    written = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    for found, expected in zip(served, written, strict=True):
        for name in "depth", "depth low", "depth high":
            assert found[name] == pytest.approx(float(expected[name]), rel=1e-4)
    assert [each["new task"] for each in served] == [False, True]
    assert service.post("/predict", json=rows[:1]).json()["predictions"][0] == pytest.approx(served[0])
    for bad in {"metal": "tin"}, {"metal": "tin", "force": "much"}, {"metal": "tin", "force": [1, 2]}:
        refusal = service.post("/predict", json={"rows": [rows[0], bad]})
        assert (refusal.status_code, "force" in refusal.text) == (422, True)
    assert service.post("/predict", json=rows * 5001).status_code == 413
    assert service.post("/predict", json=[]).status_code == 422


def test_waiting_requests_share_a_batch_and_fail_alone():
    started, go, batches = Event(), Event(), []

    def work(items):
        started.set()
        go.wait()
        batches.append(items)
        return [1 / item for item in items]

    batcher = Batcher(work, size=4)
    first = batcher.submit([1])
    started.wait()
    rest = [batcher.submit(items) for items in ([2, 4], [5, 10], [0], [20])]
    go.set()
    assert [each.result() for each in (first, *rest[:2], rest[3])] == [[1], [0.5, 0.25], [0.2, 0.1], [0.05]]
    assert isinstance(rest[2].exception(), ZeroDivisionError)
    assert batches == [[1], [2, 4, 5, 10], [0, 20], [0], [20]]


@pytest.mark.slow
def test_the_benchmark_runs_the_real_command():
    from zsl.benchmark.server import run

    assert "the same answers" in run(quick=True)[-1].note  # it raises where they differ
