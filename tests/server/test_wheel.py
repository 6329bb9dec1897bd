"""Both servers as a user installs them: from a wheel, in a folder outside the checkout."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.server.conftest import colour_of
from zsl.server.guard import STATIC

pytestmark = pytest.mark.slow


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture
def installed(tmp_path):
    """Starts a command of the installed package, yields a client of it, and ends it as a supervisor does."""
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist", cwd=Path(__file__).parents[2])
    [wheel], site = (tmp_path / "dist").iterdir(), tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", site, wheel)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "ZSL_TOKEN": ""}, "text": True}
    assert Path(python("-c", "import zsl; print(zsl.__file__)", **outside)).is_relative_to(site)

    @contextmanager
    def started(*arguments):
        command = [sys.executable, site / "bin/zsl", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, **outside) as process:
            try:
                address, token = re.search(
                    r"(http://[^/]+)[^\s=]*=?(\S*)", process.stdout.readline()
                ).groups()
                headers = {"authorization": f"Bearer {token}"} if token else {}
                with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
                    yield client
            finally:
                process.terminate()
                process.communicate()

    return started


def test_what_is_labelled_is_served(installed, pile, model):
    with installed("label", pile, "--model", model, "--no-browser") as page:
        assert page.get("/").content == (STATIC / "label.html").read_bytes()
        for file in STATIC.iterdir():
            assert page.get(f"/static/{file.name}").content == file.read_bytes()
        while (screen := page.get("/api/screen").json()).get("waiting"):
            assert screen["status"]["faults"] == []
        answers = [{"image": card["image"], "answer": colour_of(card["file"])} for card in screen["cards"]]
        assert page.post("/api/answers", json={"answers": answers}).json()["saved"] == 12
    with installed("serve", model, "--port", "0") as service:
        paths = sorted(pile.glob("* 1.png"))
        found = service.post("/predict", files=[("images", path.read_bytes()) for path in paths]).json()
        assert [each["classes"][0]["class"] for each in found["predictions"]] == list(map(colour_of, paths))
