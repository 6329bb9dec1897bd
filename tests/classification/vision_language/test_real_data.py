"""The leads over SigLIP alone that docs/methods/classifiers.md promises, on the stored features."""

import json
from copy import copy

import numpy as np
import pytest

import zsl
from zsl.classification.methods.vision_language.alone import VisionLanguageAlone
from zsl.cli.main import main
from zsl.data.sets.birds import load_birds
from zsl.data.sets.flowers import load_flowers
from zsl.data.splits import choose_splits, place_in_class

pytestmark = pytest.mark.filterwarnings("ignore::zsl.ZslWarning")


@pytest.fixture(autouse=True)
def lasting_cache(request, monkeypatch):
    """Embedding the texts takes minutes, so pytest keeps them from one run to the next."""
    monkeypatch.setenv("ZSL_CACHE_DIR", str(request.config.cache.mkdir("siglip")))


@pytest.fixture(scope="module")
def birds(data_dir):
    return load_birds(precomputed="siglip-base+dinov2-small")


def accuracy(classifier, data, rows):
    right, labels = classifier.predict(data.features[rows]) == data.labels[rows], data.labels[rows]
    return np.mean([right[labels == name].mean() for name in np.unique(labels)])


def harmonic_mean(model, data, seen_rows, new_rows):
    return 2 / sum(1 / accuracy(model, data, rows) for rows in (seen_rows, new_rows))


def look_alike_draws(data, count):
    """Eight seen classes of ten images. Four of them have their nearest other class as a new one."""
    random, classes = np.random.default_rng(0), np.array(data.classes)
    means = np.array([data.features[data.labels == name].mean(0) for name in classes])
    nearest = np.argsort(-np.corrcoef(means - means.mean(0)), 1)
    for _ in range(count):
        chosen = random.choice(len(classes), 8, replace=False).tolist()
        for at in chosen[:4]:
            chosen.append(next(other for other in nearest[at] if other not in chosen))
        rows = [random.permutation(np.flatnonzero(data.labels == name)) for name in classes[chosen]]
        train, test = ([each[part] for each in rows[:8]] for part in (slice(10), slice(10, None)))
        yield *map(np.concatenate, (train, test, rows[8:])), classes[chosen[8:]].tolist()


@pytest.mark.parametrize(
    ("experiment", "named", "among_new", "among_all"),
    [
        ("birds_vl", True, 1, 14),
        ("flowers_vl", True, -0.3, 8),
        ("flowers_vl", False, 8, 40),
    ],
)
def test_the_lead_over_siglip_alone(data_dir, tmp_path, experiment, named, among_new, among_all):
    settings = "image_features=precomputed", f"named={named}", f"output_dir={tmp_path}"
    main(["train", f"+experiment={experiment}", *settings])
    methods = json.loads((tmp_path / "metrics.json").read_text())["methods"]
    lead = {key: 100 * (methods["vl"][key] - methods["siglip_alone"][key]) for key in ("mau", "h")}
    assert lead["mau"] >= among_new and lead["h"] >= among_all, lead


@pytest.mark.parametrize("described", [False, True])
def test_at_a_users_size_it_is_not_behind_and_its_confident_answers_are_right(birds, described):
    texts, leads, confident = birds.descriptions if described else {}, [], []
    for train, seen_rows, new_rows, new in look_alike_draws(birds, 8):
        ours, alone = (
            model.fit(birds.features[train], birds.labels[train], texts).add_classes(
                {n: texts.get(n) for n in new}
            )
            for model in (zsl.VisionLanguageClassifier(), VisionLanguageAlone(subject="bird"))
        )
        leads.append([harmonic_mean(each, birds, seen_rows, new_rows) for each in (ours, alone)])
        x, y = (each[np.concatenate([seen_rows, new_rows])] for each in (birds.features, birds.labels))
        confident += (ours.predict(x) == y)[ours.predict_proba(x).max(1) > 0.9].tolist()
    ours, alone = np.mean(leads, 0)
    print(
        f"H {ours:.3f} against {alone:.3f}; {np.mean(confident):.3f} of {len(confident)} confident are right"
    )
    assert ours >= alone and np.mean(confident) >= 0.9 and len(confident) > 8 * 100


def test_with_no_fit_it_answers_as_siglip_does_when_told_the_subject(birds):
    ours = zsl.VisionLanguageClassifier().add_classes(birds.classes)
    told = VisionLanguageAlone(subject="bird").predict_classifiers(birds.classes)
    np.testing.assert_array_equal(ours.predict(birds.features), told.predict(birds.features))


def test_it_gains_from_one_example_and_again_from_four(birds):
    split, x, y = choose_splits(birds, "random", 0)[0], birds.features, birds.labels
    model = (
        zsl.VisionLanguageClassifier().fit(x[split.train], y[split.train]).add_classes(split.unseen_classes)
    )
    place, figures = place_in_class(y[split.test_unseen]), []
    tested = split.test_unseen[place >= 4]
    for count in 0, 1, 4:
        rows = split.test_unseen[place < count]
        taught = copy(model).add_examples(x[rows], y[rows]) if count else model
        among_new = accuracy(taught.classifier("new"), birds, tested)
        figures.append([among_new, harmonic_mean(taught, birds, split.test_seen, tested)])
    assert (np.diff(figures, axis=0) > 0).all(), figures


def test_at_a_users_size_examples_of_either_side_leave_the_other_its_images(birds):
    x, y, figures = birds.features, birds.labels, []
    for train, seen_rows, new_rows, new in look_alike_draws(birds, 24):
        train = train[place_in_class(y[train]) < 5]
        model = zsl.VisionLanguageClassifier().fit(x[train], y[train]).add_classes(new)
        seen_place, new_place = place_in_class(y[seen_rows]), place_in_class(y[new_rows])
        tested = new_rows[new_place >= 5], seen_rows[seen_place >= 5]
        given = new_rows[new_place < 1], new_rows[new_place < 5], seen_rows[seen_place < 5]
        models = model, *(copy(model).add_examples(x[rows], y[rows]) for rows in given)
        figures.append([[100 * accuracy(each, birds, rows) for rows in tested] for each in models])
    none, _, five_new, _ = means = np.mean(figures, 0)
    h = 2 / (1 / means).sum(1)
    assert h[2] > h[1] > h[0] and h[3] > h[0] and five_new[0] > none[0] + 5, means
    assert (means > none - 3.5).all(), means


def test_a_name_makes_its_images_known_and_no_others(birds):
    flowers, seen = load_flowers("siglip-base+dinov2-small"), np.isin(birds.labels, birds.classes[::5])
    model = zsl.VisionLanguageClassifier().fit(birds.features[seen], birds.labels[seen])
    model.add_classes([name for name in birds.classes if name not in model.classes_])
    assert model.classifier("all").is_known(flowers.features).mean() < 0.01
    known = model.add_classes(["sunflower"]).classifier("all").is_known(flowers.features)
    print(f"{known[flowers.labels == 'sunflower'].mean():.3f} of sunflowers; {known.mean():.3f} of all")
    assert known[flowers.labels == "sunflower"].mean() > 0.8 and known.mean() < 0.05


def test_the_interval_of_u_holds_on_eight_new_birds(birds):
    x, y, held, widths = birds.features, birds.labels, 0, []
    for seed in range(20):
        names = np.random.default_rng(seed).permutation(birds.classes)[:38].tolist()
        seen, new = np.isin(y, names[:30]), np.isin(y, names[30:])
        model = zsl.VisionLanguageClassifier().fit(x[seen], y[seen]).add_classes(names[30:])
        _, low, high = model.estimate().u
        held += low <= accuracy(model, birds, new) <= high
        widths.append(high - low)
    assert held >= 16 and max(widths) <= 0.3
