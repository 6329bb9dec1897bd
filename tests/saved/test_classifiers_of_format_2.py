"""The frozen classifiers have nine seen classes, three added ones, and two examples of the first of those."""

from pathlib import Path

import numpy as np
import pytest
import torch

import zsl
from tests.saved.uses import NAMES, NEW, SEEN, features

FOLDER = Path(__file__).parent / "format2"

pytestmark = pytest.mark.parametrize("name", ["paper", "tuned", "dap", "conse", "vision_language"])


def one_of_each_class(model, seed):
    return np.resize(features(NAMES, seed).T, (model.n_features_in_, len(NAMES))).T


def test_it_opens_with_every_class_text_training_image_and_example(name):
    state = torch.load(FOLDER / f"{name}.pt")["model"]["state"]
    kept, ((_, examples),) = state["kept"]["state"], state["class_list"]["state"]["examples"]["items"]
    model = zsl.load(FOLDER / f"{name}.pt")
    assert model.classifier("all").classes_.tolist() == sorted(SEEN) + NEW
    stored = kept["descriptions"]["items"] + state["class_list"]["state"]["new"]["items"]
    held = {label: list(each) for label, each in (model.descriptions_ | model.new_descriptions_).items()}
    assert held == {label: each.tolist() if name == "dap" else each["items"] for label, each in stored}
    assert model.labels_ == [sorted(SEEN)[at] for at in kept["labels"]["items"]] + NEW[:1] * 2
    assert model.example_counts_ == {NEW[0]: 2}
    lengths = 1 if kept["lengths"] is None else kept["lengths"]
    torch.testing.assert_close(model._images.positions, torch.cat([lengths * kept["centres"], examples]))


def test_without_its_examples_it_gives_the_answers_that_it_gave(name, tmp_path):
    content = torch.load(FOLDER / f"{name}.pt")
    content["model"]["state"]["class_list"]["state"]["examples"]["items"] = []
    torch.save(content, tmp_path / "model.pt")
    with np.load(FOLDER / "answers_without_examples.npz") as released:
        for _ in "as released", "saved again":
            model = zsl.load(tmp_path / "model.pt")
            chosen, x = model.classifier("all"), one_of_each_class(model, 1)
            np.testing.assert_allclose(chosen.predict_proba(x), released[f"{name}.all"], 1e-3, 1e-3)
            np.testing.assert_array_equal(chosen.is_known(x, keep=0.5), released[f"{name}.known"])
            model.save(tmp_path / "model.pt")


def test_with_its_examples_it_chooses_as_it_did_and_goes_on_learning(name, tmp_path):
    model = zsl.load(FOLDER / f"{name}.pt")
    x = one_of_each_class(model, 1)
    with np.load(FOLDER / "answers.npz") as released:
        assert (model.predict_proba(x).argmax(1) == released[f"{name}.all"].argmax(1)).sum() >= 11
    model.add_examples(one_of_each_class(model, 2)[1:3], NAMES[1:3]).add_unlabelled(x)
    model.save(tmp_path / "model.pt")
    np.testing.assert_allclose(zsl.load(tmp_path / "model.pt").predict_proba(x), model.predict_proba(x))
