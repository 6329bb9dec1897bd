from dataclasses import replace

import numpy as np
import pytest

from zsl.data.dataset import ImageData
from zsl.errors import DataWarning, SettingError
from zsl.experiments.classification.few_shot import FewShotTask
from zsl.experiments.classification.protocols import Protocol

CLASSES = list("kjihgfedcba")
LABELS = np.random.default_rng(0).permutation(np.repeat(CLASSES, 20))
DATA = ImageData("letters", CLASSES, LABELS, dict.fromkeys(CLASSES, ()), images=list(range(220)))
ROWS = np.arange(220.0)[:, None]


def counts(rows):
    return set(np.unique(LABELS[rows], return_counts=True)[1])


@pytest.mark.parametrize("split", ["few_shot", "base_to_new", "folds"])
@pytest.mark.parametrize("seed", range(3))
def test_training_validation_and_test_images_are_apart_and_fewer_shots_are_part_of_more(split, seed):
    one, six = (Protocol(split, seed=seed, shots=shots).draws(DATA)[0] for shots in (1, 6))
    assert (counts(six.split.train), counts(six.validation), counts(one.validation)) == ({6}, {4}, {1})
    assert len(set(six.rows())) == len(six.rows())
    assert set(one.split.train) < set(six.split.train)
    assert np.array_equal(one.split.test_seen, six.split.test_seen)
    assert not set(LABELS[[*six.split.train, *six.validation]]) & set(six.split.unseen_classes)
    assert set(Protocol(split, seed=9, shots=6).draws(DATA)[0].split.train) != set(six.split.train)


def test_published_parts_are_kept_and_the_base_classes_are_the_first_half():
    parts = np.resize(["train", "train", "val", "test"], 220)
    (draw,) = Protocol("base_to_new", shots=2, unlabelled="train").draws(replace(DATA, parts=parts))
    assert draw.split.unseen_classes == list("edcba")
    assert {*parts[draw.split.train], *parts[draw.unlabelled]} == {"train"} and set(
        parts[draw.validation]
    ) == {"val"}
    assert {*draw.split.test_seen, *draw.split.test_unseen} == set(np.flatnonzero(parts == "test"))


def test_a_class_with_too_few_images_is_named():
    with pytest.warns(DataWarning, match="under 16"):
        (draw,) = Protocol("few_shot", shots=16).draws(DATA)
    assert (counts(draw.split.train), counts(draw.split.test_seen)) == ({14}, {6})


@pytest.mark.parametrize(
    "settings",
    [
        {"shots": 0},
        {"shots": 1.5},
        {"unlabelled": "train"},
        {"test_share": 30},
        {"split": "few_shot", "fold": 1},
    ],
)
def test_settings_that_mean_nothing_are_refused(settings):
    with pytest.raises(SettingError):
        Protocol(**settings)


def test_a_method_gets_what_it_asks_for_and_nothing_of_a_new_class_before_it_is_fitted():
    given = {}

    class Asks:
        def fit(self, features, labels, descriptions, images, unlabelled, validation, prompt):
            given.update(locals())

        def predict_classifiers(self, descriptions, unlabelled):
            assert set(LABELS[unlabelled[:, 0].astype(int)]) == set(descriptions)
            self.classes_ = sorted(descriptions)
            return self

        def decision_function(self, features, images):
            """It knows every base class, and of the new ones only "a"."""
            return np.array(
                [[LABELS[row] == name and name not in "bcde" for name in self.classes_] for row in images]
            )

    (draw,) = Protocol("base_to_new", shots=2, unlabelled="test").draws(DATA)
    metrics = FewShotTask(DATA, ROWS, draw, None).score(Asks()).metrics
    assert given["images"] == given["features"][:, 0].tolist() and given["prompt"] == "a photo of a {}."
    seen = np.vstack([given["features"], given["unlabelled"], given["validation"][0]])[:, 0].astype(int)
    assert set(LABELS[seen]) == set(given["descriptions"]) == set("kjihgf")
    assert metrics == pytest.approx({"base": 1, "new": 0.4, "h": 0.8 / 1.4})  # and "e", which comes first
