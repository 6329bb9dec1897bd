import json

import numpy as np
import pytest

import zsl

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow


def check_graph(model, world, folder):
    from zsl.classification.export.bundle import write_bundle

    chosen = model.add_examples(world.examples[0][:5], world.examples[1][:5]).classifier("all")
    write_bundle(folder, chosen, None, model.n_features_in_, 0.9)
    x = np.vstack([world.test_seen[0], world.test_new[0], world.strangers[0]])
    probabilities, known = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"features": x})
    assert json.loads((folder / "classes.json").read_text()) == chosen.classes_.tolist()
    np.testing.assert_allclose(probabilities, chosen.predict_proba(x), atol=1e-3)
    assert known.tolist() == chosen.is_known(x, keep=0.9).tolist()


def test_the_exported_graph_gives_the_models_answers(case, model, world, tmp_path):
    if case.name == "own":
        pytest.skip("`zsl export` names a user's own part when it opens the file")
    check_graph(model, world, tmp_path)


@pytest.mark.parametrize("case", ["vl"], indirect=True)
def test_a_pile_and_none_of_these_are_exported_too(model, world, tmp_path):
    model.add_unlabelled(np.vstack([world.test_seen[0][::2], world.test_new[0][::2]]))
    check_graph(model.add_examples(world.strangers[0][:2], [zsl.NONE_OF_THESE] * 2), world, tmp_path)
