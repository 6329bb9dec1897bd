"""Labelled and unlabelled images, unknown images, and removing and renaming classes."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from sklearn.base import clone

import zsl
from zsl import NONE_OF_THESE
from zsl.classification.state import ModelState
from zsl.errors import DataError, DataWarning, SettingError, UnknownNameError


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


def test_an_image_that_is_given_again_changes_nothing(model, world):
    x = world.test_new[0]
    before = model.add_examples(*world.examples).predict_proba(x)
    model.add_examples(*world.examples).add_examples(*world.train)
    np.testing.assert_array_equal(model.predict_proba(x), before)
    assert model.image_counts_ == dict.fromkeys(world.seen, 8) | dict.fromkeys(world.new, 4)


def test_evidence_that_is_taken_back_leaves_the_model_as_it_was(model, world):
    x, pile = world.test_new[0], world.test_seen[0]
    before = model.predict_proba(x)
    model.add_examples(*world.strangers).add_examples(*world.examples).add_unlabelled(pile).calibrate()
    model.remove_examples(world.examples[0]).remove_unlabelled(pile).remove_examples(world.strangers[0])
    np.testing.assert_allclose(model.predict_proba(x), before, atol=1e-4)


def test_a_training_image_gets_its_newest_label(model, world):
    image, right, other = world.train[0][:1], world.seen[0], world.seen[5]
    model.add_examples(image, [other])
    assert model.labels_of(image) == [other]
    assert (model.image_counts_[right], model.image_counts_[other]) == (7, 9)
    assert model.label_errors(1)[["row", "label", "likelier"]].to_numpy().tolist() == [[0, other, right]]


def test_unlabelled_images_help_the_classes_that_have_only_a_description(model, world):
    (x, y), pile = world.test_new, np.vstack([world.test_seen[0], world.test_new[0][::2]])
    before, adapted = model.score(x[1::2], y[1::2]), model.classifier("all").adapted_to(pile)
    assert model.add_unlabelled(pile).score(x[1::2], y[1::2]) >= min(before, 0.95)
    np.testing.assert_allclose(adapted.predict_proba(x), model.predict_proba(x), atol=1e-4)


def test_an_image_that_is_labelled_none_of_these_is_unknown_and_makes_no_class(model, world):
    image = world.test_seen[0][:1]
    chosen = model.add_examples(image, [NONE_OF_THESE.title()]).classifier("all")
    assert chosen.classes_.tolist() == world.seen + world.new
    assert not chosen.is_known(image).item() and chosen.is_known(world.test_seen[0][10:]).mean() > 0.9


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
    with pytest.raises(SettingError, match="95"):
        chosen.is_known(world.test_new[0], keep=95)


def test_a_removed_class_might_never_have_been_there(case, model, world):
    (x, y), gone = world.train, [world.seen[0], world.new[0]]
    never = clone(case.unfitted).fit(x[y != gone[0]], y[y != gone[0]], case.descriptions)
    never.add_classes({name: case.descriptions[name] for name in world.new[1:]})
    model.remove_classes(gone)
    assert model.classifier("all").classes_.tolist() == world.seen[1:] + world.new[1:]
    agreed = model.predict(world.test_new[0][30:]) == never.predict(world.test_new[0][30:])
    assert agreed.mean() > 0.9  # a method that tunes itself keeps its settings


def test_a_file_holds_nothing_of_a_removed_class_and_no_folder(case, world, tmp_path):
    (x, y), secret = world.train, world.seen[0]
    files = [tmp_path / "Alice" / label / f"{at}.jpg" for at, label in enumerate(y)]
    descriptions = case.descriptions | ({} if case.name == "dap" else {secret: "red ball unreleased"})
    model = clone(case.unfitted).fit(x, y, descriptions, files=files)
    model.add_classes({name: case.descriptions[name] for name in world.new})
    model.add_examples(world.examples[0][:4], world.examples[1][:4]).calibrate()
    held = model._images.positions[np.isin(model.labels_, [secret, world.new[0]])]
    model.remove_classes([secret, world.new[0]]).save(tmp_path / "model.pt")
    content = (tmp_path / "model.pt").read_bytes()
    for text in secret, world.new[0], "unreleas", "Alice", tmp_path.name, "/0.jpg":
        assert text.encode() not in content, text
    assert b"/8.jpg" in content
    assert not any(row.numpy().tobytes() in content for row in (*held, *torch.from_numpy(x[:8])))


def test_merging_a_misspelt_class_keeps_its_labels(model, world):
    (x, y), right = world.examples, deepcopy(model).add_examples(*world.examples)
    model.add_examples(x, ["typo", "typo", *y[2:]]).merge_classes("TYPO", world.new[0])
    np.testing.assert_allclose(model.predict_proba(x), right.predict_proba(x), atol=1e-4)


def test_renaming_changes_the_name_alone(model, world):
    x = model.add_examples(*world.examples) and world.test_new[0]
    before = model.predict_proba(x)
    model.rename_class(world.seen[0], "first").rename_class(world.new[0], "second")
    assert model.classifier("all").classes_[[0, 12]].tolist() == ["first", "second"]
    np.testing.assert_allclose(model.predict_proba(x), before, atol=0.1 if model.reads_names else 0, rtol=0)
    assert "first" in model.descriptions_ and model.example_counts_["second"] == 4


def test_a_second_spelling_of_a_class_is_warned_of(case, model, world):
    with pytest.warns(DataWarning, match="'TOY 01' and 'toy 01' are two classes"):
        model.add_classes({"TOY 01": case.descriptions[world.new[0]]})
    with pytest.warns(DataWarning, match="'Toy 01' and 'toy 01' are two classes"):
        model.rename_class("TOY 01", "Toy 01")
    with pytest.warns(DataWarning, match="'Jay' and 'jay'"):
        model.add_examples(world.strangers[0][:2], ["jay", "Jay"])
    assert list(model.new_descriptions_) == [*world.new, "Toy 01", "jay", "Jay"]


def test_a_fit_names_what_it_drops_and_trials_do_not(model, case, world, recwarn):
    if case.name not in ("eszsl", "vl", "own"):
        pytest.skip("the others end their fits in the same way")
    model.add_examples(world.examples[0][:1], world.new[:1])
    with pytest.warns(DataWarning, match="added classes 'toy 00', .* and the examples of 'toy 00'"):
        model.fit(*world.train, case.descriptions)
    model.fit(*world.train, case.descriptions).add_examples(*world.examples).calibrate()
    assert not [each for each in recwarn if "dropped" in str(each.message)]


REFUSED = {
    "unknown class": (lambda m, w: m.remove_classes([w.new[0], "toy 99"]), UnknownNameError),
    "every class": (lambda m, w: m.remove_classes(w.seen + w.new), DataError),
    "taken name": (lambda m, w: m.rename_class(w.new[0], w.seen[0]), DataError),
    "merged into itself": (lambda m, w: m.merge_classes(w.new[0], w.new[0].upper()), DataError),
    "empty name": (lambda m, w: m.rename_class(w.new[0], " "), DataError),
    "reserved name": (lambda m, w: m.rename_class(w.new[0], "None of these"), DataError),
    "too few columns": (lambda m, w: m.add_examples(w.examples[0][:, 1:], w.examples[1]), DataError),
    "too few labels": (lambda m, w: m.add_examples(w.examples[0], w.new), DataError),
    "NaN": (lambda m, w: m.add_unlabelled(w.examples[0] * np.nan), DataError),
    "another kind of description": (lambda m, w: m.add_classes({"more": [1.0, 2.0]}), DataError),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refused_edit_changes_nothing(case, world, fault):
    (edit, error), before = REFUSED[fault], case.fitted.predict_proba(world.test_new[0])
    with pytest.raises(error):
        edit(case.fitted, world)
    np.testing.assert_array_equal(case.fitted.predict_proba(world.test_new[0]), before)


def test_a_model_that_an_earlier_release_left_one_seen_class_is_saved_and_edited(
    case, model, world, tmp_path
):
    with pytest.MonkeyPatch.context() as patch:  # that release fitted nothing again
        patch.setattr(ModelState, "_follow_edit", lambda *_: None)
        model.remove_classes(world.seen[1:])
    expected = model.predict_proba(world.test_new[0])
    model.save(tmp_path / "model.pt")
    opened = zsl.load(tmp_path / "model.pt", parts=case.parts)
    np.testing.assert_allclose(opened.predict_proba(world.test_new[0]), expected, atol=1e-3)
    assert "again" in opened.add_classes({"again": case.descriptions[world.seen[1]]}).new_descriptions_
