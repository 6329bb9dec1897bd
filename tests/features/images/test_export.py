"""Each kind of extractor, within an exported graph."""

import numpy as np
import pytest
import torch
from PIL import Image

from zsl.features import AlexNetFC6, Backbone, Concatenated, DINOv2, Logits, Pixels, SigLIP

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 16}


class FeaturesAsAnswers:
    can_tell_unknown = False
    classes_ = np.array([])

    def answer(self, x, keep):
        return x, x[:, 0] > 0


def test_the_graph_computes_each_extractors_features(photos, timm_folder, tmp_path, monkeypatch):
    import transformers
    from torchvision.models import alexnet

    from zsl.classification.export.bundle import write_bundle

    monkeypatch.setattr("zsl.features.images.backbone.has_bfloat16", lambda device: False)
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)).save_pretrained(tmp_path / "dino")
    towers = transformers.SiglipConfig(
        vision_config=SMALL | {"image_size": 48}, text_config={"hidden_size": 24, "num_hidden_layers": 1}
    )
    transformers.SiglipModel(towers).save_pretrained(tmp_path / "siglip")
    torch.save(alexnet().state_dict(), tmp_path / "alexnet.pt")
    stages = {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}
    transformers.ConvNextModel(transformers.ConvNextConfig(**stages)).save_pretrained(tmp_path / "convnext")
    transformers.ConvNextImageProcessor(size={"shortest_edge": 32}).save_pretrained(tmp_path / "convnext")
    parts = [
        Backbone(str(tmp_path / "convnext")),
        DINOv2(str(tmp_path / "dino")),
        SigLIP(str(tmp_path / "siglip")),
        Concatenated([Logits(str(timm_folder[0])), Pixels(4), Pixels(3, colour=True)]),
        AlexNetFC6(str(tmp_path / "alexnet.pt")),
    ]
    write_bundle(
        tmp_path / "bundle", FeaturesAsAnswers(), extractor := Concatenated(parts), 0, 0.95, batch=True
    )
    session = onnxruntime.InferenceSession(tmp_path / "bundle/model.onnx")
    for photo, expected in zip(photos, extractor.extract(photos), strict=True):
        pixels = np.asarray(Image.open(photo))
        found = session.run(None, {"images": np.stack([255 - pixels, pixels])})[0]
        np.testing.assert_allclose(found[1], expected, atol=3e-3)


def test_the_small_form_keeps_the_features_and_large_weights_go_beside_the_graph(
    photos, tmp_path, monkeypatch
):
    import transformers

    from zsl.classification.export.bundle import write_bundle

    monkeypatch.setattr("zsl.features.images.backbone.has_bfloat16", lambda device: False)
    torch.manual_seed(0)
    config = transformers.Dinov2Config(**SMALL | {"hidden_size": 128, "num_hidden_layers": 1})
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "dino")
    extractor, bundle = DINOv2(str(tmp_path / "dino")), tmp_path / "bundle"

    def exported(small):
        write_bundle(bundle, FeaturesAsAnswers(), extractor, 0, 0.95, small=small)
        session = onnxruntime.InferenceSession(bundle / "model.onnx")
        features = session.run(None, {"image": np.asarray(Image.open(photos[0]))})[0]
        return features, {file.name: file.stat().st_size for file in bundle.glob("model.*")}

    monkeypatch.setattr("zsl.classification.export.bundle.MOST_BYTES_IN_GRAPH", 10**6)
    (whole, sizes), (small, small_sizes) = exported(False), exported(True)
    assert list(small_sizes) == ["model.onnx"]
    assert small_sizes["model.onnx"] < 0.35 * sizes["model.onnx.data"]
    np.testing.assert_allclose(whole, extractor.extract(photos[:1])[0], atol=0.02)
    assert np.linalg.norm(small - whole) < 0.02 * np.linalg.norm(whole)
