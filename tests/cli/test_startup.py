"""What a first prediction imports. How long it takes is the benchmark's business."""

import subprocess
import sys

import pytest

import zsl
from zsl.benchmark.pictures import write_photographs, write_tiny_dinov2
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


def test_help_loads_no_torch(folder, tmp_path):
    imported = imported_by(folder, "predict", "--help", cache=tmp_path)
    assert "argparse" in imported and "torch" not in imported
