"""Each method under each protocol, from the command line."""

import json

import numpy as np
import pytest

from zsl.cli.main import main

pytestmark = pytest.mark.slow
NAMES = ["crow", "jay", "wren", "gull", "tern", "lark", "owl", "swan", "dove", "kite"]
METHODS = {"vl", "zero_shot", "linear_probe", "tip_adapter", "gda", "transclip"}


@pytest.fixture
def methods_under(word_tower, tmp_path, monkeypatch):
    monkeypatch.setattr("zsl.experiments.classification.experiment.draw_figures", lambda *_: None)
    random = np.random.default_rng(0)
    looks = random.normal(size=(len(NAMES), 32))
    features = looks.repeat(20, 0) + random.normal(size=(200, 32))
    np.savez(tmp_path / "x.npz", features=features, labels=np.repeat(NAMES, 20))
    tower = word_tower(dict(zip(NAMES, looks + 0.5 * random.normal(size=looks.shape), strict=True)))

    def run(*overrides):
        data = ["data=features", f"data.file={tmp_path / 'x.npz'}", f"model.model={tower}"]
        main(["train", "+experiment=few_shot", *data, *overrides, f"output_dir={tmp_path / 'run'}"])
        return json.loads((tmp_path / "run/metrics.json").read_text())["methods"]

    return run


@pytest.mark.parametrize(
    ("overrides", "metric"),
    [
        ("shots=4", "accuracy"),
        ("protocol=unlabelled", "accuracy"),
        ("protocol=transductive", "accuracy"),
        ("protocol=base_to_new shots=2", "h"),
        ("protocol=base_to_new shots=2 unlabelled=test", "h"),
        ("protocol=unseen_classes fold=0", "mau"),
    ],
)
def test_every_method_learns(overrides, metric, methods_under):
    methods = methods_under(*overrides.split())
    assert set(methods) == METHODS
    assert min(figures[metric] for figures in methods.values()) > 0.7
