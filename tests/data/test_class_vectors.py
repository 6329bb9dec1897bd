from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from zsl.data.layouts.description_files import read_descriptions
from zsl.data.sets.own import load_own
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError

VECTORS = np.arange(12).reshape(3, 4) / 2 + 0.25


def described(path, labels, **options):
    np.savez("f.npz", features=np.eye(len(labels)), labels=labels)
    data = load_own(path, features="f.npz", **options)
    return data.labels.tolist(), {name: row.tolist() for name, row in data.descriptions.items()}


@pytest.mark.parametrize("name", ["v.npy", "v.mat", "v.txt", "v.csv"])
def test_rows_are_counted_as_the_labels_prove_or_a_list_says(files, name):
    np.save("v.npy", VECTORS)
    savemat("v.mat", {"att": VECTORS.T})
    np.savetxt("v.txt", VECTORS, "%7.2f")
    np.savetxt("v.csv", VECTORS, delimiter=",")
    assert described(name, [0, 1])[1] == dict(zip("012", VECTORS.tolist(), strict=True))
    assert described(name, [1, 3])[1] == dict(zip("123", VECTORS.tolist(), strict=True))
    for unclear in [1, 2], ["jay", "wren"]:
        with pytest.raises(AmbiguousInputError, match=r"data\.class_names=FILE"):
            described(name, unclear)
    files(texts={"list.txt": "     3\tbee|     1\tblue+jay|     2\twren|"})
    expected = dict(zip(["blue+jay", "wren", "bee"], VECTORS.tolist(), strict=True))
    assert described(name, [1, 2], class_names="list.txt") == (["blue+jay", "wren"], expected)


def test_a_list_of_another_length_is_refused(files):
    files(texts={"m.txt": "1 0 1|0 1 1", "classes.txt": "a|b|c|d"})
    with pytest.raises(DataError, match=r"2 rows of 3 numbers, and classes\.txt lists 4"):
        read_descriptions(Path("m.txt"))
    files(texts={"m.txt": "1 0 1||0 1"})
    with pytest.raises(UnreadableFileError, match="row 3"):
        read_descriptions(Path("m.txt"))


def test_a_first_row_of_0_1_2_is_a_row(files):
    files(texts={"m.txt": "0 1 2|2 1 1", "classes.txt": "a|b"})
    assert read_descriptions(Path("m.txt")).descriptions["a"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("n.txt", "\ufeffblue jay||wren |", ["blue jay", "wren"]),
        ("n.txt", "1 blue jay|2 wren", ["blue jay", "wren"]),
        ("n.txt", "1 euro|2 euro", ["1 euro", "2 euro"]),
        ("n.csv", "Class|blue jay|wren", ["blue jay", "wren"]),
        ("n.csv", 'Birds||"label"|"blue jay"|"wren"', ["blue jay", "wren"]),
        ("n.csv", "id,name|4,blue jay|9,wren", ["blue jay", "wren"]),
        ("n.json", '["blue jay", "wren"]', ["blue jay", "wren"]),
    ],
)
def test_names_alone_have_no_texts(files, name, text, names):
    files(texts={name: text})
    assert read_descriptions(Path(name)).descriptions == dict.fromkeys(names, ())


def test_cubs_real_matrix_is_named_by_its_lists(data_dir):
    found = read_descriptions(data_dir / "birds/class_attribute_labels_continuous.txt")
    expected = np.loadtxt(data_dir / "birds/class_attribute_labels_continuous.txt")
    assert np.array_equal(list(found.descriptions.values()), expected)
    assert next(iter(found.descriptions)) == "001.Black_footed_Albatross"
    assert len(found.attribute_names) == 312
