"""A user's folder: photographs of two-coloured flags, whose descriptions name the colours."""

import resource
import shutil
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from zsl.cli.main import main, users_fault
from zsl.errors import ZslError

FLAGS = [f"{top} {bottom}" for top, bottom in permutations(["red", "lime", "blue", "yellow"], 2)]
UNSEEN = ["lime blue", "red yellow", "yellow lime"]
PIXELS = ["image_features=pixels", "image_features.size=2", "image_features.colour=true"]


def describe(flag):
    return "A flag of upper{} above lower{}.".format(*flag.split())


def draw(flag, path, seed):
    colours = np.array([ImageColor.getrgb(colour) for colour in flag.split()])
    noisy = colours * 0.7 + np.random.default_rng([seed, *flag.encode()]).uniform(0, 70, (2, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noisy.astype(np.uint8)[:, None].repeat(4, 0).repeat(6, 1)).save(path)


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """The folder, with `run/`. Two unseen flags are described, and "yellow lime" is left to be added."""
    folder = tmp_path_factory.mktemp("flags")
    for flag in FLAGS:
        for number in range(2 if flag in UNSEEN else 10):
            name = f"new/{flag} {number}.png" if flag in UNSEEN else f"photos/{flag}/{number}.png"
            draw(flag, folder / name, number)
    rows = [f"{flag},{describe(flag)}\n" for flag in FLAGS if flag != "yellow lime"]
    (folder / "flags.csv").write_text("class,description\n" + "".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        data = ["data.images=photos", "data.descriptions=flags.csv"]
        main(["train", "+experiment=own", *data, *PIXELS, "output_dir=run"])
    return folder


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    """A copy of it, as the working folder."""
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "flags"))
    monkeypatch.delenv("ZSL_WORD_VECTORS", raising=False)
    monkeypatch.delenv("ZSL_DATA_DIR", raising=False)
    return Path.cwd()


@pytest.fixture
def command(capsys):
    def run(*arguments):
        capsys.readouterr()
        main(arguments)
        return capsys.readouterr()

    return run


@pytest.fixture
def train(command):
    """`zsl train` into `again/`, without the estimate. Later overrides win."""

    def run(*overrides):
        usual = ["data.images=photos", "data.descriptions=flags.csv", "output_dir=again", "folds=0"]
        return command("train", "+experiment=own", *usual, *PIXELS, *overrides)

    return run


@pytest.fixture
def refusal():
    """The one line with which a command ends. `sys.exit` prints it, and exits with 1."""

    def run(call, *arguments, kind=(ZslError, OSError)):
        with pytest.raises(SystemExit) as stop:
            call(*arguments)
        assert stop.value.code.startswith("error: ")
        assert "\n" not in stop.value.code
        assert isinstance(users_fault(stop.value.__context__), kind)
        return stop.value.code

    return run


@pytest.fixture
def full_disk():
    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited
