import json

import numpy as np
import pytest

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.mark.slow
def test_the_exported_graph_gives_the_models_answers(case, model, world, tmp_path):
    from zsl.classification.export.bundle import write_bundle

    if case.name == "own":
        pytest.skip("`zsl export` names a user's own part when it opens the file")
    chosen = model.add_examples(world.examples[0][:5], world.examples[1][:5]).classifier("all")
    write_bundle(tmp_path, chosen, None, model.n_features_in_, 0.9)
    x = np.vstack([world.test_seen[0], world.test_new[0], world.strangers[0]])
    probabilities, known = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"features": x})
    assert json.loads((tmp_path / "classes.json").read_text()) == chosen.classes_.tolist()
    np.testing.assert_allclose(probabilities, chosen.predict_proba(x), atol=1e-3)
    assert known.tolist() == chosen.is_known(x, keep=0.9).tolist()
