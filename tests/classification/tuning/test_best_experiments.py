import json

import numpy as np
import pytest

import zsl
from zsl.benchmark import tuning
from zsl.cli.main import main
from zsl.cli.train import resolved_config
from zsl.data.sets.birds import load_birds
from zsl.data.splits import choose_splits
from zsl.experiments.classification.ablation import ROWS

pytestmark = pytest.mark.slow

SMALL = ["data.images_per_class=5", "fold=0", "model.encoder=null", "model.repeats=1", "model.zeta=null"]


def test_the_config_has_the_estimators_defaults():
    settings = resolved_config(["+experiment=birds_best"])["model"]
    defaults = zsl.ZeroShotClassifierCV().get_params()
    for name in settings.keys() - {"_target_", "image_kernel"}:
        assert settings[name] == json.loads(json.dumps(defaults[name])), name


def test_a_run_reports_its_choice_and_labels_the_transductive_figure(tmp_path, capsys):
    main(
        [
            "train",
            "+experiment=glyphs",
            "model=cv",
            *SMALL,
            "generalised=true",
            "transductive=true",
            "explain=1",
            f"output_dir={tmp_path}",
        ]
    )
    report, printed = json.loads((tmp_path / "metrics.json").read_text()), capsys.readouterr().out
    assert report["selected"] == "tuned"
    assert list(report["methods"]) == ["dt", "svm_dt", "svm_dt_anchored", "tuned", "tuned_transductive"]
    tuned = report["methods"]["tuned"]
    assert tuned["mau"] > 0.7
    assert tuned["h"] == pytest.approx(2 * tuned["u"] * tuned["s"] / (tuned["u"] + tuned["s"]))
    assert tuned["u"] * tuned["s"] <= tuned["ausuc"] <= tuned["mau"]
    assert report["tuning"]["fold0"]["report"] in printed
    assert "has learned from the unlabelled test images" in printed
    assert "What weighs most for" in printed
    assert (tmp_path / "explanation0.png").exists()


def test_own_data_can_use_it(toys, tmp_path, capsys):
    np.savez(tmp_path / "x.npz", features=toys.train[0], labels=toys.train[1])
    (tmp_path / "texts.json").write_text(json.dumps(toys.texts))
    data = [f"data.features={tmp_path / 'x.npz'}", f"data.descriptions={tmp_path / 'texts.json'}"]
    main(["train", "+experiment=own", "model=cv", *data, *SMALL[1:], f"output_dir={tmp_path}"])
    model = zsl.load(tmp_path / "model.pt")
    assert model.tuning_report() in capsys.readouterr().out
    assert np.mean(model.classifier("new").predict(toys.test_unseen[0]) == toys.test_unseen[1]) > 0.9


def test_the_ablation_writes_its_section_and_resumes(tmp_path, monkeypatch):
    monkeypatch.delenv("ZSL_WORD_VECTORS", raising=False)
    monkeypatch.setattr("zsl.classification.methods.prototypes.episodes.STEPS_THROUGH_QP", 2)
    page = tmp_path / "ablation.md"
    command = [
        "ablation",
        "--data",
        "glyphs",
        "--runs",
        str(tmp_path),
        "image_features=pixels",
    ]
    main([*command, *SMALL])
    text, report = page.read_text("utf-8"), json.loads((tmp_path / "glyphs" / "metrics.json").read_text())
    assert report["methods"].keys() == ROWS.keys() - {"ds", "embedding"}
    for row, figures in report["methods"].items():
        assert f"| {ROWS[row]} | {100 * figures['mau']:.1f} |" in text
    monkeypatch.setattr(zsl.ZeroShotClassifierCV, "fit", None)
    main([*command, *SMALL])
    assert page.read_text("utf-8") == text


def test_the_benchmark_stage():
    fitting, _ = tuning.run(quick=True)
    assert "trials" in fitting.note


def test_real_articles_without_an_encoder(data_dir):
    data = load_birds(precomputed="dinov2-small")
    split = choose_splits(data, fold=0)[0]
    model = zsl.ZeroShotClassifierCV(encoder=None, repeats=0, n_centres=1000)
    model.fit(data.features[split.train], data.labels[split.train], data.descriptions)
    new = model.predict_classifiers({name: data.descriptions[name] for name in split.unseen_classes})
    assert np.mean(new.predict(data.features[split.test_unseen]) == data.labels[split.test_unseen]) > 0.66
