import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import zsl
from zsl.classification.method import Method
from zsl.errors import UnknownNameError, UnsupportedError


def test_a_method_supplies_two_things():
    assert Method.__abstractmethods__ == {"_fit_method", "predict_classifiers"}


def test_it_predicts_classifiers_of_new_classes_in_the_order_given(case, model, world):
    new = model.predict_classifiers({name: case.descriptions[name] for name in world.new[::-1]})
    assert new.classes_.tolist() == world.new[::-1]
    assert np.mean(new.predict(world.test_new[0]) == world.test_new[1]) > 0.7


def test_it_chooses_among_seen_and_new_classes_with_probabilities(model, world):
    x = np.vstack([world.test_seen[0], world.test_new[0]])
    probabilities = model.predict_proba(x)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    np.testing.assert_array_equal(np.array(world.seen + world.new)[probabilities.argmax(1)], model.predict(x))
    assert min(model.score(*world.test_seen), model.score(*world.test_new)) > 0.5


def test_a_list_of_names_is_a_conditional_of_all(model, world):
    x, names = world.test_new[0], [world.new[1], world.seen[3].upper()]
    part = model.predict_proba(x)[:, [13, 3]]
    chosen = model.classifier(names)
    assert chosen.classes_.tolist() == [names[0], world.seen[3]]
    np.testing.assert_allclose(chosen.predict_proba(x), part / part.sum(1, keepdims=True), atol=1e-4)
    with pytest.raises(UnknownNameError, match=r"'tpy 07'.*'toy 07'"):
        model.classifier(["tpy 07"])


def test_it_comes_back_whole_and_needs_no_refit(case, model, world, tmp_path, monkeypatch):
    model.save(tmp_path / "model.pt")
    assert torch.load(tmp_path / "model.pt", weights_only=True)["format"] == "zsl"
    loaded = zsl.load(tmp_path / "model.pt", case.parts)
    monkeypatch.setattr(type(model), "refit_on", None)
    assert loaded.get_params().keys() == model.get_params().keys()
    x, again = world.test_new[0], {"again": case.descriptions[world.seen[0]]}
    for step in (lambda m: m, lambda m: m.add_classes(again), lambda m: m.add_examples(*world.examples)):
        np.testing.assert_allclose(step(loaded).predict_proba(x), step(model).predict_proba(x), atol=1e-4)
    loaded.save(tmp_path / "model.pt")
    loaded = zsl.load(tmp_path / "model.pt", case.parts)
    np.testing.assert_allclose(loaded.predict_proba(x), model.predict_proba(x), atol=1e-4)
    np.testing.assert_array_equal(loaded.classifier().is_known(x), model.classifier().is_known(x))


def test_it_works_with_the_tools_of_scikit_learn(case, world):
    described = {"descriptions": case.descriptions}
    assert (
        cross_val_score(case.unfitted, *world.train, cv=2, params=described, error_score="raise").min() > 0.8
    )
    pipeline = Pipeline([("scale", StandardScaler()), ("model", clone(case.unfitted))])
    search = GridSearchCV(pipeline, {"model__random_state": [1]}, cv=2, error_score="raise")
    assert search.fit(*world.train, model__descriptions=case.descriptions).score(*world.test_seen) > 0.8


def test_a_clone_is_not_fitted(model, world):
    if model.reads_names:
        assert not len(clone(model).add_classes(world.texts).classes_)
        return
    for use in (lambda m: m.predict(world.test_new[0]), lambda m: m.add_classes(world.texts)):
        with pytest.raises(NotFittedError):
            use(clone(model))


def test_it_explains_a_class_or_says_that_it_cannot(case, model, world):
    if case.name in ("paper", "tuned"):
        assert model.explain(world.new[0]).words[0][0] in world.texts[world.new[0]]
    elif case.name == "vl":
        assert "toy" in str(model.explain(world.new[0]))
    else:
        with pytest.raises(UnsupportedError):
            model.explain(world.new[0])


@pytest.mark.gpu
def test_a_model_opened_on_a_gpu_answers_alike(case, model, world, tmp_path):
    model.add_examples(*world.test_seen).save(tmp_path / "model.pt")
    loaded, x = zsl.load(tmp_path / "model.pt", case.parts, device="cuda"), world.test_new[0]
    for each in model, loaded:
        each.add_examples(*world.examples)
    np.testing.assert_allclose(loaded.predict_proba(x), model.predict_proba(x), atol=1e-2)
    np.testing.assert_array_equal(loaded.classifier().is_known(x), model.classifier().is_known(x))
