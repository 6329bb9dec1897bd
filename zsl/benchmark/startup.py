"""The default model's first prediction from a cold start, beside the import of torch."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import zsl
from zsl.benchmark.measure import Measurement, measure_command, measure_python
from zsl.benchmark.pictures import WEB, write_photographs, write_tiny_dinov2
from zsl.features import DINOv2

TEXTS = {"jay": "blue crested bird", "crow": "large black bird", "wren": "small brown bird"}


def run(quick: bool) -> list[Measurement]:
    with TemporaryDirectory() as scratch, patch.dict(os.environ, ZSL_CACHE_DIR=scratch):
        folder = Path(scratch)
        photographs = write_photographs(folder / "photographs", 9, WEB)
        model: Any = zsl.VisionLanguageClassifier()
        if quick:
            model = zsl.ZeroShotClassifier(image_features=DINOv2(write_tiny_dinov2(folder / "tiny")))
        model.fit(model.extract(photographs[3:]), 2 * list(TEXTS), TEXTS).save(folder / "model.pt")
        # In turns, so that a busy minute slows both alike, and each time on a photograph that is not cached.
        turns = [
            (
                measure_python('python -c "import torch"', ["-c", "import torch"]),
                measure_command("zsl predict, one photograph", ["predict", f"{folder}/model.pt", str(new)]),
            )
            for new in photographs[: 1 if quick else 3]
        ]
    torch, ours = (min(runs, key=lambda each: each.seconds) for runs in zip(*turns, strict=True))
    return [torch, replace(ours, note=f"{ours.seconds / torch.seconds:.2f} times that import")]
