import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zsl


@pytest.mark.slow
def test_training_images_are_named_and_shown(command, train, folder):
    train()
    printed = command("explain", "again", "Lime_Blue", "--top", "3", "--picture", "why.png").out
    named = re.findall(r"^    (.*\.png) \((.*), ", printed, re.MULTILINE)
    assert [Path(file).parent for file, _ in named] == [folder / "photos" / label for _, label in named]
    figure = zsl.load("again/model.pt").explain("lime blue", top=3).figure()
    shown = [axes.images[0].get_array() for axes in figure.axes if axes.images]
    assert len(shown) == 3
    for pixels, (file, _) in zip(shown, named, strict=True):
        np.testing.assert_allclose(pixels[0, 0], np.array(Image.open(file))[0, 0], atol=3)

    Path(named[0][0]).unlink()
    warned = command("explain", "again", "lime blue", "--picture", "w.svg").err
    assert f"Not shown. The image {Path(named[0][0]).name}" in warned


def test_a_class_with_no_text_is_explained_by_what_it_resembles(command, folder):
    command("add-class", "run", "copy", "--images", "photos/red blue/3.png")
    printed = command("explain", "run", "copy", "--picture", "why.png").out.splitlines()
    assert printed[0] == "What copy resembles"
    assert printed[1].startswith("  seen classes: red blue (")
    assert (
        "photos/blue red/7.png"
        in command("explain", "run", "copy", "photos/blue red/7.png").out.splitlines()[3]
    )


def test_training_images_keep_their_classes_after_an_edit(command, folder):
    model = zsl.load("run/model.pt")
    before = model.explain("lime blue").images
    model.rename_class(before[0].label, "renamed")
    labels = ["renamed" if each.label == before[0].label else each.label for each in before]
    assert [each.label for each in model.explain("lime blue").images] == labels
