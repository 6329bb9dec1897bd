import re

import pytest

from zsl.benchmark import agreement, photographs
from zsl.errors import ZslError
from zsl.features.images.preprocessing import Preprocessing

pytestmark = pytest.mark.slow


def test_the_stage_compares_like_with_like_and_counts_the_caches_files():
    plain, ours, _, cached, _, _, peer, _, _ = photographs.run(quick=True)
    assert f"{ours.seconds / plain.seconds:.2f} times" in ours.note
    assert cached.note.endswith("108 photographs: 1")
    assert float(re.search(r"cosine is ([\d.]+)", peer.note)[1]) > 0.998


def test_a_backbone_is_compared_with_its_library():
    (row,) = agreement.run(quick=True)
    assert [float(cosine) > 0.998 for cosine in re.findall(r"\d\.\d+", row.note)] == [True, True]


@pytest.mark.parametrize("stage", [photographs, agreement])
def test_other_features_than_the_peers_void_the_stage(stage, monkeypatch):
    cropped = Preprocessing.cropped_tensor
    monkeypatch.setattr(Preprocessing, "cropped_tensor", lambda *both: 255 - cropped(*both))
    with pytest.raises(ZslError, match="void"):
        stage.run(quick=True)
