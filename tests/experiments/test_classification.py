import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from zsl import ZeroShotClassifier
from zsl.cli.main import main
from zsl.cli.train import run_experiment
from zsl.data.dataset import ImageData
from zsl.experiments.classification.experiment import run_classification
from zsl.experiments.run import Run

pytestmark = pytest.mark.slow

SMALL = ["+experiment=glyphs", "data.images_per_class=5", "fold=0"]


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_the_demo_reaches_its_figure_and_leaves_its_results(tmp_path, capsys):
    main(["train", "+experiment=glyphs", f"output_dir={tmp_path}"])
    report = metrics_in(tmp_path)
    assert report["selected"] == "svm_dt_anchored" and report["methods"]["svm_dt_anchored"]["mau"] >= 0.85
    for method in "dt", "svm_dt", "svm_dt_anchored":
        for metric in "mau", "auc", "recall", "seen_stolen":
            by_fold = [fold[method][metric] for fold in report["folds"].values()]
            assert len(by_fold) == 5 and report["methods"][method][metric] == pytest.approx(np.mean(by_fold))
        assert 0.003 < report["methods"][method]["seen_stolen"] < 0.03
    assert {"data", "split", "features", "vectors", "device", "version"} <= report.keys()
    assert f"{100 * report['methods']['dt']['mau']:.1f} ± " in capsys.readouterr().out
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["model"]["adjust"]["zeta"] == 0.5
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert {"loss_norm/fold0", "loss_hinge/fold4", "loss_anchor/fold0", "mau/dt"} <= {
        *events.Tags()["scalars"]
    }
    assert {"roc", "confusion", "predictions"} <= {*events.Tags()["images"]}
    assert b"model.lambda1" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert (tmp_path / "predictions.png").is_file()


def test_the_same_seed_gives_the_same_result_and_the_selected_figure_is_returned(tmp_path):
    returned = [
        run_experiment([*SMALL, f"seed={seed}", "model.n_centres=200", "selected=svm_dt"], tmp_path / name)
        for name, seed in (("first", 3), ("again", 3), ("other", 4))
    ]
    first, again, other = (metrics_in(tmp_path / name)["methods"] for name in ("first", "again", "other"))
    assert first == again != other
    assert returned[0] == first["svm_dt"]["mau"] != first["dt"]["mau"]


def test_replacing_the_unseen_images_and_texts_changes_nothing_that_was_trained(toy, tmp_path, monkeypatch):
    trained, fit = [], ZeroShotClassifier.fit

    def watched(model, *arguments):
        fit(model, *arguments)
        trained.append((model.transfer_.matrix, model.seen_classifier_.coefficients, model.text_gram_))
        return model

    monkeypatch.setattr(ZeroShotClassifier, "fit", watched)
    classes = sorted(set(toy.y.tolist()))
    data = ImageData("toy", classes, toy.y, toy.descriptions, features=toy.x)
    replaced = replace(
        data,
        features=np.where(np.isin(toy.y, classes[::5])[:, None], 5 - toy.x, toy.x),
        descriptions=toy.descriptions | dict.fromkeys(classes[::5], "trait1 and some other words"),
    )
    maus = [
        run_classification(Run(tmp_path), each, None, ZeroShotClassifier(), fold=0)
        for each in (data, replaced)
    ]
    assert maus[0] > maus[1]
    for before, after in zip(trained[: len(trained) // 2], trained[len(trained) // 2 :], strict=True):
        assert all(map(torch.equal, before, after))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*SMALL, "adjust.C=1e-6"], "C × N must be at least 1"),
        ([*SMALL, "adjust.l=1e6"], "Lower l"),
        ([*SMALL, "fold=7"], "fold=7 does not exist"),
        ([*SMALL, "selected=best"], "not a method of this run"),
        ([*SMALL, "text_kernel=ds", "text_kernel.vectors=absent.bin"], "no word vectors at absent.bin"),
        ([*SMALL, "model.lambda=1"], "model.lambda"),
        ([*SMALL, "image_kernel._target_=no.such.Kernel"], "no.such.Kernel"),
        ([*SMALL, "trainer.devices=0"], "trainer.devices"),
        (["+experiment=birds_tfidf"], "ZSL_DATA_DIR names"),
        (["+experiment=fish"], "fish"),
    ],
)
def test_a_fault_is_one_line_and_a_failing_exit(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_DATA_DIR", str(tmp_path / "absent"))
    with pytest.raises(SystemExit) as stop:
        main(["train", *arguments, f"output_dir={tmp_path}"])
    assert (
        stop.value.code.startswith("error: ") and message in stop.value.code and "\n" not in stop.value.code
    )
    assert not (tmp_path / "metrics.json").exists()


def test_an_unconverged_solver_is_reported(tmp_path, capsys):
    main(["train", *SMALL, "solver.max_iter=3", f"output_dir={tmp_path}"])
    assert "warning: T has not converged in 3 steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("experiment", "floors"),
    [
        ("birds_ds", {("dt", "mau"): 0.44, ("svm_dt", "mau"): 0.41, ("svm_dt_anchored", "mau"): 0.45}),
        ("birds_tfidf", {("dt", "mau"): 0.56, ("dt", "auc"): 0.94}),
    ],
)
def test_the_birds_reach_their_figures(experiment, floors, data_dir, tmp_path, monkeypatch):
    vectors = data_dir / "vectors" / "en-core-web-lg-subset.bin"
    if not vectors.exists() or not (data_dir / "birds" / "features").exists():
        pytest.skip("needs the spaCy vectors and the precomputed features")
    monkeypatch.setenv("ZSL_WORD_VECTORS", str(vectors))
    overrides = ["image_features=precomputed", "baselines=none", "generalised=false"]
    run_experiment([f"+experiment={experiment}", *overrides], tmp_path)
    methods = metrics_in(tmp_path)["methods"]
    for (method, metric), floor in floors.items():
        assert methods[method][metric] >= floor
