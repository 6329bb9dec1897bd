"""The same evidence gives the same model, however it came."""

import numpy as np
import pytest
from PIL import Image

import zsl
from zsl.errors import DataWarning, NearNameWarning, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore:.*resembles")


def probabilities(model, aviary):
    return model.classifier(aviary.seen[:5] + aviary.new).predict_proba(aviary.test_new[0])


@pytest.mark.parametrize("with_pile", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_order_copies_and_mended_mistakes_change_nothing(aviary, seed, with_pile, tmp_path):
    random, names = np.random.default_rng(seed), aviary.seen[:5] + aviary.new
    rows = np.sort(random.choice(50, 25, replace=False))
    x, y, pile = aviary.train[0][rows], aviary.train[1][rows], aviary.test_new[0][: 120 * with_pile]
    plain = zsl.VisionLanguageClassifier(aviary.tower).fit(x, y).add_classes(names).add_unlabelled(pile)

    def mistake(model):
        slips = random.choice(len(x), 3)
        model.add_examples(x[slips], ["typo", names[0], zsl.NONE_OF_THESE]).calibrate()
        return model.add_examples(x[slips], y[slips])

    def reopen(model):
        model.save(tmp_path / "model.pt")
        return zsl.load(tmp_path / "model.pt")

    def twice(count):
        return np.array_split(random.permutation(np.tile(np.arange(count), 2)), 3)

    steps = [
        *(lambda m, part=part: m.add_examples(x[part], y[part]) for part in twice(len(x))),
        *(lambda m, part=part: m.add_unlabelled(pile[part]) for part in twice(len(pile))),
        *(lambda m, part=part: m.add_classes([names[at] for at in part]) for part in twice(len(names))),
        lambda m: m.add_examples(aviary.test_seen[0][:4], ["other"] * 4).remove_classes(["other"]),
        mistake,
        reopen,
    ]
    model = zsl.VisionLanguageClassifier(aviary.tower, image_features=zsl.features.Pixels())
    model.add_classes(names[-1:])
    for at in random.permutation(len(steps)):
        model = steps[at](model)
    assert model.image_counts_ == plain.image_counts_ and model.unlabelled_count_ == len(pile)
    assert sorted(model.new_descriptions_) == sorted(names)
    np.testing.assert_allclose(probabilities(model, aviary), probabilities(plain, aviary), atol=5e-3)
    assert model.estimate().s == pytest.approx(plain.estimate().s, abs=1e-3)


def test_the_last_label_of_a_copy_counts_in_fit_too(aviary):
    x, y = (part[:30] for part in aviary.train)
    again = x[:1] * (1 + 1e-4 * np.random.default_rng(0).normal(size=x.shape[1]))
    model = zsl.VisionLanguageClassifier(None).fit(np.vstack([x, again]), [*y, y[-1]])
    assert model.labels_ == [y[-1], *y[1:]]


def test_an_image_is_recognised_in_another_precision_and_a_look_alike_is_not():
    x, noise = np.random.default_rng(0).normal(size=(2, 200, 384))
    model = zsl.VisionLanguageClassifier(None).fit(x, np.arange(200) % 2)
    assert model.labelled_rows(x + 0.025 * noise).tolist() == list(range(200))
    assert (model.labelled_rows(x + 0.15 * noise) == -1).all()


def test_a_classifier_does_not_follow_later_edits(aviary):
    model, x = zsl.VisionLanguageClassifier(aviary.tower).fit(*aviary.train), aviary.test_new[0]
    chosen = model.classifier("all")
    before = chosen.predict_proba(x)
    model.add_examples(*aviary.test_new).remove_classes(aviary.seen[:1]).calibrate()
    np.testing.assert_array_equal(chosen.predict_proba(x), before)


def test_suggestions_are_distinct_rows_with_no_label(aviary):
    x, y = (np.concatenate([part[:60]] * 2) for part in aviary.train)
    model = zsl.VisionLanguageClassifier(aviary.tower).add_classes(aviary.seen[:6])
    first = model.suggest(x, 6)
    second = model.add_unlabelled(x).add_examples(x[first], y[first]).suggest(x, 1000)
    assert len(first) == 6 and sorted(np.concatenate([first, second]) % 60) == list(range(60))
    assert not len(model.add_examples(x, y).suggest(x))


def test_label_errors_count_rows_in_the_order_given(aviary):
    x, y = (part[::-1].copy() for part in aviary.train)
    right, y[17] = y[17], y[100]
    model = zsl.VisionLanguageClassifier(aviary.tower).fit(x[:10], y[:10]).add_examples(x[10:], y[10:])
    errors = model.label_errors(3)
    assert list(errors) == ["row", "image", "label", "likelier", "probability"] and len(errors) == 3
    assert errors.loc[0, ["row", "label", "likelier"]].tolist() == [17, y[100], right]


def test_a_label_that_is_nearly_a_class_s_name_is_warned_of(aviary):
    x = aviary.train[0]
    model = zsl.VisionLanguageClassifier(None).fit(x[:2], ["forest", "river"])
    with pytest.warns(NearNameWarning) as caught:
        model.add_examples(x[2:5], ["forrest", "highway", "river"])
    assert len(caught) == 1 and "'forrest'" in str(caught[0].message)


def test_taking_back_a_label_that_was_never_given_is_warned_of(aviary):
    model = zsl.VisionLanguageClassifier(None).fit(*aviary.train)
    with pytest.warns(DataWarning, match="1 of these 2"):
        model.remove_examples([aviary.train[0][0], aviary.test_new[0][0]])
    assert len(model.labels_) == len(aviary.train[0]) - 1


@pytest.mark.parametrize("has_tower", [False, True])
def test_features_of_any_origin_need_no_text(aviary, has_tower, tmp_path):
    (x, y), (later, truth) = ((x[:, 20:], y) for x, y in (aviary.train, aviary.test_seen))
    zsl.VisionLanguageClassifier(aviary.tower if has_tower else None).fit(x, y).save(tmp_path / "model.pt")
    model = zsl.load(tmp_path / "model.pt")
    assert model.score(later, truth) > 0.85
    with pytest.warns(DataWarning, match="'red jay'"):
        model.add_classes(["red jay"])
    with pytest.raises(UnsupportedError):
        model.predict_classifiers(["red jay"])


def test_names_that_come_before_such_features_are_warned_of_too(aviary):
    model = zsl.VisionLanguageClassifier(aviary.tower).add_classes(["red jay"])
    with pytest.warns(DataWarning, match="'red jay'"):
        model.add_unlabelled(aviary.train[0][:, 20:])


@pytest.fixture
def photographs(tmp_path):
    random, paths = np.random.default_rng(0), []
    for stripe, name in enumerate(("left", "middle", "right")):
        (folder := tmp_path / "Alice" / "photos" / name).mkdir(parents=True)
        for at in range(4):
            pixels = random.integers(0, 90, (8, 8, 3)) + 160 * (np.arange(8) // 3 == stripe)[:, None]
            paths.append(folder / f"{at}.png")
            Image.fromarray(pixels.astype(np.uint8)).save(paths[-1])
    return paths, [path.parent.name for path in paths]


def test_paths_and_pictures_serve_as_features(photographs):
    paths, labels = photographs
    model = zsl.VisionLanguageClassifier(None, image_features=zsl.features.Pixels())
    model.add_unlabelled(paths).add_examples(paths[::2], labels[::2])
    for given in paths, np.array(paths, str), map(Image.open, paths), model.extract(paths):
        assert model.predict(given).tolist() == labels
    assert sorted(model.suggest(paths, 20)) == list(range(1, 12, 2))
    assert model.remove_examples(str(paths[0])).labelled_files_ == list(map(str, paths[2::2]))


def test_a_saved_model_names_no_folder_and_finds_its_images(photographs, tmp_path):
    paths, labels = photographs
    model = zsl.VisionLanguageClassifier(None, image_features=zsl.features.Pixels())
    model.fit(paths[:8], labels[:8]).add_examples(paths[8:], labels[8:]).save(tmp_path / "model.pt")
    assert b"Alice" not in (tmp_path / "model.pt").read_bytes()
    loaded = zsl.load(tmp_path / "model.pt")
    assert loaded.labelled_files_ == list(map(str, paths))
    (tmp_path / "Alice").rename(tmp_path / "Bob")
    assert loaded.labelled_files_ == [path.name for path in paths]
    shown = loaded.explain("right", images=tmp_path / "Bob").image_files
    assert shown and all(file == str(paths[row]).replace("Alice", "Bob") for row, file in shown.items())
