import numpy as np
import pytest

from zsl.data.dataset import ImageData
from zsl.errors import DataError
from zsl.experiments import backbones


def data_of(sizes):
    labels = np.repeat(list(sizes), list(sizes.values()))
    return ImageData("set", list(sizes), labels, {}, images=list(range(len(labels))))


class Recorder:
    """A model that always answers "a", and notes the images that it is given."""

    calls: list

    def __sklearn_clone__(self):
        return self

    def add_classes(self, classes):
        self.given = set()
        return self

    def add_examples(self, x, labels):
        self.given = set(x[:, 0])

    def predict(self, x):
        self.calls.append((self.given, set(x[:, 0])))
        return np.full(len(x), "a")


def test_no_labelled_photograph_is_tested_and_each_class_counts_alike():
    sample = backbones.sample_of(data_of({"a": 90, "b": 6}), "set", None, images=40, draws=2, seed=0)
    (model := Recorder()).calls = []
    assert (backbones.accuracies(model, np.array(sample.files)[:, None], sample) == 0.5).all()
    assert [len(given) for given, _ in model.calls] == [0, 0, 2, 2, 8, 8]
    assert all(len(tested) == 16 + 2 and not given & tested for given, tested in model.calls)
    assert model.calls[0][1] == model.calls[4][1] != model.calls[5][1]


def test_a_class_with_nothing_left_to_test_is_named():
    with pytest.raises(DataError, match="'rare'"):
        backbones.sample_of(data_of({"a": 9, "rare": 4}), "set", None, images=40, draws=2, seed=0)
