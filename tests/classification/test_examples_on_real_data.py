"""Examples and unknown images with the self-tuning classifier, on all the birds and flowers."""

from copy import copy

import numpy as np
import pytest
from sklearn.preprocessing import normalize

import zsl
from zsl.data.sets.birds import load_birds
from zsl.data.sets.flowers import load_flowers
from zsl.data.splits import choose_splits

pytestmark = pytest.mark.filterwarnings("ignore::zsl.ZslWarning")


@pytest.fixture(scope="module")
def sets(data_dir):
    return {
        "birds": load_birds(precomputed="dinov2-small"),
        "flowers": load_flowers(precomputed="dinov2-small"),
    }


@pytest.fixture(scope="module")
def bird_models(sets):
    return [fitted_on(sets["birds"], fold) for fold in range(3)]


def fitted_on(data, fold):
    split = choose_splits(data, "random", fold)[0]
    model = zsl.ZeroShotClassifierCV().fit(
        data.features[split.train], data.labels[split.train], data.descriptions
    )
    return model.add_classes({name: data.descriptions[name] for name in split.unseen_classes}), split


def class_mean(predicted, labels):
    return 100 * np.mean([np.mean(predicted[labels == name] == name) for name in set(labels)])


def with_examples(data, model, split, count, seed):
    """Among new classes: ours, and the nearest mean by cosine. Then H among all."""
    random, x, y, new = np.random.default_rng(seed), data.features, data.labels, split.unseen_classes
    given = np.array([random.choice(np.flatnonzero(y == name), count, replace=False) for name in new])
    tested = np.setdiff1d(split.test_unseen, given)
    means = normalize(normalize(x[given.ravel()]).reshape(len(new), count, -1).mean(1))
    nearest = np.array(new)[(x[tested] @ means.T).argmax(1)]
    model = copy(model).add_examples(x[given.ravel()], y[given.ravel()])
    u, s = (class_mean(model.predict(x[rows]), y[rows]) for rows in (tested, split.test_seen))
    ours = model.classifier("new").predict(x[tested])
    return class_mean(ours, y[tested]), class_mean(nearest, y[tested]), 2 * u * s / (u + s)


@pytest.mark.parametrize(("count", "lead", "floor"), [(1, 3, 81), (4, 1, 88)])
def test_text_and_photographs_lead_the_photographs_alone(sets, bird_models, count, lead, floor):
    draws = [with_examples(sets["birds"], *each, count, seed) for each in bird_models for seed in range(3)]
    ours, nearest, h = np.mean(draws, 0)
    print(f"\n{count} a class: {ours:.1f} against {nearest:.1f} among new classes, H {h:.1f}")
    assert ours >= nearest + lead and h >= floor


@pytest.mark.parametrize(("own", "other"), [("birds", "flowers"), ("flowers", "birds")])
def test_a_model_knows_its_own_kind_and_no_other(sets, bird_models, own, other):
    shares, x = [], sets[own].features
    for model, split in bird_models if own == "birds" else [fitted_on(sets[own], 0)]:
        kinds = x[split.test_seen], x[split.test_unseen], sets[other].features
        shares.append([100 * model.classifier("all").is_known(each).mean() for each in kinds])
    seen, new, strangers = np.mean(shares, 0)
    print(f"\n{own}: knows {seen:.1f}% of seen, {new:.1f}% of new, and {strangers:.2f}% of the {other}")
    assert seen >= 95 and new >= 90 and strangers <= 1
