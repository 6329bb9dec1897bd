"""Every example of docs/reference/data.md, read as `zsl fit` reads it."""

import argparse
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import torch
from PIL import Image

from zsl.cli import fit
from zsl.cli.labelled import sources_of
from zsl.data.formats.images import open_image
from zsl.data.sets.own import load_own

PAGE = (Path(__file__).parents[2] / "docs/reference/data.md").read_text("utf-8")
EXAMPLES = re.findall(r"```(text|python)\n(.*?)\n[$#] zsl fit (.*?)\n```", PAGE, re.DOTALL)
COLOURS = {"1": "blue", "2": "brown"}  # by the last digit of a file's name
X = np.array([[0.5, 0.25, 0.125], [-0.5, 0.75, 1.5]])


def jpeg(colour):
    Image.new("RGB", (4, 4), colour).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def write(listing):
    for line in listing.splitlines():
        name, _, text = line.partition(": ")
        for path in map(Path, name.split()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.replace(" ⏎ ", "\n").encode() or jpeg(COLOURS.get(path.stem[-1], "white")))


def test_no_example_is_missed():
    assert len(EXAMPLES) == PAGE.count("```text") + PAGE.count("```python")


@pytest.mark.parametrize(("language", "files", "command"), EXAMPLES, ids=[each[2] for each in EXAMPLES])
def test_an_example_gives_jays_and_wrens(tmp_path, monkeypatch, language, files, command):
    monkeypatch.chdir(tmp_path)
    if "parquet" in command:
        pytest.importorskip("pyarrow")
    if command.startswith("photos --descriptions"):
        write(EXAMPLES[0][1])
    if language == "python":
        names = {"np": np, "pd": pd, "scipy": scipy, "torch": torch, "x": X, "y": ["jay", "wren"]}
        exec(files, names | {"jay_jpeg": jpeg("blue"), "wren_jpeg": jpeg("brown")})
    else:
        write(files)
    fit.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args([*shlex.split(command), "--output", "model.pt"])
    data = load_own(args.descriptions, **sources_of(args.data, args))

    assert data.classes == ["jay", "wren"]
    if data.images is None:
        assert (data.features.tolist(), data.labels.tolist()) == (X.tolist(), ["jay", "wren"])
    else:
        shown = [open_image(image).getpixel((0, 0)) for image in data.images]
        by_colour = [
            "other" if green > 200 else "jay" if blue > red else "wren" for red, green, blue in shown
        ]
        assert data.labels.tolist() == by_colour
    jay, wren = data.descriptions["jay"], data.descriptions["wren"]
    if isinstance(jay, np.ndarray):
        assert (jay.tolist(), wren.tolist()) == ([1, 0, 0], [0, 1, 1])
    elif args.descriptions and args.descriptions.name != "names.txt":
        assert (jay[0], wren[0]) == ("A blue bird.", "A brown bird.")
    else:
        assert jay == wren == ()
