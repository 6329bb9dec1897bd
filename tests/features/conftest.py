import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "cache"


@pytest.fixture
def photos(tmp_path):
    """Five smooth pictures, of different shapes."""
    random, paths = np.random.default_rng(0), [tmp_path / f"{number}.png" for number in range(5)]
    for number, path in enumerate(paths):
        small = Image.fromarray(random.integers(256, size=(9, 9, 3), dtype=np.uint8))
        small.resize((60 + 10 * number, 80)).save(path)
    return paths


@pytest.fixture
def timm_folder(tmp_path):
    """A small ResNet with random weights, saved as on the hub, and the network itself."""
    import timm

    torch.manual_seed(0)
    network, folder = timm.create_model("resnet10t", num_classes=7).eval(), tmp_path / "resnet"
    folder.mkdir()
    steps = network.pretrained_cfg | {"input_size": [3, 64, 64], "interpolation": "bicubic"}
    config = {"architecture": "resnet10t", "num_classes": 7, "pretrained_cfg": steps}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(network.state_dict(), folder / "model.safetensors")
    network.pretrained_cfg = steps
    return folder, network
