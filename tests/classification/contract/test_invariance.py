"""What must change no prediction, and what must not pass in silence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from zsl.errors import DataError, ZslWarning


def assert_alike(found, expected):
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_the_order_of_rows_and_classes_and_their_names_change_nothing(case, world):
    random, (x, y) = np.random.default_rng(0), world.train
    rows, old = random.permutation(len(y)), world.seen + world.new
    numbers = 100 + random.permutation(len(old))
    names = {
        name: f"{at}.{name}" if case.fitted.reads_names else f"toy {at}"
        for name, at in zip(old, numbers, strict=True)
    }
    other = case.fit(x[rows], np.array([names[name] for name in y[rows]]), names)
    found = other.classifier(list(names.values())).predict_proba(world.test_new[0])
    assert_alike(found, case.fitted.predict_proba(world.test_new[0]))


def test_named_columns_are_matched_by_name(case, world):
    columns = [f"f{at}" for at in range(24)]
    train, test = (pd.DataFrame(x, columns=columns) for x in (world.train[0], world.test_new[0]))
    model, shuffled = case.fit(train, world.train[1]), test[np.random.default_rng(0).permutation(columns)]
    assert_alike(model.predict_proba(shuffled), case.fitted.predict_proba(world.test_new[0]))
    for chosen in model.predict_classifiers(case.descriptions), model.seen_classifier_:
        np.testing.assert_array_equal(chosen.predict(shuffled), chosen.predict(world.test_new[0]))
    model.add_examples(shuffled[::10], world.test_new[1][::10])
    assert model.score(*world.test_new) > 0.9
    with pytest.raises(DataError, match="'f3'"):
        model.predict(test.rename(columns={"f3": "other"}))


CHANGES = {
    "shifted": (lambda x: x + 1000, "offset"),
    "each column shifted": (lambda x: x.astype(float) + 1e6 * np.arange(1, 25), "offset"),
    "with a timestamp": (lambda x: np.column_stack([x, np.full(len(x), 1.7e9)]), r"Column 24 \(from 0\)"),
}


@pytest.mark.filterwarnings("error:.*(offset|drowns)")
@pytest.mark.parametrize("change", CHANGES)
def test_an_offset_changes_nothing_or_is_warned_of(case, world, change):
    changed, warning = CHANGES[change]
    x, y = changed(world.train[0]), world.train[1]
    if case.name == "tuned":
        found = case.fit(x, y).predict_proba(changed(world.test_new[0]))
        np.testing.assert_allclose(found.argmax(1), case.fitted.predict_proba(world.test_new[0]).argmax(1))
    else:
        with pytest.raises(ZslWarning, match=warning):
            clone(case.unfitted).fit(x, y, case.descriptions)


def test_scaling_all_features_changes_no_choice_of_a_new_class(case, world):
    scaled = case.fit(37 * world.train[0], world.train[1]).classifier("new")
    expected = case.fitted.classifier("new").predict(world.test_new[0])
    assert np.mean(scaled.predict(37 * world.test_new[0]) == expected) > 0.98
