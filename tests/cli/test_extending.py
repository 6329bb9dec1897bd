"""The classes and commands of docs/guides/experiments.md, run as they are written."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from hydra.utils import get_class

import zsl
from zsl.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs/guides/experiments.md").read_text("utf-8")
*CLASSES, SAVING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
TABLE = re.search(r"```sh\n(zsl train -m .*?)\n```", PAGE, re.DOTALL)[1].splitlines()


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


def test_every_listed_target_is_a_class():
    rows = re.findall(r"^\| [^|]+ \| `(zsl[\w.]*)` \| (.*) \|$", PAGE, re.MULTILINE)
    found = [
        get_class(f"{module}.{name}") for module, names in rows for name in re.findall(r"`(\w+)`", names)
    ]
    assert zsl.SVMDT in found


def her_table(capsys):
    """The cells of each method, after the commands of "A few-shot method"."""
    for line in TABLE:
        capsys.readouterr()
        main(shlex.split(line)[1:])
    lines = capsys.readouterr().out.split("\n\n")[0].splitlines()[3:]
    return {line.split()[0]: re.findall(r"([\d.]+) ±", line) for line in lines}


@pytest.mark.slow
def test_her_few_shot_method_joins_the_table(toy, capsys, monkeypatch):
    monkeypatch.setattr("zsl.experiments.classification.experiment.draw_figures", lambda *_: None)
    Path("domains").mkdir()
    texts = 0.1 * np.random.default_rng(0).normal(size=(20, toy.x.shape[1]))  # they say nothing
    np.savez("domains/eurosat.npz", features=toy.x, labels=toy.y, prompts=texts)
    table = her_table(capsys)
    assert list(table) == ["gda", "mine"] and float(table["mine"][1]) > 40  # guessing gives 5
    assert len(CLASSES[0].splitlines()) < 20


def test_the_commands_give_the_cells_of_the_results_page(data_dir, capsys):
    if not (data_dir / "domains").is_dir():
        pytest.skip("needs the domains")
    Path("domains").symlink_to(data_dir / "domains")
    page = (Path(__file__).parents[2] / "docs/methods/results.md").read_text("utf-8")
    header, *rows = (line.split(" | ") for line in page.splitlines() if line.startswith("| "))
    printed = [row[header.index("eurosat")].split()[0] for row in rows if "gda" in row][:2]
    assert list(map(float, her_table(capsys)["gda"])) == pytest.approx(list(map(float, printed)), abs=0.25)


def test_a_model_that_holds_her_part_loads_with_parts(toy, tmp_path):
    sys.path.insert(0, str(tmp_path))
    names = {"features": toy.x, "labels": toy.y, "descriptions": toy.descriptions}
    exec(SAVING, names)
    for model in names["cubic"], names["blend"]:
        assert np.mean(model.add_classes(toy.new).classifier("new").predict(toy.x_new) == toy.y_new) > 0.7
    with pytest.raises(zsl.ZslError, match=r"your own Blend.*'method'"):
        zsl.load("blend.pt")
