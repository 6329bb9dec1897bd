"""Small files that claim a huge size, or that hold code."""

import gzip
import io
import pickle
import struct
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
import torch
from scipy.io import savemat

from zsl.data.formats import sizes
from zsl.data.formats.tables import read_table
from zsl.data.formats.vector_files import read_vectors
from zsl.data.layouts.description_files import read_descriptions
from zsl.data.layouts.feature_files import read_features
from zsl.errors import DataError, LimitError, UnreadableFileError

HUGE = (10**6, 10**6)


@pytest.fixture(autouse=True)
def little_memory(files, monkeypatch):
    monkeypatch.setattr(sizes, "SUSPECT_BYTES", 2**20)
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def header(shape, kind="<f4"):
    np.lib.format.write_array_header_1_0(
        out := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape}
    )
    return out.getvalue()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", HUGE, "f4", chunks=(10, 10))


def matlab(path):
    savemat(path, {"features": np.ones((7, 9))})
    path.write_bytes(path.read_bytes().replace(struct.pack("<ii", 7, 9), struct.pack("<ii", *HUGE)))


def parquet(path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pa.table({"x": np.zeros(10**6)}), path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("f.npy", lambda path: path.write_bytes(header(HUGE))),
        ("f.npz", lambda path: zipped(path, {"features.npy": header(HUGE)})),
        (
            "f.npz",
            lambda path: zipped(
                path, {"features.npy": header((1, 1)) + bytes(4), "labels.npy": header(HUGE, "<U0")}
            ),
        ),
        ("f.npz", lambda path: np.savez_compressed(path, features=np.zeros((1000, 1000)))),
        ("f.pt", lambda path: torch.save(torch.zeros(1).expand(HUGE), path)),
        ("f.pt", lambda path: torch.save({"x": [[0]], "labels": torch.zeros(1).expand(200_000)}, path)),
        ("f.pt", lambda path: torch.save([[0.5] * 3000] * 3000, path)),
        ("f.pt", lambda path: zipped(path, {"f/data.pkl": bytes(10**7)})),
        ("f.xlsx", lambda path: zipped(path, {"xl/sharedStrings.xml": bytes(10**7)})),
        ("f.h5", hdf5),
        ("f.mat", matlab),
        ("f.parquet", parquet),
    ],
)
def test_a_huge_claim_is_refused(name, write):
    write(Path(name))
    with pytest.raises(DataError, match="too large"):
        read_features(Path(name))


def test_word_vectors_that_claim_too_much_are_refused():
    Path("v.bin").write_bytes(b"1000000000 300\nred ")
    zipped("v.zip", {"v.txt": b"\n" * 10**7})
    Path("v.gz").write_bytes(gzip.compress(b"\n" * 10**7))
    for name in "v.bin", "v.zip", "v.gz":
        with pytest.raises(LimitError, match="too large"):
            read_vectors(Path(name))


def test_far_cells_and_ranges_of_a_workbook_cost_nothing():
    book = openpyxl.Workbook()
    for row in ["x", "y"], [1, 2]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.active.merged_cells.add("D5:XFC1000000")
    book.save("t.xlsx")
    assert read_table("t.xlsx", ["x"]).numbers(["x", "y"]).tolist() == [[1, 2]]


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("read", [read_features, read_descriptions])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("f.npy", lambda path: np.save(path, np.array([Marker()]))),
        ("f.npz", lambda path: np.savez(path, np.array([Marker()]))),
        ("f.pt", lambda path: torch.save({"features": Marker()}, path)),
        ("f.pkl", lambda path: path.write_bytes(pickle.dumps(Marker()))),
    ],
)
def test_code_in_a_file_is_not_run(read, name, write):
    write(Path(name))
    with pytest.raises(UnreadableFileError, match="could run code"):
        read(Path(name))
    assert not Path("ran").exists()
