"""Which label belongs to which row of features."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from zsl.data.layouts.feature_files import holds_features, read_features
from zsl.data.layouts.reader import Hints
from zsl.data.sets.own import load_own
from zsl.errors import AmbiguousInputError, DataError

X = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
Y = ["jay", "jay", "wren", "wren"]
BY_ID = "id,label|13,wren|12,wren|11,jay|10,jay"


@pytest.mark.parametrize(
    ("arrays", "name", "text"),
    [
        ({"ids": [10, 11, 12, 13]}, "y.csv", BY_ID),
        (
            {"files": ["/d/a/1.jpg", "/d/a/2.jpg", "/d/b/1.jpg", "/d/b/2.jpg"]},
            "y.txt",
            "b/1.jpg wren|b/2.jpg wren|a/1.jpg jay|a/2.jpg jay",
        ),
        ({}, "y.txt", "1 jay|2 jay|3 wren|4 wren"),
        ({"paths": ["a folder"]}, "y.txt", "jay|jay|wren|wren"),
    ],
)
def test_each_row_gets_its_own_label(files, arrays, name, text):
    files(texts={name: text})
    np.savez("f.npz", features=X, **arrays)
    assert load_own(features="f.npz", labels=name).labels.tolist() == Y


def test_two_tables_are_joined_by_ids_that_are_numbers(files):
    files(texts={"y.csv": BY_ID})
    pd.DataFrame(X).assign(id=range(10, 14)).to_csv("f.csv", index=False)
    assert load_own(features="f.csv", labels="y.csv").labels.tolist() == Y
    pd.DataFrame(X).assign(id=range(4)).to_csv("f.csv", index=False)
    with pytest.raises(AmbiguousInputError):
        load_own(features="f.csv", labels="y.csv")


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx"])
def test_a_class_number_and_a_fold_are_no_features(files, name):
    table = pd.DataFrame(X).assign(y=[0, 0, 1, 1], fold=[0, 1, 0, 1])
    table.to_csv(name) if name == "f.csv" else table.to_excel(name)
    assert holds_features(Path(name))
    assert read_features(Path(name)).labels == list("0011")
    assert np.allclose(read_features(Path(name), Hints(needs_labels=False)).features, X)


@pytest.mark.parametrize(("train", "test"), [("", "_test"), ("_train", "_val")])
def test_testing_never_takes_the_training_arrays(files, train, test):
    np.savez("f.npz", **{f"X{train}": X, f"y{train}": Y, f"X{test}": X[1:3], f"y{test}": Y[1:3]})
    assert read_features(Path("f.npz")).labels == Y
    assert read_features(Path("f.npz"), Hints(part="test")).labels == Y[1:3]


def test_dictionaries_as_pytorch_users_save_them(files):
    train = {"features": torch.tensor(X), "labels": torch.tensor([1, 1, 0, 0])}
    torch.save({"train": train, "class_to_idx": {"jay": 1, "wren": 0}}, "f.pt")
    torch.save({"wren": torch.zeros(2), "jay": torch.ones(2)}, "vectors.pt")
    data = load_own("vectors.pt", features="f.pt")
    assert (data.labels.tolist(), data.descriptions["jay"].tolist()) == (Y, [1, 1])


def test_a_list_of_names_is_not_taken_for_their_texts(files):
    files(texts={"names.json": '{"0": "jay", "1": "wren"}'})
    np.savez("f.npz", features=X, labels=Y)
    with pytest.raises(DataError, match="'jay'"):
        load_own("names.json", features="f.npz", texts_optional=True)
