"""The first prediction from a cold start, beside the import of torch."""

import json
import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

from zsl.benchmark.measure import Measurement, measure_command, measure_python, require_agreement
from zsl.benchmark.pictures import write_photographs, write_tiny_dinov2
from zsl.classification import ZeroShotClassifier
from zsl.features import DINOv2

TEXTS = {"jay": "blue crested bird", "crow": "large black bird", "wren": "small brown bird"}


def run(quick: bool) -> list[Measurement]:
    with TemporaryDirectory() as scratch, patch.dict(os.environ, ZSL_CACHE_DIR=scratch):
        folder = Path(scratch)
        photographs = write_photographs(folder / "photographs", 12)
        backbone = DINOv2(write_tiny_dinov2(folder / "tiny")) if quick else DINOv2()
        model = ZeroShotClassifier(image_features=backbone)
        model.fit(backbone.extract(photographs), 4 * list(TEXTS), TEXTS).save(folder / "model.pt")
        models = {"zsl predict, one photograph, DINOv2-small": folder / "model.pt"}
        if find_spec("onnxruntime") and find_spec("onnxscript"):
            measure_command(
                "export", ["export", str(folder / "model.pt"), "--output", str(folder / "bundle")]
            )
            models["– with the exported model"] = folder / "bundle"

        def predict(name: str) -> Measurement:
            os.environ["ZSL_CACHE_DIR"] = mkdtemp(dir=folder)
            output = f"--output={models[name]}.json"
            return measure_command(
                name, ["predict", str(models[name]), str(photographs[0]), "--top=3", output]
            )

        # In turns, so that a busy minute slows them all alike.
        turns = [
            [measure_python('python -c "import torch"', ["-c", "import torch"]), *map(predict, models)]
            for _ in range(1 if quick else 3)
        ]
        answers = [_probabilities(Path(f"{path}.json")) for path in models.values()]
    difference = max(abs(answers[0][name] - answers[-1][name]) for name in TEXTS)
    require_agreement("the saved and the exported model's probabilities", difference, 0.05)
    torch, *ours = (min(runs, key=lambda each: each.seconds) for runs in zip(*turns, strict=True))
    return [
        torch,
        *(replace(row, note=f"{row.seconds / torch.seconds:.2f} times that import") for row in ours),
    ]


def _probabilities(path: Path) -> dict[str, float]:
    (prediction,) = json.loads(path.read_bytes())["predictions"]
    return {each["class"]: each["probability"] for each in prediction["classes"]}
