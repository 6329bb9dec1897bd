import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import zsl
from zsl import SVMDT, ZeroShotClassifier, ZslError, ZslWarning
from zsl.classification.methods.transfer import estimator


@pytest.fixture(scope="module")
def fitted(toy):
    return ZeroShotClassifier().fit(toy.x, toy.y, toy.descriptions)


def new_scores(model, toy):
    return model.predict_classifiers(toy.new).decision_function(toy.x_new)


@pytest.mark.parametrize("adjust", [None, SVMDT(), SVMDT(zeta=0.5, anchored=True)])
def test_classifies_unseen_classes(toy, fitted, adjust):
    new = fitted.with_adjustment(adjust).predict_classifiers(toy.new)
    assert isinstance(new, zsl.KernelClassifier) and new.classes_.tolist() == list(toy.new)
    assert new.decision_function(toy.x_new).shape == (100, 5)
    assert (new.predict(toy.x_new) == toy.y_new).mean() > 0.7


def test_scores_are_standardised_on_the_training_images(toy, fitted):
    scores = fitted.predict_classifiers(toy.new).decision_function(toy.x)
    np.testing.assert_allclose(scores.mean(0), 0, atol=1e-4)
    np.testing.assert_allclose(scores.std(0), 1, atol=1e-4)


def test_a_classifier_does_not_depend_on_the_other_new_classes(toy, fitted):
    name = next(iter(toy.new))
    alone = fitted.predict_classifiers({name: toy.new[name]}).decision_function(toy.x_new)
    np.testing.assert_allclose(alone[:, 0], new_scores(fitted, toy)[:, 0], atol=1e-4)


def test_the_same_data_give_the_same_model_whatever_is_said_of_other_classes(toy, fitted):
    again = ZeroShotClassifier().fit(toy.x, toy.y, toy.descriptions | dict.fromkeys(toy.new))
    assert torch.equal(again.transfer_.matrix, fitted.transfer_.matrix)


def test_fit_prints_nothing_leaves_nothing_and_draws_no_global_random_number(
    toy, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    state = torch.get_rng_state()
    with torch.no_grad():
        ZeroShotClassifier().fit(toy.x, toy.y, toy.descriptions)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    "form", [torch.tensor, pd.DataFrame, np.ndarray.tolist, lambda x: x.astype(float) * 1e25]
)
def test_takes_features_in_any_form_and_scale(toy, fitted, form):
    model = ZeroShotClassifier().fit(form(toy.x), pd.Series(toy.y), toy.descriptions)
    np.testing.assert_allclose(new_scores(model, toy), new_scores(fitted, toy), atol=0.02)


def test_takes_numbers_as_labels_and_vectors_or_several_texts_as_descriptions(toy):
    number = {name: at for at, name in enumerate(toy.descriptions)}
    vectors = {
        at: [f"trait{k}" in toy.descriptions[name].split() for k in range(12)] for name, at in number.items()
    }
    texts = {at: toy.descriptions[name].split() for name, at in number.items()}
    for descriptions in vectors, texts:
        model = ZeroShotClassifier().fit(toy.x, torch.tensor([number[name] for name in toy.y]), descriptions)
        new = model.predict_classifiers({number[name]: descriptions[number[name]] for name in toy.new})
        assert (new.predict(toy.x_new) == [number[name] for name in toy.y_new]).mean() > 0.7


def test_two_classes_of_one_image_are_enough():
    model = ZeroShotClassifier(adjust=SVMDT(anchored=True)).fit(
        np.eye(2), ["a", "b"], {"a": "red", "b": "blue"}
    )
    assert model.predict_classifiers({"x": "blue sky", "y": "red wine"}).predict(np.eye(2)).tolist() == [
        "y",
        "x",
    ]


def test_follows_scikit_learn(toy, fitted):
    model = clone(ZeroShotClassifier(adjust=SVMDT(zeta=0.3), lambda1=1)).set_params(adjust__C=0.5)
    assert (model.lambda1, model.adjust.zeta, model.adjust.C) == (1, 0.3, 0.5)
    np.testing.assert_array_equal(
        new_scores(pickle.loads(pickle.dumps(fitted)), toy), new_scores(fitted, toy)
    )
    with pytest.raises(ValueError, match="not fitted"):
        clone(fitted).predict_classifiers(toy.new)


def test_a_text_with_no_known_word_is_an_error_or_a_neutral_classifier(toy, fitted):
    descriptions = toy.new | {"odd": "xyzzy"}
    with pytest.raises(ZslError, match="'odd' has no word that the model knows"):
        fitted.predict_classifiers(descriptions)
    with pytest.warns(ZslWarning, match="neutral"):
        new = fitted.with_adjustment(SVMDT()).predict_classifiers(descriptions, strict=False)
    assert not new.decision_function(toy.x_new)[:, -1].any()


def with_nan(x):
    x = x.copy()
    x[17, 3] = np.nan
    return x


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y, d: (with_nan(x), y, d), r"row 17 \(from 0\) holds NaN"),
        (lambda x, y, d: (x[0], y, d), "one row an image"),
        (lambda x, y, d: (x, y[1:], d), "240 rows of features"),
        (lambda x, y, d: (x, [None, *y[1:]], d), r"label of row 0 \(from 0\) is missing"),
        (lambda x, y, d: (x, [y[0]] * 240, d), "two classes or more"),
        (lambda x, y, d: (x, ["crow", *y[1:]], d), "no description of 'crow'"),
        (lambda x, y, d: (x, np.arange(240) % 2, {"0": "red", "1": "blue"}), "differ in type"),
        (lambda x, y, d: (x, y, list(d.values())), "as a dict"),
        (lambda x, y, d: (x, y, d | {y[0]: " "}), "'class 0000' is empty"),
        (lambda x, y, d: (x, y, d | {y[0]: None}), "must be a text"),
        (lambda x, y, d: (x, y, d | {y[0]: [1.0, 2.0]}), "in the same way"),
        (lambda x, y, d: (x, y, dict.fromkeys(d, "a bird")), "all alike"),
        (lambda x, y, d: (x, y, dict.fromkeys(d, "it is a")), "only stop words"),
    ],
)
def test_bad_data_is_refused_with_its_cause(toy, change, message):
    with pytest.raises(ZslError, match=message):
        ZeroShotClassifier().fit(*change(toy.x, toy.y, toy.descriptions))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lambda1": -1}, "lambda1 must be"),
        ({"svm_c": 0}, "svm_c must be"),
        ({"n_centres": 3}, "n_centres must be"),
        ({"device": "tpu"}, "Unknown device"),
        ({"adjust": SVMDT(C=1e-4)}, "C × N"),
        ({"image_kernel": lambda x, y: x}, "A kernel must map"),
        ({"image_kernel": lambda x, y: x @ y.T * np.nan}, "returned NaN"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(toy, settings, message):
    with pytest.raises(ZslError, match=message):
        ZeroShotClassifier(**settings).fit(toy.x, toy.y, toy.descriptions)


def test_bad_input_to_prediction_is_refused(toy, fitted):
    with pytest.raises(ZslError, match="23 columns, and the model was trained on 24"):
        fitted.predict_classifiers(toy.new).predict(toy.x_new[:, 1:])
    with pytest.raises(ZslError, match="trained on text"):
        fitted.predict_classifiers({"odd": [1.0, 2.0]})


def test_a_cache_folder_shares_exactly_the_work_that_is_the_same(toy, tmp_path, monkeypatch):
    calls = []

    def counted(name, function):
        return lambda *arguments: calls.append(name) or function(*arguments)

    monkeypatch.setattr(estimator, "gram_of", counted("gram", estimator.gram_of))
    monkeypatch.setattr(estimator, "fit_seen_svms", counted("svms", estimator.fit_seen_svms))
    monkeypatch.setattr(estimator.LBFGS, "solve", counted("T", estimator.LBFGS.solve))

    def work(x=toy.x, descriptions=toy.descriptions, **settings):
        calls.clear()
        return ZeroShotClassifier(cache_dir=tmp_path, **settings).fit(x, toy.y, descriptions), list(calls)

    first, second = work(), work()
    assert (first[1], second[1]) == (["gram", "svms", "T"], [])
    np.testing.assert_array_equal(new_scores(first[0], toy), new_scores(second[0], toy))
    assert work(adjust=SVMDT())[1] == []
    assert work(lambda1=1)[1] == work(descriptions=toy.descriptions | {toy.y[0]: "trait3"})[1] == ["T"]
    assert work(svm_c=1)[1] == ["svms", "T"]
    assert work(toy.x + 1)[1] == ["gram", "svms", "T"]


@pytest.mark.gpu
@pytest.mark.parametrize("n_centres", ["all", 100])
def test_the_gpu_agrees_with_the_cpu(toy, n_centres, tmp_path):
    settings = {"adjust": SVMDT(zeta=0.5, anchored=True), "n_centres": n_centres}
    cpu, gpu = (
        ZeroShotClassifier(device=d, **settings).fit(toy.x, toy.y, toy.descriptions) for d in ("cpu", "cuda")
    )
    assert gpu.transfer_.matrix.is_cuda
    np.testing.assert_allclose(new_scores(gpu, toy), new_scores(cpu, toy), atol=0.05)
    gpu.save(tmp_path / "model.pt")
    for device in "cpu", "cuda":
        loaded = zsl.load(tmp_path / "model.pt", device=device)
        np.testing.assert_allclose(new_scores(loaded, toy), new_scores(gpu, toy), atol=1e-3)
