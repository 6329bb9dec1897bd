import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.io import savemat

from zsl.data.formats import array_files, sizes
from zsl.data.layouts.feature_files import holds_features, read_features
from zsl.errors import DataError, LimitError, UnreadableFileError

FEATURES = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
WITH_NAN = np.where(np.arange(6)[:, None] == 4, np.nan, FEATURES)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "labels", [list("121212"), [1, 2] * 3, [[1.0], [2.0]] * 3, np.array(list("121212"), dtype=bytes)]
)
def test_labels_of_any_type_become_names(tmp_path, save, labels):
    save(tmp_path / "f.npz", features=FEATURES.astype(float), labels=labels)
    content = read_features(tmp_path / "f.npz")
    assert content.labels == list("121212")
    assert content.features.dtype == np.float32
    assert np.array_equal(content.features, FEATURES)


@pytest.mark.parametrize("name", ["f.npy", "f.npz"])
@pytest.mark.parametrize("features", [FEATURES, np.asfortranarray(FEATURES), FEATURES.astype(np.float16)])
def test_a_large_file_is_mapped(tmp_path, monkeypatch, name, features):
    np.save(tmp_path / "f.npy", features)
    np.savez(tmp_path / "f.npz", labels=list("aabbcc"), features=features)
    assert not isinstance(read_features(tmp_path / name).features, np.memmap)
    monkeypatch.setattr(array_files, "MAP_ABOVE_BYTES", 10)
    mapped = read_features(tmp_path / name).features
    assert isinstance(mapped, np.memmap)
    assert np.array_equal(mapped, features)


def test_a_compressed_file_that_cannot_fit_is_refused(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "f.npz", features=FEATURES)
    monkeypatch.setattr(sizes, "available_memory", lambda: 100)
    with pytest.raises(LimitError):
        read_features(tmp_path / "f.npz")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": WITH_NAN}, r"row 4 \(from 0\) of `features` holds NaN"),
        ({"features": np.full((2, 2), 1e300)}, "NaN or infinity"),
        ({"features": FEATURES[0]}, r"one row an image, and is float32 of shape \(4,\)"),
        ({"a": FEATURES, "b": FEATURES}, "no array named `features`, only 'a', 'b'"),
        ({"features": FEATURES, "labels": ["a"]}, "6 rows of `features` and 1 `labels`"),
        ({"features": FEATURES, "labels": np.eye(6)}, r"`labels` has shape \(6, 6\)"),
        ({"features": FEATURES, "labels": np.array(list("aabbcc"), object)}, "Python objects"),
    ],
)
def test_faults_are_named(tmp_path, monkeypatch, arrays, message):
    monkeypatch.setattr(array_files, "_BLOCK_VALUES", 12)
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(DataError, match=message):
        read_features(tmp_path / "f.npz")


@pytest.mark.parametrize("name", ["f.npy", "f.npz"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    np.save(tmp_path / "f.npy", FEATURES)
    np.savez(tmp_path / "f.npz", features=FEATURES)
    whole = (tmp_path / name).read_bytes()
    for length in range(0, len(whole), 7):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(UnreadableFileError):
            read_features(tmp_path / name)


LABELS = list("aabbcc")


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["train/features"], file["train/labels"], file["test/features"] = FEATURES, LABELS, -FEATURES


def save_parquet(path, frame):
    pytest.importorskip("pyarrow")
    frame.assign(label=LABELS).to_parquet(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("f.npz", lambda path: np.savez(path, FEATURES[:, :, None, None], LABELS)),
        ("f.npz", lambda path: np.savez(path, X_test=-FEATURES, X_train=FEATURES, y_train=LABELS)),
        ("f.pt", lambda path: torch.save((torch.tensor(FEATURES, requires_grad=True), LABELS), path)),
        ("f.pth", lambda path: torch.save({"feats": list(torch.tensor(FEATURES)), "y": LABELS}, path)),
        ("f.mat", lambda path: savemat(path, {"X": FEATURES.T, "Y": np.array(LABELS, object)})),
        ("f.h5", save_hdf5),
        ("f.csv", lambda path: pd.DataFrame(FEATURES).assign(id=range(6), label=LABELS).to_csv(path)),
        ("f.csv", lambda path: pd.DataFrame(FEATURES).assign(y=LABELS).to_csv(path, sep=";", decimal=",")),
        ("f.parquet", lambda path: save_parquet(path, pd.DataFrame(FEATURES, columns=list("pqrs")))),
        (
            "f.parquet",
            lambda path: save_parquet(path, pd.DataFrame({"vector": list(FEATURES), "width": 640})),
        ),
    ],
)
def test_every_format_gives_the_same_rows(tmp_path, name, save):
    save(tmp_path / name)
    content = read_features(tmp_path / name)
    assert holds_features(tmp_path / name)
    assert (content.features.tolist(), content.labels) == (FEATURES.tolist(), LABELS)


@pytest.mark.parametrize("header", [True, False])
def test_a_table_without_labels_loses_no_row_and_gains_none(tmp_path, header):
    pd.DataFrame(FEATURES).to_csv(tmp_path / "f.csv", header=header, index=False)
    assert np.array_equal(read_features(tmp_path / "f.csv").features, FEATURES)
