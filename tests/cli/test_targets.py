import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hydra.utils import get_object

from zsl.cli.targets import make_importable
from zsl.cli.train import CONFIGS
from zsl.errors import SettingError

MINE = """
from pathlib import Path

import torch


class Kernel:
    def __init__(self, **settings):
        pass

    def __call__(self, a, b):
        Path(__file__).with_name("used").touch()
        return torch.exp(-torch.cdist(a, b) ** 2)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
def test_every_target_of_our_configs_is_found():
    texts = (path.read_text("utf-8") for path in CONFIGS.rglob("*.yaml"))
    for target in {target for text in texts for target in re.findall(r"_target_: ([\w.]+)", text)}:
        assert callable(get_object(target))


def test_the_working_folder_is_searched_only_when_a_target_names_a_module_in_it(folder):
    (folder / "my_parts.py").write_text("class Kernel: ...")
    make_importable({"_target_": "zsl.SVMDT"}, str(folder))
    assert str(folder) not in sys.path
    make_importable({"model": {"kernels": [{"_target_": "my_parts.Kernel"}]}}, str(folder))
    assert get_object("my_parts.Kernel").__name__ == "Kernel"


def test_a_file_that_an_installed_module_hides_is_named(folder):
    (folder / "random.py").touch()
    with pytest.raises(SettingError, match=r"random\.py"):
        make_importable({"_target_": "random.Kernel"}, str(folder))


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", [["trainer.devices=2"], ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]]
)
def test_the_installed_command_and_its_workers_find_your_module(how, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    small = ["+experiment=glyphs", "data.images_per_class=5", "fold=0", "device=cpu", "output_dir=run"]
    command = [Path(sys.executable).with_name("zsl"), "train", *how, *small]
    subprocess.run([*command, "image_kernel._target_=mine.Kernel"], cwd=tmp_path, check=True, timeout=900)
    assert (tmp_path / "used").exists()
    assert json.loads(next(tmp_path.rglob("metrics.json")).read_text())["methods"]["dt"]["auc"] > 0.6
