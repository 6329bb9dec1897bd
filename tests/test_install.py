import sys

import pytest

import zsl


def test_without_qpth_only_svm_dt_fails_and_it_names_the_command(toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "qpth", None)
    model = zsl.ZeroShotClassifier().fit(toy.x, toy.y, toy.descriptions)
    assert len(model.predict_classifiers(toy.new).classes_) == len(toy.new)
    with pytest.raises(zsl.ZslError, match="pip install --no-deps qpth"):
        model.with_adjustment(zsl.SVMDT()).predict_classifiers(toy.new)
