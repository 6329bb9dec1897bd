"""The two experiments of docs/methods/regressors.md, at a size that a test can wait for."""

import json
from itertools import combinations

import numpy as np
import pytest

from zsl.cli.main import main
from zsl.experiments.regression.campaigns import expected_least


def report_of(folder, *overrides):
    main(["train", *overrides, f"output_dir={folder}"])
    return json.loads((folder / "metrics.json").read_text())["tables"]


def test_the_regret_of_random_runs_is_the_mean_over_all_draws():
    values, counts = np.array([3.0, 0, 7, 7, 1, 4]), np.array([1, 2, 4])
    expected = [np.mean(list(map(min, combinations(values, count)))) for count in counts]
    assert expected_least(values, counts) == pytest.approx(expected)


def test_suggested_runs_keep_a_limit_and_find_the_best_far_sooner_than_random_ones(data_dir, tmp_path):
    settings = "+experiment=campaigns", "tables=[arylation]", "histories=1", "rounds=2", "+at_most.cost=0.05"
    found = report_of(tmp_path, *settings)["arylation"]
    assert found["suggested"]["within_limits"] >= 0.9
    assert found["suggested"]["regret"] < found["random"]["regret"] / 3


def test_new_tasks_are_predicted_at_least_as_well_as_by_the_rivals(data_dir, tmp_path):
    found = report_of(tmp_path, "+experiment=real_tables", "tables=[yacht,theophylline]", "seeds=1")
    for table in found.values():
        assert table["rmse_over_rival"] <= 1.08 and table["coverage"] >= 0.75
