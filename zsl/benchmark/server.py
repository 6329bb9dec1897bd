"""`zsl label` on a large pile, and `zsl serve` under load beside `zsl predict`."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
from PIL import Image

import zsl
from zsl.benchmark.measure import Measurement, measure, measure_command, require_agreement
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.errors import ZslError
from zsl.features import DINOv2, Pixels
from zsl.server.labelling.background import working
from zsl.server.labelling.session import Answer
from zsl.server.labelling.simulation import session_on

CLIENTS = 16
LOOKING = 2.0  # seconds at each screen, in which the server saves and rescores


def run(quick: bool) -> list[Measurement]:
    rows = [row for count in ([60] if quick else [5000, 100_000]) for row in labelling(count, quick)]
    if quick:
        return rows + serving(Pixels(4, colour=True), "pixels", 8, 32)
    return rows + serving(DINOv2(), "DINOv2-small", 400, 2000)


def labelling(count: int, quick: bool) -> list[Measurement]:
    features, labels = SyntheticClasses(25, 16 if quick else 1152, noise=1.5).images(count)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt")
        zsl.VisionLanguageClassifier(None).add_classes(np.unique(labels).tolist()).save(path)
        with session_on(path, features) as (session, rows), working(session, Pixels()):
            screen, saves, screens = session.screen(), [], []
            for _ in range(2 if quick else 9):
                time.sleep(0 if quick else LOOKING)
                answers = [Answer(card["image"], labels[rows[card["image"]]]) for card in screen["cards"]]
                saves.append(measure("", lambda given=answers: session.answer(given))[0].seconds)  # type: ignore[misc]
                last, screen = measure("", session.screen)
                screens.append(saves[-1] + last.seconds)
            view = measure("– a class's view", lambda: session.screen("class", labels[0]))[0]
    name = f"`zsl label`, {count:,} images of 20 classes: from Enter to the next screen"
    note = f"median; the slowest {max(screens):.2f} s; the page gets {len(json.dumps(screen)) / 1000:.0f} kB"
    return [
        Measurement(name, statistics.median(screens), last.peak_gib, note),
        Measurement("– until the labels are on the disk", statistics.median(saves), last.peak_gib),
        view,
    ]


def serving(extractor: Any, name: str, count: int, requests_in_all: int) -> list[Measurement]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        examples, images = _photographs(folder / "examples", 8, 0), _photographs(folder / "new", count, 1)
        model = zsl.VisionLanguageClassifier(None, image_features=extractor)
        model.add_examples(examples, ["a", "b"] * 4).save(path := folder / "model.pt")
        output = ["--output", str(folder / "out.json")]
        with _cache_in(folder / "cache"):
            start = measure_command("", ["predict", str(path), str(examples[0]), *output])
            whole = measure_command("", ["predict", str(path), str(folder / "new"), *output])
        written = json.loads((folder / "out.json").read_bytes())["predictions"]
        expected = {Path(each["image"]).name: each["classes"][0] for each in written}
        with _service(path) as (address, process):
            _post_all(address, images[:CLIENTS])
            resident, answers, began = [], [], time.perf_counter()
            for part in np.array_split(np.arange(requests_in_all) % count, 4):
                answers += _post_all(address, [images[at] for at in part])
                resident.append(process.memory_info().rss / 2**30)
            seconds = time.perf_counter() - began
    pairs = [(each["classes"][0], expected[each["image"]]) for each in answers]
    require_agreement("the classes", float(np.mean([a["class"] != b["class"] for a, b in pairs])), 0.01)
    require_agreement(
        "the probabilities", max(abs(a["probability"] - b["probability"]) for a, b in pairs), 0.05
    )
    rate, own = (count - 1) / max(whole.seconds - start.seconds, 1e-3), requests_in_all / seconds
    memory = ", ".join(f"{each:.2f}" for each in resident)
    note = f"{own:.1f} a second, {own / rate:.0%} of that; the same answers; GiB after each quarter: {memory}"
    return [
        replace(
            whole, name=f"`zsl predict`, {name}, {count} images", note=f"{rate:.1f} a second once started"
        ),
        Measurement(
            f"`zsl serve`, {requests_in_all:,} requests, {CLIENTS} clients", seconds, max(resident), note
        ),
    ]


def _photographs(folder: Path, count: int, seed: int) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        pixels = np.random.default_rng([seed, number]).integers(256, size=(24, 32, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((640, 480)).save(path)
    return paths


@contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    """`zsl predict` must compute every feature, as the service does."""
    earlier = os.environ.get("ZSL_CACHE_DIR", "")
    os.environ["ZSL_CACHE_DIR"] = str(folder)
    try:
        yield
    finally:
        os.environ["ZSL_CACHE_DIR"] = earlier


@contextmanager
def _service(model: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "zsl", "serve", str(model), "--port", "0"]
    with psutil.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"ZSL_TOKEN": ""}
    ) as process:
        try:
            if not (address := re.search(r"http://[^/]+", process.stdout.readline())):
                raise ZslError("`zsl serve` did not start.")
            yield address[0], process
        finally:
            process.terminate()


def _post_all(address: str, images: Sequence[Path]) -> list[dict[str, Any]]:
    def post(image: Path) -> dict[str, Any]:
        with requests.Session() as client:
            client.trust_env = False  # no proxy
            response = client.post(f"{address}/predict", files={"images": (image.name, image.read_bytes())})
        if not response.ok:
            raise ZslError(f"`zsl serve` answered {response.status_code}: {response.text}")
        return response.json()["predictions"][0]

    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(post, images))
