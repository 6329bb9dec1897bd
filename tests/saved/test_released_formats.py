"""Files of each released format must open whole in every later release. Never write them again."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import zsl
from tests.saved.uses import (
    Cubic,
    answers_of_classifier,
    answers_of_hpm,
    answers_of_regressor,
    answers_with_evidence,
    rounds_of_runs,
    runs,
)

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
FORMAT_3 = Path(__file__).parent / "format3"
VECTORS = "red 1 0 0 0\nblue 0 1 0 0\nball 0 0 1 0\ncube 0 0 0 1\nring 0 0 1 -1\n"
RED_BALL = np.array([[1.0, 0, 1, 0, 0]])  # the columns are red, blue, ball, cube and ring
# Fitted on the other colours and shapes, with "red ball" added. Each value is that class's probability among
# all classes, and the score of the same description given afresh.
VERSION_1 = {
    "tfidf": (0.99948, 1.6163),
    "clsi_mkl": (0.397436, 1.511204),
    "ds": (0.99951, 0.933123),
    "attributes": (0.999601, 1.293181),
}


@pytest.mark.parametrize("kind", VERSION_1)
def test_a_classifier_of_format_1_predicts_as_it_did(kind, tmp_path, monkeypatch):
    (tmp_path / "moved.txt").write_text(VECTORS)
    monkeypatch.setenv("ZSL_WORD_VECTORS", str(tmp_path / "moved.txt"))
    model = zsl.load(FORMAT_1 / f"classifier_{kind}.pt")
    everything = model.classifier("all")
    again = model.predict_classifiers({"again": RED_BALL[0] if kind == "attributes" else "A red ball."})
    assert everything.classes_[-1] == "red ball"
    found = everything.predict_proba(RED_BALL)[0, -1], again.decision_function(RED_BALL)[0, 0]
    assert found == pytest.approx(VERSION_1[kind], rel=1e-3)
    model.save(tmp_path / "again.pt")
    assert repr(zsl.load(tmp_path / "again.pt")) == repr(model)


def own_parts(name):
    if name == "paper_own_kernels":
        return {"image_kernel": Cubic(), "text_kernel": Cubic()}
    return {"head": KernelRidge(1e-4, kernel="rbf")} if name == "hpm_own_head" else {}


@pytest.mark.parametrize("saved_again", [False, True], ids=["as released", "saved again"])
@pytest.mark.parametrize(
    "name",
    [
        *("paper", "paper_centres", "paper_vectors", "paper_own_kernels", "paper_pixels"),
        *("tuned", "tuned_vectors", pytest.param("tuned_pretrained", marks=pytest.mark.slow)),
        *("hpm_process", "hpm_radial", "hpm_scatter", "hpm_own_head"),
    ],
)
def test_a_model_of_format_1_gives_the_answers_that_its_release_gave(name, saved_again, tmp_path):
    model = zsl.load(FORMAT_1 / f"{name}.pt", own_parts(name))
    if saved_again:
        model.save(tmp_path / "again.pt")
        model = zsl.load(tmp_path / "again.pt", own_parts(name))
    answers = answers_of_hpm(model) if name.startswith("hpm") else answers_of_classifier(model)
    # A backbone's precision follows the processor.
    tolerance = 0.1 if name == "tuned_pretrained" else 1e-3
    with np.load(FORMAT_1 / "answers.npz") as released:
        for question, answer in answers.items():
            np.testing.assert_allclose(
                answer, released[f"{name}.{question}"], 1e-3, tolerance, err_msg=question
            )


def test_an_hpm_of_format_2_gives_the_answers_that_it_gave():
    with np.load(FORMAT_2 / "answers.npz") as released:
        for question, answer in answers_of_hpm(zsl.load(FORMAT_2 / "hpm.pt")).items():
            np.testing.assert_allclose(answer, released[f"hpm.{question}"], 1e-3, 1e-3, err_msg=question)


def test_a_regressor_of_format_2_answers_about_as_it_did():
    model, frame = zsl.load(FORMAT_2 / "regressor.pt"), runs()[0]
    assert model.rounds_.tolist().count(0) == len(frame)
    with np.load(FORMAT_2 / "answers.npz") as released:
        np.testing.assert_allclose(
            model.predict(frame[:4].assign(size=2.5)), released["regressor.predicted"], 0.1
        )


def test_a_regressor_of_format_2_opens_with_all_its_runs(tmp_path):
    zsl.load(FORMAT_2 / "regressor_in_rounds.pt").save(tmp_path / "again.pt")
    model, (frame, y) = zsl.load(tmp_path / "again.pt"), rounds_of_runs()
    found, given = model.runs_.assign(round=model.rounds_), frame.join(y).assign(round=[0] * 32 + [1] * 4)
    assert sorted(map(tuple, found.astype(object).fillna(9).to_numpy())) == sorted(
        map(tuple, given.fillna(9).to_numpy())
    )
    assert len(model.updated(frame, y).runs_) == len(frame)


@pytest.mark.parametrize("name", ["examples", "pile", "regressor"])
def test_a_model_of_format_3_gives_the_answers_that_it_gave(name):
    answers = answers_of_regressor if name == "regressor" else answers_with_evidence
    with np.load(FORMAT_3 / "answers.npz") as released:
        for question, answer in answers(zsl.load(FORMAT_3 / f"{name}.pt")).items():
            np.testing.assert_allclose(answer, released[f"{name}.{question}"], 1e-3, 1e-3, err_msg=question)
