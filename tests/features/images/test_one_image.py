import numpy as np
import pytest
from PIL import Image

from zsl import ZeroShotClassifier
from zsl.benchmark.pictures import write_tiny_dinov2
from zsl.features import Concatenated, DINOv2, Pixels


class Widths:
    def extract(self, images):
        return np.array([[(each if hasattr(each, "width") else Image.open(each)).width] for each in images])


@pytest.mark.parametrize("form", [str, lambda path: path, Image.open])
def test_one_image_needs_no_list(photos, tmp_path, form):
    backbone, own = DINOv2(write_tiny_dinov2(tmp_path / "tiny")), ZeroShotClassifier(image_features=Widths())
    for extractor in Pixels(2), backbone, Concatenated([Widths()]), own:
        np.testing.assert_array_equal(
            extractor.extract(form(photos[0])), extractor.extract([form(photos[0])])
        )
