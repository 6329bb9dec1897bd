import json
import subprocess
import sys
from pathlib import Path

import pytest
from hydra.utils import get_object

from zsl import ZslError
from zsl.cli.targets import with_importable_targets
from zsl.cli.train import resolved_config

RELEASED = Path(__file__).with_name("released_targets.txt").read_text().split()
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


def test_every_target_of_the_first_release_is_found(folder):
    for part in with_importable_targets([{"_target_": target} for target in RELEASED], str(folder)):
        assert callable(get_object(part["_target_"]))


def test_an_earlier_path_works_as_an_override():
    earlier = resolved_config(["+experiment=glyphs", "data._target_=zsl.data.glyphs.load_glyphs"])
    assert earlier["task"] == resolved_config(["+experiment=glyphs"])["task"]


def test_the_working_folder_is_searched_only_when_a_target_names_a_module_in_it(folder):
    (folder / "my_parts.py").write_text("class Kernel: ...")
    with_importable_targets({"_target_": "zsl.SVMDT"}, str(folder))
    assert str(folder) not in sys.path
    with_importable_targets({"model": {"kernels": [{"_target_": "my_parts.Kernel"}]}}, str(folder))
    assert get_object("my_parts.Kernel").__name__ == "Kernel"


def test_a_file_that_an_installed_module_hides_is_named(folder):
    (folder / "random.py").touch()
    with pytest.raises(ZslError, match=r"random\.py has the name of an installed module"):
        with_importable_targets({"_target_": "random.Kernel"}, str(folder))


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
