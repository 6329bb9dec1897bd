from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import zsl
from zsl import ZeroShotClassifierCV, ZslError, ZslWarning
from zsl.features import Tfidf
from zsl.kernels import ExponentialKernel, LinearKernel
from zsl.kernels.descriptions import TextView


def accuracy(model, descriptions, images):
    features, labels = images
    return np.mean(model.predict_classifiers(descriptions).predict(features) == labels)


def scores(model, descriptions, toys):
    return model.predict_classifiers(descriptions).decision_function(toys.test_unseen[0])


def test_it_classifies_unseen_classes_and_its_estimate_is_near(tuned, toys):
    reached = accuracy(tuned, toys.new, toys.test_unseen)
    assert reached > 0.9
    assert tuned.best_score_ == pytest.approx(reached, abs=0.2)
    assert f"Tuned MAU {tuned.best_score_:.1%}, among 4 held-out" in tuned.tuning_report()


def test_every_setting_is_tried_and_a_poor_default_is_left(toys, quick):
    model = quick(hubness=(30, 0.2), zeta=(None, 4)).fit(*toys.train, toys.texts)
    assert model.best_params_["hubness"] == 0.2
    for name in "bandwidth", "lambda1", "lambda2", "nugget", "hubness", "zeta", "mix":
        assert len({str(trial[name]) for trial in model.cv_results_}) > 1, name


def test_the_estimate_is_chance_when_descriptions_say_nothing(toys, quick):
    shuffled = dict(
        zip(toys.texts, np.random.default_rng(1).permutation(list(toys.texts.values())), strict=True)
    )
    assert quick(repeats=3).fit(*toys.train, shuffled).best_score_ < 0.45  # one in four by guessing


def test_the_choice_can_be_given_back(tuned, toys, quick):
    again = quick(**tuned.best_params_, repeats=0).fit(*toys.train, toys.texts)
    assert again.best_score_ is None
    np.testing.assert_allclose(scores(again, toys.new, toys), scores(tuned, toys.new, toys), atol=1e-5)


def test_shuffling_the_classes_and_dropping_their_numbers_changes_no_prediction(tuned, toys, quick):
    rng = np.random.default_rng(2)
    features, labels = toys.train
    rows = rng.permutation(len(labels))
    texts = {name[4:]: toys.texts[name] for name in rng.permutation(list(toys.texts)).tolist()}
    other = quick().fit(features[rows], [name[4:] for name in labels[rows]], texts)
    other.add_classes({name[4:]: text for name, text in reversed(toys.new.items())})
    assert other.classes_.tolist() != [name[4:] for name in tuned.classes_]
    assert other.best_score_ == pytest.approx(tuned.best_score_)

    images = np.concatenate([toys.test_seen[0], toys.test_unseen[0]])
    for among in "new", "all":
        numbered, bare = tuned.classifier(among), other.classifier(among)
        assert [name[4:] for name in numbered.predict(images)] == bare.predict(images).tolist()
        columns = [bare.classes_.tolist().index(name[4:]) for name in numbered.classes_]
        np.testing.assert_allclose(
            bare.predict_proba(images)[:, columns], numbered.predict_proba(images), atol=5e-3
        )


def test_unseen_descriptions_reach_nothing_that_is_fitted(tuned, toys, quick):
    other = quick().fit(*toys.train, toys.texts | dict.fromkeys(toys.new, "A red red red star from Lima."))
    np.testing.assert_array_equal(scores(other, toys.new, toys), scores(tuned, toys.new, toys))


def test_a_classifier_does_not_depend_on_the_others_asked_for(tuned, toys):
    name = next(iter(toys.new))
    alone = scores(tuned, {name: toys.new[name]}, toys)
    np.testing.assert_allclose(alone[:, 0], scores(tuned, toys.new, toys)[:, 0], atol=1e-5)


def test_names_alone_can_carry_the_signal(toys, quick):
    names = {
        name: " ".join(text.replace(".", "").split()[i] for i in (12, 4)) for name, text in toys.texts.items()
    }
    features, labels = toys.train
    model = quick(mix={"name": 1}).fit(
        features, [names[name] for name in labels], dict.fromkeys(names.values(), "A toy.")
    )
    tested = toys.test_unseen[0], np.array([names[name] for name in toys.test_unseen[1]])
    assert accuracy(model, {names[name]: "A toy." for name in toys.new}, tested) > 0.85


def test_attributes_and_whole_number_labels(toys, quick):
    number = {name: int(name[:3]) for name in toys.texts}
    vectors = {number[name]: vector for name, vector in toys.attributes.items()}
    model = ZeroShotClassifierCV(repeats=1, zeta=None)  # vectors need no encoder, so none is fetched
    model.fit(toys.train[0], [number[name] for name in toys.train[1]], vectors)
    tested = toys.test_unseen[0], [number[name] for name in toys.test_unseen[1]]
    assert accuracy(model, {number[name]: vectors[number[name]] for name in toys.new}, tested) > 0.9
    with pytest.raises(ZslError, match="is text, and the model was trained on a vector of 10"):
        model.predict_classifiers({"x": "A red cube."})


@pytest.mark.parametrize(
    "settings",
    [
        {"image_kernel": LinearKernel()},
        {"image_kernel": ExponentialKernel()},
        {"text_kernels": {"tfidf": TextView(Tfidf(), LinearKernel())}, "mix": {"tfidf": 1}},
        {"zeta": 4},
        {"n_centres": 80},
    ],
)
def test_other_parts(toys, quick, settings):
    model = quick(learn_mix=False, **settings).fit(*toys.train, toys.texts)
    assert accuracy(model, toys.new, toys.test_unseen) > 0.8


def test_images_beyond_the_centres_are_streamed_into_the_means(toys, quick, tmp_path, monkeypatch):
    def fitted(features):
        return scores(quick(repeats=0, n_centres=60).fit(features, toys.train[1], toys.texts), toys.new, toys)

    whole = fitted(toys.train[0])
    np.save(tmp_path / "x.npy", toys.train[0])
    monkeypatch.setattr("zsl.classification.inputs.feature_rows.BLOCK", 32)
    np.testing.assert_allclose(fitted(np.load(tmp_path / "x.npy", mmap_mode="r")), whole, atol=1e-4)


def test_too_few_classes_use_the_defaults_and_say_so(toys, quick):
    features, labels = (part[:70] for part in toys.train)
    with pytest.warns(ZslWarning, match="7 classes are too few.*default settings"):
        model = quick().fit(features, labels, toys.texts)
    assert model.best_score_ is None
    assert (model.best_params_["lambda1"], model.best_params_["hubness"]) == (200, 0.2)
    assert "too few classes" in model.tuning_report()


@pytest.mark.parametrize("copies", [1, 3])
def test_one_image_a_class_or_copies_of_it(toys, quick, copies):
    features, labels = (np.repeat(part[::10], copies, axis=0) for part in toys.train)
    assert accuracy(quick().fit(features, labels, toys.texts), toys.new, toys.test_unseen) > 0.7


def test_a_text_with_no_known_word(tuned, toys):
    for call in tuned.predict_classifiers, lambda new: clone(tuned).check_new(tuned.descriptions_, new):
        with pytest.raises(ZslError, match="'odd' has no word that the model knows"):
            call({"odd": "It is a zzyzx."})
    with pytest.warns(ZslWarning, match="neutral"):
        mixed = tuned.with_adjustment(zsl.SVMDT()).predict_classifiers(
            {"odd": "Zzyzx"} | toys.new, strict=False
        )
    assert mixed.coefficients.any(1).tolist() == [False] + [True] * 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lambda1": 0}, "lambda1 must be a number above 0"),
        ({"nugget": []}, "nugget has no candidate"),
        ({"zeta": "auto"}, "zeta must be a number"),
        ({"mix": {"colour": 1}}, "mix has no view 'colour'"),
        ({"mix": {"embedding": 1}}, "mix has no view 'embedding'"),
        ({"mix": {"lead": 0}}, "weight above 0"),
        ({"mix": ["lead"]}, "must each be a dict"),
        ({"text_kernels": {"x": LinearKernel()}}, "must have fit and compare"),
        ({"repeats": -1}, "repeats must be"),
    ],
)
def test_bad_settings_are_named(toys, quick, settings, message):
    with pytest.raises(ZslError, match=message):
        quick(**settings).fit(*toys.train, toys.texts)


@pytest.mark.slow
def test_of_many_classes_only_some_are_tuned_on_and_all_are_learned(toys, quick, monkeypatch):
    monkeypatch.setattr("zsl.classification.methods.prototypes.sample.MOST_CLASSES", 10)
    x, y = toys.train
    shuffled = np.random.default_rng(0).permutation(len(y))
    models = [
        quick(zeta=None).fit(x[rows], np.array(y)[rows], toys.texts) for rows in (slice(None), shuffled)
    ]
    assert models[0].held_out_classes_ == 2 and len(models[0].prototypes_.directions) == 20
    first, second = (model.predict_classifiers(toys.new).predict(toys.test_unseen[0]) for model in models)
    assert (first == toys.test_unseen[1]).mean() > 0.8
    np.testing.assert_array_equal(first, second)


def test_tuning_that_cannot_fit_in_memory_is_refused(toys, quick):
    with pytest.raises(ZslError, match=r"Tuning on 20 classes needs .* lower repeats"):
        quick(repeats=10**9).fit(*toys.train, toys.texts)


def test_descriptions_that_are_all_alike_are_refused(toys, quick):
    numbers = [int(name[:3]) for name in toys.train[1]]
    with pytest.raises(ZslError, match="all alike"):
        quick().fit(toys.train[0], numbers, dict.fromkeys(numbers, "A toy."))


def test_it_follows_scikit_learn_and_is_quiet(tuned, toys, capsys):
    fresh = clone(tuned)
    assert fresh.get_params() == tuned.get_params()
    with pytest.raises(NotFittedError):
        fresh.predict_classifiers(toys.new)
    with torch.inference_mode():
        fresh.fit(*toys.train, toys.texts)
    assert fresh.best_params_ == tuned.best_params_
    assert capsys.readouterr() == ("", "")


def test_a_saved_model_predicts_alike_and_takes_new_classes(toys, quick, tmp_path):
    model = quick(zeta=4, repeats=0).fit(*toys.train, toys.texts)
    model.save(tmp_path / "model.pt")
    torch.load(tmp_path / "model.pt", weights_only=True)
    both = [each.add_classes(toys.new).classifier("all") for each in (model, zsl.load(tmp_path / "model.pt"))]
    np.testing.assert_allclose(*(each.predict_proba(toys.test_unseen[0]) for each in both), atol=1e-6)


def test_a_file_of_format_1_still_opens(toys):
    model = zsl.load(Path(__file__).parents[2] / "saved/format1/classifier_cv.pt")
    assert accuracy(model, toys.new, toys.test_unseen) > 0.8
    assert model.classifier("all").predict_proba(toys.test_seen[0]).shape == (400, 25)


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu(toys, quick):
    cpu, gpu = (quick(device=on, zeta=4, repeats=0).fit(*toys.train, toys.texts) for on in ("cpu", "cuda"))
    np.testing.assert_allclose(scores(gpu, toys.new, toys), scores(cpu, toys.new, toys), atol=1e-2)
    model = quick(device="cuda", through_qp=True).fit(*toys.train, toys.texts).add_classes(toys.new)
    assert (
        np.mean(
            model.classifier().adapted_to(toys.test_unseen[0]).predict(toys.test_unseen[0])
            == toys.test_unseen[1]
        )
        > 0.85
    )
