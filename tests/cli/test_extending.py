"""The classes and commands of docs/guides/experiments.md, run as they are written."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import zsl
from zsl.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs/guides/experiments.md").read_text("utf-8")
*CLASSES, SAVING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("\n\n".join(CLASSES))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.mark.slow
@pytest.mark.parametrize("line", re.findall(r"```sh\nzsl (.*?)\n```", PAGE))
def test_a_command_runs_with_her_part(line):
    main([*shlex.split(line), "output_dir=run"])
    report = json.loads(Path("run/metrics.json").read_text())
    methods = report["methods"]
    assert "mine." in Path("run/config.yaml").read_text()
    if "baselines" in line:
        assert all(0 < methods["mine"][figure] <= 1 for figure in ("mau", "auc", "recall", "u", "s", "h"))
    elif "hpm" in line:
        assert report["choices"][0]["head"] == "Polynomial" and methods["hpm"]["mse"] < 1e-9
    else:
        assert methods["dt"]["mau"] > 0.5


def test_a_model_that_holds_her_part_loads_with_parts(toy, tmp_path):
    sys.path.insert(0, str(tmp_path))
    names = {"features": toy.x, "labels": toy.y, "descriptions": toy.descriptions}
    exec(SAVING, names)
    for model in names["cubic"], names["blend"]:
        assert np.mean(model.add_classes(toy.new).classifier("new").predict(toy.x_new) == toy.y_new) > 0.7
    with pytest.raises(zsl.ZslError, match=r"your own Blend.*'method'"):
        zsl.load("blend.pt")
