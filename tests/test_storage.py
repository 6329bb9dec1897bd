import errno
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import zsl
from zsl import SVMDT, ZeroShotClassifier, ZslError
from zsl.kernels import ExponentialKernel


class Cubic(torch.nn.Module):
    def __init__(self, offset=0.0):
        super().__init__()
        self.offset = torch.nn.Parameter(torch.tensor(offset))

    def forward(self, x, y):
        return (x @ y.T + self.offset) ** 3


@pytest.fixture(scope="module")
def model(toy):
    model = ZeroShotClassifier(image_kernel=ExponentialKernel(), adjust=SVMDT(zeta=0.4, anchored=True))
    return model.fit(toy.x, toy.y, toy.descriptions).add_classes(toy.new)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.pt")
    return tmp_path / "model.pt"


def rewrite(path, change):
    content = torch.load(path, weights_only=True)
    change(content)
    torch.save(content, path)


def test_a_model_comes_back_whole(model, path, toy):
    assert torch.load(path, weights_only=True)["format_version"] == 3
    loaded, new = zsl.load(path), {"other": "trait1 trait4"}
    assert repr(loaded) == repr(model)
    for use in (
        lambda m: m.classifier("all").predict_proba(toy.x_new),
        lambda m: m.predict_classifiers(new).decision_function(toy.x_new),
    ):
        np.testing.assert_array_equal(use(loaded), use(model))


@pytest.mark.parametrize("slot", ["image_kernel", "text_kernel"])
def test_a_kernel_of_ones_own_is_handed_over_and_gets_its_weights(toy, tmp_path, slot):
    model = ZeroShotClassifier(**{slot: Cubic(1.5)}).fit(toy.x, toy.y, toy.descriptions)
    model.save(tmp_path / "own.pt")
    with pytest.raises(ZslError, match=f"your own Cubic.*parts={{'{slot}'"):
        zsl.load(tmp_path / "own.pt")
    loaded = zsl.load(tmp_path / "own.pt", parts={slot: Cubic()})
    scores = [each.predict_classifiers(toy.new).decision_function(toy.x_new) for each in (loaded, model)]
    np.testing.assert_array_equal(*scores)


def test_opening_runs_no_code_and_imports_no_name(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    rewrite(path, lambda content: content["model"].update(name="pathlib.Path"))
    with pytest.raises(ZslError, match=r"no part named 'pathlib\.Path'"):
        zsl.load(path)
    for write in (
        lambda: torch.save({"format": "zsl", "model": Trap()}, path),
        lambda: path.write_bytes(pickle.dumps(Trap())),
    ):
        write()
        with pytest.raises(ZslError, match="not a zsl model file"):
            zsl.load(path)
    assert not (tmp_path / "ran").exists()


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (Path.unlink, "no model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (flip_a_byte, "damaged"),
        (lambda path: torch.save({"weights": torch.ones(2)}, path), "not a zsl model file"),
        (
            lambda path: rewrite(path, lambda content: content.update(format_version=99)),
            "99, newer .* Upgrade",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(path, damage, message):
    damage(path)
    with pytest.raises(ZslError, match=message):
        zsl.load(path)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_permissions(model, path, mode):
    path.chmod(mode)
    model.save(path)
    assert path.stat().st_mode & 0o777 == mode


def test_a_full_disk_leaves_the_earlier_file_whole(model, path, monkeypatch):
    def fill_the_disk(content, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    earlier = path.read_bytes()
    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(ZslError, match="No space left"):
        model.save(path)
    assert path.read_bytes() == earlier and list(path.parent.iterdir()) == [path]
