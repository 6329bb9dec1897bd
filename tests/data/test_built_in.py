"""The birds and the flowers."""

import hashlib

import numpy as np
import pytest
from scipy.io import loadmat

from zsl.data.downloads import DEEP_DRAWING
from zsl.data.sets.birds import load_birds
from zsl.data.sets.flowers import load_flowers
from zsl.errors import DataError, UnreadableFileError, ZslWarning


@pytest.fixture
def two_birds(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_DATA_DIR", str(tmp_path))
    for name in ("features", "descriptions"):
        (tmp_path / "birds" / name).mkdir(parents=True)
    np.savez(tmp_path / "birds/features/f.npz", features=np.eye(2), labels=["002.Wren", "001.Jay"])
    (tmp_path / "birds/descriptions/001.Jay.txt").write_text("blue")
    (tmp_path / "birds/descriptions/002.Wren.txt").write_text("brown")
    return tmp_path / "birds"


def test_precomputed_features_need_no_photographs(two_birds):
    data = load_birds(precomputed="f")
    assert (data.images, data.features.tolist()) == (None, [[1, 0], [0, 1]])
    assert data.descriptions == {"001.Jay": "blue", "002.Wren": "brown"}
    assert data.labels.tolist() == ["002.Wren", "001.Jay"]


def test_what_is_missing_is_named(two_birds):
    with pytest.raises(UnreadableFileError, match=r"g\.npz"):
        load_birds(precomputed="g")
    (two_birds / "descriptions/002.Wren.txt").unlink()
    with pytest.raises(DataError, match=r"002\.Wren"):
        load_birds(precomputed="f")


def skip_without(path):
    if not path.exists():
        pytest.skip(f"needs {path}")
    return path


@pytest.mark.parametrize("split", ["easy", "hard"])
def test_the_bird_splits_are_the_published_ones(data_dir, split):
    published = loadmat(skip_without(data_dir / f"birds/splits/train_test_split_{split}.mat"))["test_cid"]
    unseen = load_birds(precomputed="dinov2-small").splits[split].unseen_classes
    assert [int(name[:3]) for name in unseen] == sorted(published.ravel())


def test_bird_photographs_and_stored_features_have_the_same_rows(data_dir):
    skip_without(data_dir / "birds/images")
    photographs, stored = load_birds(), load_birds("attributes", "dinov2-small")
    assert np.array_equal(photographs.labels, stored.labels)
    assert stored.about["edition"].startswith("CUB-200-2010")
    assert np.shape(list(stored.descriptions.values())) == (200, 312)


def test_flowers_are_joined_by_name_and_their_faults_are_told(data_dir):
    names = skip_without(data_dir / "flowers/class_names.txt").read_text().splitlines()
    with pytest.warns(ZslWarning) as caught:
        photographs, stored = load_flowers(), load_flowers("dinov2-small")
    assert photographs.classes == names
    assert np.array_equal(photographs.labels, stored.labels)
    assert any("king protea = cape flower" in str(warning.message) for warning in caught)


def test_the_deep_drawing_checksum_is_that_of_the_real_table(data_dir):
    content = skip_without(data_dir / DEEP_DRAWING.path).read_bytes()
    assert f"sha256:{hashlib.sha256(content).hexdigest()}" == DEEP_DRAWING.checksum
