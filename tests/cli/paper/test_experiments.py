import json

import pytest
from hydra.utils import instantiate

from zsl.cli.main import main
from zsl.cli.train import resolved_config
from zsl.features import DINOv2

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("toy_birds")]

PIXELS = ["image_features=pixels", "image_features.size=4", "image_features.colour=true"]
OURS = {"dt", "svm_dt", "svm_dt_anchored"}
ESZSL = {"eszsl", "eszsl_normalised"}


@pytest.mark.parametrize(
    ("overrides", "baselines"),
    [
        (["+experiment=birds_tfidf", *PIXELS], {"linear_dt", "linear_2013", "conse", *ESZSL}),
        (["+experiment=birds_attributes", *PIXELS, "solver=bregman"], {"dap", *ESZSL}),
        (["+experiment=birds_tfidf", *PIXELS, "text_features=tfidf_clsi", "baselines=none"], set()),
        (["+experiment=birds_mkl", "image_features.words=16", "image_features.size=40"], {"linear_2013"}),
    ],
    ids=["texts", "attributes and Bregman", "CLSI and no baselines", "MKL"],
)
def test_every_method_is_reported_and_learns(overrides, baselines, tmp_path):
    main(["train", *overrides, "fold=1", "generalised=false", f"output_dir={tmp_path}"])
    methods = json.loads((tmp_path / "metrics.json").read_text())["methods"]
    assert set(methods) == OURS | baselines
    assert min(figures["mau"] for figures in methods.values()) > 0.6  # chance is a third


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (["+experiment=birds_tfidf", "baselines=dap"], "DAP .* these descriptions are texts"),
        (["+experiment=birds_attributes", "text_kernel=ds"], "DS kernel .* these descriptions are vectors"),
        (["+experiment=birds_tfidf", "text_features=tfidf_clsi", "text_features.keep=2"], "up to 1"),
    ],
)
def test_what_cannot_work_is_refused_before_features_are_extracted(overrides, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(DINOv2, "extract", lambda *_: pytest.fail("the long step was started"))
    with pytest.raises(SystemExit, match=reason):
        main(["train", *overrides, f"output_dir={tmp_path}"])


def test_mkl_gets_a_block_for_each_extractor_of_a_list():
    parts = (
        "[{_target_:zsl.features.Pixels,size:2},{_target_:zsl.features.KernelDescriptors,kinds:[lbp,colour]}]"
    )
    config = resolved_config(
        ["image_features=dinov2_resnet50", f"image_features.parts={parts}", "image_kernel=mkl"]
    )
    assert instantiate(config["image_kernel"], _convert_="all").widths == [4, 30_000, 30_000]
