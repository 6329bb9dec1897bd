"""Examples, strangers, and removing and renaming classes."""

from copy import deepcopy

import numpy as np
import pytest

from zsl import ZslError, ZslWarning


def test_examples_improve_added_classes_which_stay_new(model, world):
    before = model.score(*world.test_new)
    assert model.add_examples(*world.examples) is model
    assert model.score(*world.test_new) >= max(before, 0.93)
    assert model.score(*world.test_seen) > 0.9
    assert model.classifier("new").classes_.tolist() == world.new
    assert model.example_counts_ == dict.fromkeys(world.new, 4)


def test_examples_may_come_one_at_a_time_in_any_order(model, world):
    at_once = deepcopy(model).add_examples(*world.examples)
    for row, label in list(zip(*world.examples, strict=True))[::-1]:
        model.add_examples(row, label.upper())
    x = world.test_new[0]
    np.testing.assert_allclose(model.predict_proba(x), at_once.predict_proba(x), atol=1e-4)


def test_classes_with_no_one_and_many_examples_all_get_their_images(model, world):
    rows = [0, 4, 5, 6, 7]
    model.add_examples(world.examples[0][rows], world.examples[1][rows])
    x, y = world.test_new
    right = model.predict(x) == y
    assert right[:60].mean() > 0.85 and right[60:].mean() > 0.35


def test_an_example_of_one_class_leaves_the_odds_among_the_others_as_they_were(model, world):
    x, others = world.test_new[0], world.seen + world.new[1:]
    before = model.classifier(others).predict_proba(x)
    model.add_examples(world.examples[0][:1], world.new[:1]).add_examples(world.strangers[0][0], "stranger")
    np.testing.assert_allclose(model.classifier(others).predict_proba(x), before, atol=1e-4)


def test_the_description_goes_on_counting(case, model, world):
    name, example = world.new[0], world.examples[0][:1]
    misdescribed = deepcopy(model).add_classes({name: case.descriptions[world.new[3]]})
    right, wrong = (
        each.add_examples(example, [name]).predict_proba(world.test_new[0][:30])[:, 12].mean()
        for each in (model, misdescribed)
    )
    assert right > wrong


def test_a_wholly_new_class_needs_no_description(model, world):
    x, y = world.strangers
    assert model.classifier("all").is_known(x).mean() < 0.1
    model.add_examples(x[:1], ["stranger"])
    assert model.score(x, y) > 0.9 and model.classifier("all").is_known(x).all()
    assert model.new_descriptions_["stranger"] == ()


def test_examples_teach_a_seen_class_another_look(model, world):
    x, name = world.strangers[0], world.seen[0]
    model.add_examples(x[:3], [name] * 3)
    assert (model.predict(x) == name).all() and name in model.classes_
    assert model.score(*world.test_seen) > 0.85


def test_examples_that_a_seen_class_gets_right_leave_the_new_classes_their_images(model, world):
    (x, y), before = world.test_seen, model.predict(world.test_new[0])
    right = model.predict(x) == y
    model.add_examples(x[right], y[right])
    assert (model.predict(world.test_new[0]) == before).mean() > 0.9


def test_seen_and_new_classes_are_known(model, world):
    chosen = model.classifier("all")
    assert chosen.is_known(world.test_seen[0]).all() and chosen.is_known(world.test_new[0]).mean() > 0.85
    assert chosen.is_known(world.test_new[0], keep=0.3).mean() < 0.7
    assert chosen.is_known(world.test_new[0][:0]).shape == (0,)
    with pytest.raises(ZslError, match="up to 1"):
        chosen.is_known(world.test_new[0], keep=95)


def test_removing_classes_leaves_the_others_as_they_were(model, world):
    x, gone = world.test_new[0], [world.seen[0], world.new[0]]
    rest = [name for name in world.seen + world.new if name not in gone]
    expected = model.classifier(rest).predict_proba(x)
    assert model.remove_classes(gone).classifier("all").classes_.tolist() == rest
    np.testing.assert_allclose(model.predict_proba(x), expected, atol=1e-5)
    assert gone[0] not in model.descriptions_ and gone[1] not in model.new_descriptions_
    assert not set(model.add_examples(*world.strangers).predict(world.test_seen[0])) & set(gone)


def test_renaming_changes_the_name_alone(model, world):
    x = model.add_examples(*world.examples) and world.test_new[0]
    before = model.predict_proba(x)
    model.rename_class(world.seen[0], "first").rename_class(world.new[0], "second")
    assert model.classifier("all").classes_[[0, 12]].tolist() == ["first", "second"]
    np.testing.assert_allclose(model.predict_proba(x), before, atol=0.1 if model.reads_names else 0, rtol=0)
    assert "first" in model.descriptions_ and model.example_counts_["second"] == 4


def test_a_second_spelling_of_a_class_is_warned_of(case, model, world):
    with pytest.warns(ZslWarning, match="'TOY 01' and 'toy 01' are two classes"):
        model.add_classes({"TOY 01": case.descriptions[world.new[0]]})
    with pytest.warns(ZslWarning, match="'Toy 01' and 'toy 01' are two classes"):
        model.rename_class("TOY 01", "Toy 01")
    with pytest.warns(ZslWarning, match="'jay' and 'Jay' are two classes"):
        model.add_examples(world.strangers[0][:2], ["jay", "Jay"])
    assert list(model.new_descriptions_) == [*world.new, "Toy 01", "Jay", "jay"]


def test_a_fit_names_what_it_drops_and_trials_do_not(model, case, world, recwarn):
    if case.name not in ("eszsl", "vl", "own"):
        pytest.skip("the others end their fits in the same way")
    model.add_examples(world.examples[0][:1], world.new[:1])
    with pytest.warns(ZslWarning, match="added classes 'toy 00', .* and the examples of 'toy 00'"):
        model.fit(*world.train, case.descriptions)
    model.fit(*world.train, case.descriptions).add_examples(*world.examples).calibrate()
    assert not [each for each in recwarn if "dropped" in str(each.message)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m, w: m.remove_classes([w.new[0], "toy 99"]), "no class 'toy 99'"),
        (lambda m, w: m.remove_classes(w.seen + w.new), "no class"),
        (lambda m, w: m.rename_class(w.new[0], w.seen[0]), "already has"),
        (lambda m, w: m.rename_class(w.new[0], " "), "empty"),
        (lambda m, w: m.add_examples(w.examples[0][:, 1:], w.examples[1]), "23 columns"),
        (lambda m, w: m.add_examples(w.examples[0], w.new), "16 rows"),
        (lambda m, w: m.add_examples(w.examples[0] * np.nan, w.examples[1]), "NaN"),
        (lambda m, w: m.add_classes(["a name alone"]), "list of names"),
    ],
)
def test_a_refused_edit_changes_nothing(case, world, edit, message):
    if case.fitted.reads_names and message == "list of names":
        pytest.skip("it takes names alone")
    before = case.fitted.predict_proba(world.test_new[0])
    with pytest.raises(ZslError, match=message):
        edit(case.fitted, world)
    np.testing.assert_array_equal(case.fitted.predict_proba(world.test_new[0]), before)
