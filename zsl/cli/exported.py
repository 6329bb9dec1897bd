"""An exported model for `zsl predict`. It runs on ONNX Runtime, and nothing here imports torch."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.formats.images import open_image
from zsl.errors import ZslError

NEWEST_FORMAT = 1


class Exported:
    """It stands in for a model's extractor and its classifier.

    The graph does the work of both, so an image's "features" are its probabilities, and then `known`.
    """

    def __init__(self, graph: Path) -> None:
        if not find_spec("onnxruntime"):
            raise ZslError("An exported model needs onnxruntime. Install it: pip install onnxruntime")
        import onnxruntime

        try:
            self.session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
            names = json.loads(graph.with_name("classes.json").read_bytes())
            about = self.session.get_modelmeta().custom_metadata_map
            version, self.can_tell_unknown = int(about["format_version"]), about["known"] != "always true"
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise ZslError(
                f"{graph} and classes.json are not as `zsl export` wrote them ({error})."
            ) from error
        if version > NEWEST_FORMAT:
            raise ZslError(
                f"{graph} has format version {version}, which is newer than this zsl. Upgrade zsl."
            )
        if self.session.get_inputs()[0].name != "image":
            raise ZslError(f"{graph} takes features. Give zsl predict the model.pt that it was made from.")
        if not isinstance(names, list) or [len(names)] != self.session.get_outputs()[0].shape:
            raise ZslError(f"The classes.json beside {graph} is another model's. Export again.")
        self.classes_ = np.array(names, dtype=object)

    def extract(self, images: Sequence[Any]) -> np.ndarray:
        outputs = ["probabilities", "known"]
        pixels = (np.asarray(open_image(image)) for image in images)
        return np.stack([np.append(*self.session.run(outputs, {"image": each})) for each in pixels])

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, :-1]

    def is_known(self, rows: np.ndarray, keep: float) -> np.ndarray:
        return rows[:, -1] > 0
