import csv
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats

from zsl.cli.main import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run(name, folds, data="birds", **config):
    """As the first release wrote it. `folds` has each method's MAU in each fold."""
    (folder := Path("runs", name)).mkdir(parents=True)
    by_fold = {f"fold{at}": {key: {"mau": mau} for key, mau in each.items()} for at, each in enumerate(folds)}
    report = {"format_version": 1, "selected": "dt", "methods": by_fold["fold0"], "folds": by_fold}
    (folder / "metrics.json").write_text(json.dumps(report | {"data": {"name": data}}))
    seed = config.get("seed", 0)
    settings = {"task": config, "output_dir": name, "data": {"root": data}, "model": {"random_state": seed}}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings | {"seed": seed} | config, sort_keys=False))


def table(*arguments):
    main(["compare", "runs", "--output", "table.csv", "--force", *arguments])
    return list(csv.DictReader(Path("table.csv").read_text("utf-8-sig").splitlines()))


def half_width(values):
    return stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)


def test_means_intervals_and_paired_differences_by_the_settings_that_differ(capsys):
    mau = np.random.default_rng(0).uniform(size=(2, 3, 2))
    for at, zeta in enumerate([10, 2]):
        for seed in range(3):
            methods = [dict(zip(["dt", "mine"], mau[at, seed], strict=True))]
            write_run(f"{at}{seed}", methods, seed=seed, adjust={"zeta": zeta}, cv={"adjust": {"zeta": zeta}})
    rows = table("--plot", "plot.png")
    assert [(row["adjust.zeta"], row["method"]) for row in rows] == [
        ("2", "dt"),
        ("2", "mine"),
        ("10", "dt"),
        ("10", "mine"),
    ]
    assert list(rows[0])[:2] == ["adjust.zeta", "method"]
    own, lead = mau[1, :, 1], mau[1, :, 1] - mau[1, :, 0]
    found = [float(rows[1][key]) for key in ("mean", "interval", "difference", "difference interval")]
    assert found == pytest.approx([own.mean(), half_width(own), lead.mean(), half_width(lead)])
    assert f"{100 * lead.mean():+.1f} ± {100 * half_width(lead):.1f}" in capsys.readouterr().out
    assert float(table("--against", "mine", "--plot", "plot.png")[0]["difference"]) == pytest.approx(
        -lead.mean()
    )


def test_repeating_the_same_folds_does_not_narrow_the_interval():
    for name, seed in enumerate([0, 1, 2, 2]):
        write_run(str(name), [{"dt": mau} for mau in (0.2, 0.5, 0.6)], seed=seed)
    (row,) = table()
    assert (row["results"], float(row["interval"])) == ("9", pytest.approx(half_width([0.2, 0.5, 0.6])))


def test_her_own_runs_join_the_table_and_data_sets_get_a_mean():
    for data, mau in ("birds", 0.5), ("dtd", 0.7):
        write_run(data, [{"dt": mau}], data)
        write_run(f"mine {data}", [{"mine": mau + 0.1}], data, methods=["mine"], baselines={"mine": {"k": 3}})
    write_run("partial", [{"half": 0.9}])
    means = {row["method"]: row for row in table() if row["data"] == "mean"}
    assert set(means) == {"dt", "mine"} and "data.root" not in means["dt"]
    assert [float(means["mine"][key]) for key in ("mean", "difference")] == pytest.approx([0.7, 0.1])


def test_names_stay_text_in_every_form(capsys):
    write_run("a", [{"dt": 0.5, "=a_b|<i>&%": 0.25}])
    assert table("--output", "t.md", "--output", "t.tex")[1]["method"] == "'=a_b|<i>&%"
    assert r"| =a_b\|&lt;i>&% | 25.0 |" in Path("t.md").read_text()
    assert r"=a\_b$|$$<$i$>$\&\% & -25.0 \\" in Path("t.tex").read_text()
    main(["compare", "runs", "--format", "csv", "--output", "t.md", "--output", "t.tex"])
    assert ",mau,dt,1,0.25," in capsys.readouterr().out


def test_unfinished_and_disagreeing_runs_are_told(capsys):
    for name, mau in ("a", 0.1), ("b", 0.2), ("killed", 0.3):
        write_run(name, [{"dt": mau}])
    Path("runs/killed/metrics.json").unlink()
    assert table()[0]["mean"] == "0.2"
    warned = capsys.readouterr().err
    assert "killed" in warned and "differ on 'dt'" in warned


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["absent"], "absent"),
        (["mine.md"], "mine.md"),
        (["--metric", "f1"], "'mau'"),
        (["--against", "svm"], "'dt'"),
        (["--across", "shots"], "shots"),
        (["--plot", "plot.png"], "a number"),
        (["--output", "mine.md"], "--force"),
    ],
)
def test_what_cannot_be_done_is_one_line(arguments, named):
    write_run("a", [{"dt": 0.5}])
    Path("mine.md").write_text("my notes")
    with pytest.raises(SystemExit, match=named):
        main(["compare", "runs", *arguments])
