import io

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from zsl.errors import SettingError
from zsl.server.app import Listener, access_for
from zsl.server.guard import Access
from zsl.server.labelling.routes import labelling_app

TOKEN = {"authorization": "Bearer secret"}


@pytest.fixture
def client(sitting):
    with sitting() as session:
        yield TestClient(labelling_app(session, Access("secret")), "http://127.0.0.1:8000")


def test_the_page_needs_its_token_its_host_and_its_origin(client):
    answers = {"answers": [{"image": 0, "answer": "red"}]}
    for path in "/", "/api/status", "/api/screen", "/images/0":
        assert [client.get(f"{path}{query}").status_code for query in ("", "?token=sécret")] == [401, 401]
        assert client.get(f"{path}?token=secret").status_code == 200
    assert client.post("/api/answers", json=answers).status_code == 401
    locked = client.get("/", headers={"accept": "text/html"})
    assert (locked.status_code, "<h1>" in locked.text) == (401, True)
    others = [{"host": "other.example"}, {"host": "127.0.0.1.example:8000"}]
    others += [{"origin": each} for each in ("http://other.example", "http://127.0.0.1:9", "null")]
    for header in others:
        assert client.post("/api/answers", json=answers, headers=TOKEN | header).status_code == 403
    own = TOKEN | {"origin": "http://127.0.0.1:8000"}
    assert client.get("/api/status", headers=own).json()["labelled"] == 0
    assert client.post("/api/answers", json=answers, headers=own).json()["saved"] == 1


def test_images_go_by_number_alone(client):
    assert Image.open(io.BytesIO(client.get("/images/3?full=true", headers=TOKEN).content)).size == (32, 32)
    for path in "images/75", "images/-1", "images/red 0.png", "images/..%2Fmodel.pt", "static/..%2Fapp.py":
        assert client.get(f"/{path}", headers=TOKEN).status_code in (404, 422)
    assert client.post(
        "/api/answers", json={"answers": [{"image": -1, "answer": "red"}]}, headers=TOKEN
    ).is_client_error


def test_a_body_past_the_limit_is_refused_with_or_without_its_length(client):
    headers = TOKEN | {"content-type": "application/json"}
    for content in b" " * 1_000_001, iter([b" " * 600_000] * 2):
        assert client.post("/api/classes", content=content, headers=headers).status_code == 413


def test_off_loopback_there_is_always_a_token():
    assert access_for("localhost", "127.0.0.1", None)[1] == Access()
    for address in "0.0.0.0", "::", "192.0.2.7":  # nothing is bound
        assert len(access_for(address, address, None)[1].token) >= 32
        assert access_for(address, address, "mine")[1].token == "mine"


def test_a_port_in_use_is_named():
    with Listener("127.0.0.1", 0) as first, pytest.raises(SettingError, match=str(first.port)):
        Listener("127.0.0.1", first.port)
