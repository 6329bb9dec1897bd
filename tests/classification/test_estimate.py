"""Estimates with intervals, and the warning of look-alikes."""

import warnings

import numpy as np
import pytest

import zsl
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification.baselines import ESZSL
from zsl.classification.estimate import _of_next_classes


def class_mean(model, x, y):
    right = model.predict(x) == y
    return np.mean([right[y == name].mean() for name in set(y)])


@pytest.mark.parametrize("shape", [(0.6, 0.6), (4, 0.4)], ids=["any accuracy", "mostly easy"])
@pytest.mark.slow
def test_an_interval_holds_the_next_classes_nine_times_in_ten(shape):
    draws = np.random.default_rng(0).beta(*shape, size=(150, 38))
    intervals = [_of_next_classes(each[:30], 8, more_rivals=1) for each in draws]
    held = [low <= each[30:].mean() <= high for (_, low, high), each in zip(intervals, draws, strict=True)]
    assert 0.83 < np.mean(held) < 0.98


def test_more_rivals_lower_the_estimate():
    accuracies = np.linspace(0.5, 1, 30)
    few, many = (_of_next_classes(accuracies, 8, rivals) for rivals in (1, 2))
    assert few.expected == pytest.approx(0.75) and many.expected < 0.7 and many.high < few.high


@pytest.mark.filterwarnings("ignore:.*resembles")
@pytest.mark.slow
def test_the_estimate_holds_on_the_next_classes_and_says_what_it_assumes():
    held = []
    for seed in range(6):
        classes = SyntheticClasses(classes=40, width=24, traits=16, noise=0.6, seed=seed)
        model = ESZSL(normalise=True, folds=1).fit(*classes.images(480), classes.descriptions)
        estimate = model.add_classes(classes.new_descriptions()).estimate()
        u, s = (class_mean(model, *classes.images(480, unseen, seed=2)) for unseen in (True, False))
        held += [estimate.u.low <= u <= estimate.u.high, estimate.s.low <= s <= estimate.s.high]
        assert estimate.u.high - estimate.u.low < 0.55
    assert np.mean(held) >= 0.75
    assert all(part in str(estimate) for part in ("8 new classes", str(estimate.u), "It assumes"))


def test_two_classes_give_an_estimate_that_copies_do_not_flatter():
    random = np.random.default_rng(0)
    y, means = np.arange(1040) % 2, 0.12 * random.normal(size=(2, 128))
    x = means[y] + random.normal(size=(len(y), 128))
    burst = np.vstack([x[:40] + 0.1 * random.normal(size=(40, 128)) for _ in range(3)])
    for images, labels in (x[:40], y[:40]), (burst, np.tile(y[:40], 3)):
        model = zsl.VisionLanguageClassifier(None).fit(images, labels)
        estimate = model.estimate()
        assert estimate.s.low <= class_mean(model, x[40:], y[40:]) <= estimate.s.high < 0.95
        assert estimate.u is None


def test_one_labelled_class_gives_no_estimate(toy):
    assert zsl.VisionLanguageClassifier(None).fit(toy.x[:3], ["a"] * 3).estimate() is None


def test_a_look_alike_of_a_seen_class_gets_a_warning():
    texts = "black big", "red small", "blue long", "white round", "yellow thin", "green flat"
    texts = {f"bird {at}": text for at, text in enumerate(texts)}
    x = np.eye(6).repeat(5, 0) + 0.1 * np.random.default_rng(0).normal(size=(30, 6))
    model = zsl.ZeroShotClassifier().fit(x, np.repeat(list(texts), 5), texts)
    with pytest.warns(zsl.ZslWarning, match="^'raven' resembles 'bird 0'. Either"):
        model.add_classes({"raven": "big and black", "parrot": "red, blue, yellow and green"})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.add_classes({"magpie": "black, white and long"})
