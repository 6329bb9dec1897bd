import shutil
from pathlib import Path

import pytest
from torch import nn

import zsl
from zsl.features import Concatenated, DINOv2
from zsl.features.images.preprocessing import Preprocessing


@pytest.fixture
def before(command, folder, monkeypatch):
    """The predictions of a model with a backbone in a folder, which has moved since."""
    monkeypatch.setattr(DINOv2, "_network", lambda *_: nn.Flatten())
    monkeypatch.setattr(DINOv2, "preprocessing", lambda _: Preprocessing(2, 2, [0] * 3, [1] * 3, False))
    for name in "net", "other":
        Path(name).mkdir()
        Path(name, "config.json").write_text("{}")
        Path(name, "model.safetensors").write_text(name)
    zsl.load("run/model.pt").set_params(image_features=Concatenated([DINOv2("net")])).save("run/model.pt")
    printed = command("predict", "run", "new").out
    shutil.move("net", "moved net")
    return printed


def test_the_user_names_the_new_folder(command, refusal, before):
    assert "--backbone" in refusal(command, "predict", "run", "new")
    assert command("predict", "run", "new", "--backbone", "moved net").out == before


def test_a_rewritten_model_keeps_the_new_folder(command, before):
    command("rename-class", "run", "lime blue", "lime blue", "--backbone", "moved net")
    assert command("predict", "run", "new").out == before


@pytest.mark.parametrize(
    ("place", "message"), [("other", "does not hold the weights"), ("none", "no folder")]
)
def test_other_weights_are_refused(command, refusal, before, place, message):
    assert message in refusal(command, "predict", "run", "new", "--backbone", place)
