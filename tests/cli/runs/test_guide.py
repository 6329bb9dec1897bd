"""The engineer's guide, run block by block."""

import re
from pathlib import Path

import pandas as pd
import pytest

import zsl

pytestmark = pytest.mark.slow
GUIDE = (Path(__file__).parents[3] / "docs/guides/process-runs.md").read_text("utf-8")


def test_the_guide_finds_the_best_run(zsl_, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", GUIDE, re.S):
        if language == "python":
            exec(block, names)
        for command in block.splitlines() if language == "sh" else ():
            zsl_(command.removeprefix("zsl "))
    best = names["measure"](pd.read_csv("best.csv")[:1]).iloc[0]
    assert best["yield"] > 78  # the most that a cost of 0.05 can buy is 85.7
    assert best.cost <= 0.05
    monday, tuesday = (pd.read_csv(f"{day}.csv").iloc[:, :4] for day in ("monday", "tuesday"))
    assert not pd.concat([monday, tuesday]).duplicated().any()
    assert (monday.temperature % 5 == 0).all()
    log = zsl.load("described.pt").runs_
    assert (len(log), log.cost.max() < 0.5) == (87, True)
    assert Path("report.html").read_text("utf-8").count("data:image/png") == 8
    assert pd.read_csv("predicted.csv").extrapolated.tolist()[-1] == 1
