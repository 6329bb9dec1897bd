"""Each kind of extractor, within an exported graph."""

import numpy as np
import pytest
import torch
from PIL import Image

from zsl.features import AlexNetFC6, Concatenated, DINOv2, Logits, Pixels, SigLIP

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 16}


class FeaturesAsScores:
    can_tell_unknown = False
    classes_ = np.array([])

    def scores(self, x):
        return x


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
    parts = [
        DINOv2(str(tmp_path / "dino")),
        SigLIP(str(tmp_path / "siglip")),
        Concatenated([Logits(str(timm_folder[0])), Pixels(4), Pixels(3, colour=True)]),
        AlexNetFC6(str(tmp_path / "alexnet.pt")),
    ]
    write_bundle(tmp_path / "bundle", FeaturesAsScores(), extractor := Concatenated(parts), 0, 0.95)
    session = onnxruntime.InferenceSession(tmp_path / "bundle/model.onnx")
    for photo, expected in zip(photos, extractor.extract(photos), strict=True):
        logits = np.log(session.run(None, {"image": np.asarray(Image.open(photo))})[0])
        np.testing.assert_allclose(logits - logits.mean(), expected - expected.mean(), atol=3e-3)
