import json

import pytest

from zsl import ZslError
from zsl.benchmark import classes, examples, growth, huge, launches, photographs, report, solvers
from zsl.cli.main import main

pytestmark = pytest.mark.slow


def test_the_stages_run_and_their_tables_and_plot_are_written(tmp_path):
    (tmp_path / "performance.md").write_text("# Mine\n<!-- fold:start -->old<!-- fold:end -->\nKept.\n")
    main(["benchmark", "fold", "--quick", "--output", str(tmp_path)])
    for stage in solvers, growth:
        report.record(tmp_path, stage.__name__.split(".")[-1], stage.run(quick=True))
    page = (tmp_path / "performance.md").read_text("utf-8")
    assert all(
        text in page
        for text in ("Kept.", "products", "SVC", "plain L-BFGS", "OSQP", "dense qpth", "400 images")
    )
    assert ">old<" not in page and (tmp_path / "growth.png").is_file()
    assert list(json.loads((tmp_path / "performance.json").read_text())["stages"]) == [
        "fold",
        "solvers",
        "growth",
    ]


def test_a_peer_that_gives_another_answer_voids_the_comparison(monkeypatch):
    monkeypatch.setattr(solvers, "osqp", lambda gram, beta_dt, cap, zeta, tol: 0 * beta_dt)
    with pytest.raises(ZslError, match=r"void: the solutions of Eq\. 9"):
        solvers.run(quick=True)


def test_photographs_are_timed_beside_transformers_with_the_same_features():
    ours, peer, *_ = photographs.run(quick=True)
    assert "times as fast" in ours.note and "cosine" in peer.note


def test_adding_examples_is_timed_beside_a_fit():
    adding, fitting = examples.run(quick=True)
    assert "times as fast as a fit" in adding.note and "200 images" in fitting.name


@pytest.mark.parametrize(
    ("stage", "comparison"), [(launches, "launches"), (classes, "products"), (huge, "times the row above")]
)
def test_a_stage_of_scale_gives_its_comparison(stage, comparison):
    assert any(comparison in row.note for row in stage.run(quick=True))
