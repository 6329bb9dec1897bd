import numpy as np
import pytest
import torch
from torch import nn

import zsl
from zsl import storage
from zsl.features import SigLIP
from zsl.features.images.eight_bits import EightBitLinear, has_eight_bits

pytestmark = pytest.mark.skipif(not has_eight_bits(torch.device("cpu")), reason="needs a CPU with VNNI")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [lambda x: x, nn.GELU(), lambda x: x + 5, lambda x: -x.abs()])
@torch.no_grad()
def test_each_token_comes_out_as_in_float32_whatever_its_size_or_its_neighbours(shape, seed):
    torch.manual_seed(seed)
    layer = nn.Linear(64, 48)
    tokens = shape(torch.randn(3, 7, 64)) * torch.logspace(-2, 3, 7)[:, None]
    found, expected = EightBitLinear(layer)(tokens), layer(tokens)
    assert ((found - expected).norm(dim=2) < 0.03 * (expected - layer.bias).norm(dim=2)).all()
    torch.testing.assert_close(EightBitLinear(layer)(tokens[1:2]), found[1:2], rtol=1e-4, atol=1e-3)


@torch.no_grad()
def test_zeros_add_nothing_even_under_huge_weights():
    torch.manual_seed(0)
    layer, tokens = nn.Linear(64, 48), torch.zeros(1, 2, 64)
    layer.weight[0] = torch.arange(64) > 1
    tokens[0, 1, :2] = torch.tensor([7.3, -0.2])
    found = EightBitLinear(layer)(tokens)[0]
    torch.testing.assert_close(found[0], layer.bias)
    assert found[1, 0].item() == pytest.approx(layer.bias[0].item(), abs=1e-3)


def test_siglip_keeps_its_features_in_eight_bits_and_a_saved_model_can_refuse_them(
    data_dir, tmp_path, monkeypatch
):
    monkeypatch.setattr("zsl.features.images.backbone.has_bfloat16", lambda device: False)
    photos = sorted((data_dir / "birds" / "images").glob("*/*.jpg"))[::800]
    storage.save(SigLIP(approximate=False), tmp_path / "model.pt")
    plain = zsl.load(tmp_path / "model.pt", device="cpu").extract(photos)
    fast = SigLIP(device="cpu").extract(photos)
    cosines = np.sum(plain * fast, 1) / np.linalg.norm(plain, axis=1) / np.linalg.norm(fast, axis=1)
    assert cosines.min() > 0.995
    assert cosines.max() < 0.99999  # so eight bits were used, and by one side only
