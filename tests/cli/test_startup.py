"""What a first prediction imports. How long it takes is the benchmark's business."""

import json
import shutil
import subprocess
import sys

import pytest
import torch

import zsl
from zsl.benchmark.pictures import write_photographs, write_tiny_dinov2
from zsl.cli.main import main
from zsl.features import DINOv2

pytestmark = pytest.mark.slow
TEXTS = {"jay": "blue crested bird", "crow": "large black bird", "wren": "small brown bird"}
HEAVY = {
    *("pytorch_lightning", "lightning_fabric", "hydra", "gensim", "matplotlib"),
    *("tensorboard", "torchmetrics", "torchvision", "transformers", "timm", "qpth"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("birds")
    torch.manual_seed(5)  # many random networks cannot tell the photographs apart
    photographs, backbone = (
        write_photographs(folder / "photos", 12),
        DINOv2(write_tiny_dinov2(folder / "tiny")),
    )
    model = zsl.ZeroShotClassifier(image_features=backbone, adjust=zsl.SVMDT(anchored=True))
    model.fit(backbone.extract(photographs), 4 * list(TEXTS), TEXTS)
    model.add_classes({"raven": "large crested bird"}).save(folder / "model.pt")
    return folder


def imported_by(folder, *arguments, cache):
    command = [sys.executable, "-X", "importtime", "-m", "zsl", *arguments]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZSL_CACHE_DIR", str(cache))
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_predict_loads_only_what_it_needs(folder, tmp_path):
    imported = imported_by(folder, "predict", "model.pt", "photos/0.jpg", cache=tmp_path)
    assert "safetensors" in imported and not imported & HEAVY


@pytest.fixture(scope="module")
def bundle(folder):
    pytest.importorskip("onnxruntime")
    main(["export", str(folder / "model.pt"), "--output", str(folder / "bundle")])
    return folder / "bundle"


def test_an_exported_model_gives_the_same_predictions_without_torch(folder, bundle, tmp_path):
    def probabilities(name):
        predictions = json.loads((tmp_path / name).read_text())["predictions"]
        return {
            (each["image"], one["class"]): one["probability"]
            for each in predictions
            for one in each["classes"]
        }

    inputs = [str(folder / "photos"), "--top=4"]
    imported = imported_by(
        folder, "predict", "bundle", *inputs, f"--output={tmp_path}/a.json", cache=tmp_path
    )
    assert "onnxruntime" in imported and not imported & {"torch", "sklearn", "pandas", *HEAVY}
    main(["predict", str(folder / "model.pt"), *inputs, f"--output={tmp_path}/b.json"])
    assert max(probabilities("a.json").values()) > 0.4  # or any model of four classes would pass
    assert probabilities("a.json") == pytest.approx(probabilities("b.json"), abs=0.05)


@pytest.mark.parametrize("flag", ["--among=new", "--keep=0.5"])
def test_what_is_fixed_in_an_exported_model_cannot_be_asked_for(flag, folder, bundle):
    with pytest.raises(SystemExit, match="that it was exported with"):
        main(["predict", str(bundle), str(folder / "photos"), flag])


@pytest.mark.parametrize(("name", "message"), [("model.onnx", "not as"), ("classes.json", "another model's")])
def test_a_damaged_bundle_is_named(name, message, folder, bundle, tmp_path):
    (shutil.copytree(bundle, tmp_path / "bundle") / name).write_text("[]")
    with pytest.raises(SystemExit, match=message):
        main(["predict", str(tmp_path / "bundle"), str(folder / "photos")])


def test_help_loads_no_torch(folder, tmp_path):
    imported = imported_by(folder, "predict", "--help", cache=tmp_path)
    assert "argparse" in imported and "torch" not in imported
