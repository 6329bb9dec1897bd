import json

import pytest
import yaml

from zsl import __version__
from zsl.cli import tables, train
from zsl.cli.main import main
from zsl.experiments.paper import METHODS, RUN_NAMES, paper_runs, sections
from zsl.outputs import MARK


def report(folds=1, **maus):
    methods = {name: {"mau": maus.get(name, 0.5), "auc": 0.75, "recall": None} for name in METHODS}
    return {
        "version": __version__,
        "selected": "dt",
        "methods": methods,
        "deviations": {name: {"mau": 0.02, "auc": 0.004} for name in METHODS},
        "split": {"folds": list(range(folds))},
        "data": {"name": "birds"},
        "features": "pixels",
        "vectors": None,
        "device": "cpu",
    }


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The runs that were started. They finish at once, but for those named in the file `fail`."""
    names = []

    def run_experiment(overrides, folder, resume):
        if (tmp_path / "fail").exists() and (tmp_path / "fail").read_text() == folder.name:
            raise KeyboardInterrupt
        names.append(folder.name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "metrics.json").write_text(json.dumps(report()))
        (folder / "config.yaml").write_text(yaml.safe_dump({"task": overrides, "output_dir": str(folder)}))
        (folder / "class_auc.png").write_text(f"{folder.name} {MARK}")

    monkeypatch.setattr(train, "run_experiment", run_experiment)
    monkeypatch.setattr(train, "resolved_config", lambda overrides: {"task": overrides})
    monkeypatch.chdir(tmp_path)
    return names


def test_it_resumes_and_writes_only_under_outputs(started, tmp_path):
    (tmp_path / "fail").write_text("table2")
    with pytest.raises(SystemExit):
        main(["tables", "--precomputed"])
    (tmp_path / "fail").unlink()
    main(["tables", "--precomputed"])
    assert started == list(RUN_NAMES) and [path.name for path in tmp_path.iterdir()] == ["outputs"]
    text = (tmp_path / "outputs/tables/tables.md").read_text()
    assert all(f"<!-- {name}:start -->\n\n| " in text for name in ("table1", "table3", "table4", "claims"))
    assert (tmp_path / "outputs/tables/figure2.png").read_text().startswith("table1_flowers")


def test_a_run_is_repeated_when_its_settings_differ_or_its_report_is_cut_short(started, tmp_path):
    main(["tables", "--only", "table4"])
    main(["tables", "--only", "table4"])
    assert started == ["table4"]
    main(["tables", "--only", "table4", "seed=1"])
    (tmp_path / "outputs/tables/table4/metrics.json").write_text("{")
    main(["tables", "--only", "table4", "seed=1"])
    assert started == ["table4"] * 3
    assert "table1" not in (tmp_path / "outputs/tables/tables.md").read_text()


def test_our_figures_stand_beside_the_papers():
    table = sections({"table4": report(folds=2, dap=0.123)})["table4"]
    assert "| run | method | MAU % | paper | recall % | paper |" in table
    assert "| dap | 12.3 ± 2.0 | 4.8 |  | 68.1 |" in table


def test_seen_and_unseen_together_are_those_of_the_selected_method():
    reports = {"birds_best": report(), "flowers_best": report()}
    reports["birds_best"]["methods"]["dt"] |= {"u": 0.5, "s": 0.75, "h": 0.6, "ausuc": 0.4567}
    assert "| `birds_best` | 50.0 | 75.0 | 60.0 | 0.457 |" in sections(reports)["together"]


def test_the_verdicts_follow_the_figures():
    reports = {name: report() for name in RUN_NAMES}
    reports |= {"table2": report(svm_dt=0.6), "table1_flowers": report(linear_2013=0.7, dt=0.505)}
    claims = sections(reports)["claims"]
    assert "`table2/svm_dt` | `table2/linear_2013` | +10.0 | yes |" in claims
    assert "`table1_flowers/svm_dt` | `table1_flowers/linear_2013` | -20.0 | no |" in claims
    assert "`table1_flowers/svm_dt` | `table1_flowers/dt` | -0.5 | tie |" in claims


@pytest.mark.slow
def test_a_real_run_is_recognised_and_has_figure_2(toy_birds, tmp_path, capsys, monkeypatch):
    cheap = ["+experiment=birds_tfidf", "image_features=pixels", "baselines=none", "generalised=false"]
    monkeypatch.setattr(tables, "paper_runs", lambda _: {tables.FIGURE_2_RUN: cheap})
    for _ in range(2):
        main(["tables", "--runs", str(tmp_path), "fold=0"])
    assert capsys.readouterr().out.count("finished earlier") == 1
    assert (tmp_path / "figure2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_every_runs_overrides_compose():
    configs = {name: train.resolved_config(overrides) for name, overrides in paper_runs(True).items()}
    assert set(configs["table1_birds"]["baselines"]) == {"linear_dt", "linear_2013"}
    assert configs["birds_ds"]["data"]["precomputed"]
    assert not configs["birds_ds_photographs"]["data"]["precomputed"]
    assert configs["birds_best"]["generalised"] is True and configs["birds_tfidf"]["generalised"] is False
