import json
import re
from dataclasses import replace

import pytest

from zsl.benchmark import classes, huge, report, solvers
from zsl.benchmark.measure import Measurement, measure
from zsl.cli.main import main
from zsl.errors import OutputError, ZslError


def test_stages_add_up_in_the_folder_and_a_repeated_one_is_replaced(tmp_path):
    row = Measurement("a | b", seconds=1234.5, peak_gib=0.26, note="twice", images=10)
    report.record(tmp_path, "first", [replace(row, name="stale")])
    report.record(tmp_path, "second", [replace(row, seconds=0.012345, images=100)])
    report.check_folder(tmp_path, force=False)
    report.record(tmp_path, "first", [row])
    lines = (tmp_path / "performance.md").read_text("utf-8").splitlines()
    assert [line for line in lines if line.endswith("twice |")] == [
        r"| a \| b | 1,234 | 0.3 | twice |",
        r"| a \| b | 0.0123 | 0.3 | twice |",
    ]
    assert (tmp_path / "growth.png").is_file()


def test_a_page_of_the_user_s_is_not_replaced(tmp_path):
    (tmp_path / "performance.md").write_text("# Mine\n")
    with pytest.raises(OutputError):
        report.check_folder(tmp_path, force=False)


def test_the_fastest_call_is_reported_with_the_last_result(monkeypatch):
    ticks, results = iter([0, 5, 10, 12, 20, 29]), iter("abc")
    monkeypatch.setattr("zsl.benchmark.measure.time.perf_counter", lambda: next(ticks))
    row, result = measure("work", lambda: next(results), repeats=3)
    assert (row.seconds, result) == (2, "c")


@pytest.mark.slow
def test_the_command_times_a_working_model_and_its_parts(tmp_path):
    main(["benchmark", "fold", "--quick", "--output", str(tmp_path)])
    _, whole, *parts = json.loads((tmp_path / "performance.json").read_text())["stages"]["fold"]["rows"]
    assert float(re.search(r"MAU ([\d.]+)%", whole["name"])[1]) > 50  # of four classes
    assert len(parts) == 5


@pytest.mark.slow
def test_each_speed_up_is_the_ratio_of_the_two_times_beside_it():
    rows = solvers.run(quick=True)
    assert len(rows) == 8
    for ours, peer in zip(rows[::2], rows[1::2], strict=True):
        assert float(ours.note.split()[0]) == pytest.approx(peer.seconds / ours.seconds, abs=0.051)


@pytest.mark.slow
def test_a_peer_that_gives_another_answer_voids_the_comparison(monkeypatch):
    monkeypatch.setattr(solvers, "osqp", lambda gram, beta_dt, cap, zeta, tol: 0 * beta_dt)
    with pytest.raises(ZslError, match="void"):
        solvers.run(quick=True)


@pytest.mark.slow
@pytest.mark.parametrize("stage", [classes, huge])
def test_a_stage_of_scale_compares_its_last_row_with_the_one_above(stage):
    *_, smaller, larger = stage.run(quick=True)
    ratio = float(re.search(r"([\d.]+) times the row above", larger.note)[1])
    assert ratio == pytest.approx(larger.seconds / smaller.seconds, abs=0.051)
