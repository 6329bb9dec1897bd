from copy import copy

import numpy as np
import pytest
import torch

import zsl
from zsl import SVMDT, ZeroShotClassifier, ZslWarning
from zsl.classification.calibration import Calibration
from zsl.classification.holdout import HeldOutScores
from zsl.errors import DataError, SettingError


def test_it_recovers_the_scales_and_offset_of_a_known_model():
    generator = torch.Generator().manual_seed(0)
    targets = torch.arange(8).repeat(1500)
    # Unit noise about a mean of 2 on the true class makes 2 × score the exact logit.
    scores = torch.randn(len(targets), 8, generator=generator) + 2 * torch.eye(8)[targets]
    found = Calibration.fit([HeldOutScores(scores[:, :4] / 3, scores[:, 4:] * 5 + 10, targets)])
    assert (found.seen_scale, found.new_scale, found.offset) == pytest.approx((6, 0.4, -4), rel=0.05)


def test_among_all_classes_both_sides_are_recognised(model, toys):
    classifier = model.classifier("all")
    assert classifier.classes_.tolist() == [*model.classes_, *toys.new]
    seen, unseen = (np.mean(classifier.predict(x) == y) for x, y in (toys.test_seen, toys.test_unseen))
    assert min(seen, unseen) > 0.55


def test_probabilities_match_the_accuracy(model, toys):
    images, labels = (
        np.concatenate([a[::2], b]) for a, b in zip(toys.test_seen, toys.test_unseen, strict=True)
    )
    classifier = model.classifier("all")
    probabilities = classifier.predict_proba(images)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert probabilities.max(1).mean() == pytest.approx(
        np.mean(classifier.predict(images) == labels), abs=0.12
    )


def test_the_narrower_choices_are_conditionals_of_the_widest(model, toys):
    images = toys.test_unseen[0]
    everything = model.classifier("all").predict_proba(images)
    for among, part in ("seen", everything[:, :20]), ("new", everything[:, 20:]):
        expected = part / part.sum(1, keepdims=True)
        np.testing.assert_allclose(model.classifier(among).predict_proba(images), expected, atol=1e-4)
    np.testing.assert_array_equal(model.classifier().predict(images), model.new_classifier_.predict(images))


def test_calibration_is_saved_and_owes_nothing_to_the_new_classes(model, toys, tmp_path, monkeypatch):
    model.save(tmp_path / "model.pt")
    loaded = zsl.load(tmp_path / "model.pt")
    loaded._validations = {}
    assert vars(loaded.add_classes({"more": "A red star."}).calibration()) == pytest.approx(
        vars(model.calibration()), rel=1e-3
    )
    monkeypatch.setattr(type(model), "refit_on", None)
    assert zsl.load(tmp_path / "model.pt").calibration() == model.calibration()


@pytest.mark.slow
def test_changing_the_adjustment_changes_the_added_classes_and_their_calibration(plain, toys):
    changed = copy(plain).set_params(adjust=SVMDT(), standardise=False).classifier("all")
    fresh = ZeroShotClassifier(adjust=SVMDT(), standardise=False).fit(*toys.train, toys.texts)
    both = changed, fresh.add_classes(toys.new).classifier("all")
    np.testing.assert_allclose(*(each.predict_proba(toys.test_unseen[0]) for each in both), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*too few to hold any out for tuning")
@pytest.mark.parametrize("rows", [slice(20), slice(None, None, 10)], ids=["two classes", "one image a class"])
def test_with_nothing_to_hold_out_it_says_so(toys, quick, rows):
    features, labels = (part[rows] for part in toys.train)
    for model in ZeroShotClassifier(), quick(repeats=0):
        model.fit(features, labels, toys.texts).add_classes(toys.new)
        with pytest.warns(ZslWarning, match="not calibrated"):
            classifier = model.classifier("all")
        assert np.isfinite(classifier.predict_proba(features)).all()
        assert np.mean(classifier.predict(features) == labels) > 0.7


def test_without_new_classes_all_is_the_seen_ones(toys, quick):
    model = quick(repeats=0).fit(*toys.train, toys.texts)
    assert model.classifier("all").classes_.tolist() == model.classes_.tolist()
    with pytest.raises(DataError):
        model.classifier("new")
    with pytest.raises(SettingError, match="unseen"):
        model.classifier("unseen")


def test_adapting_helps_with_later_images_too_and_leaves_the_model_as_it_was(tuned, toys):
    (images, labels), chosen = toys.test_unseen, tuned.classifier("new")
    before = chosen.predict_proba(images)
    adapted = chosen.adapted_to(images[::2])
    right = (np.mean(each.predict(images[1::2]) == labels[1::2]) for each in (adapted, chosen))
    assert next(right) >= max(next(right), 0.95)
    np.testing.assert_array_equal(tuned.classifier("new").predict_proba(images), before)
    with pytest.raises(DataError):
        chosen.adapted_to(images[:0])
