"""An exported model for `zsl predict`. It runs on ONNX Runtime, and nothing here imports torch."""

import json
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from zsl.data.formats.images import open_image
from zsl.errors import MissingDependencyError, ModelFileError, UnsupportedError, ZslError

NEWEST_FORMAT = 1
IMAGES_A_BLOCK = 32


class Exported:
    """It stands in for a model's extractor and its classifier.

    The graph does the work of both, so an image's "features" are its probabilities, and then `known`.
    """

    def __init__(self, graph: Path) -> None:
        if not find_spec("onnxruntime"):
            raise MissingDependencyError("An exported model", "export")
        import onnxruntime

        try:
            self.session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
            names = json.loads(graph.with_name("classes.json").read_bytes())
            about = self.session.get_modelmeta().custom_metadata_map
            version, self.can_tell_unknown = int(about["format_version"]), about["known"] != "always true"
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise ModelFileError(
                f"{graph} and classes.json are not as `zsl export` wrote them ({error})."
            ) from error
        if version > NEWEST_FORMAT:
            raise ModelFileError(
                f"{graph} has format version {version}, which is newer than this zsl. Upgrade zsl."
            )
        self.input = self.session.get_inputs()[0].name
        if self.input == "features":
            raise UnsupportedError(
                f"{graph} takes features. Give zsl predict the model.pt that it was made from."
            )
        if not isinstance(names, list) or [len(names)] != self.session.get_outputs()[0].shape[-1:]:
            raise ModelFileError(f"The classes.json beside {graph} is another model's. Export again.")
        self.classes_ = np.array(names, dtype=object)

    def extract_blocks(self, images: Sequence[Any]) -> Iterator[SimpleNamespace]:
        """Blocks as `zsl.features.extract_blocks` yields them."""
        for start in range(0, len(images), IMAGES_A_BLOCK):
            rows, faults = {}, {}
            for place, image in enumerate(images[start : start + IMAGES_A_BLOCK], start):
                try:
                    rows[place] = self._row(np.asarray(open_image(image)))
                except ZslError as error:
                    faults[place] = error
            yield SimpleNamespace(places=list(rows), features=np.array(list(rows.values())), faults=faults)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, :-1]

    def is_known(self, rows: np.ndarray, keep: float) -> np.ndarray:
        return rows[:, -1] > 0

    def _row(self, pixels: np.ndarray) -> np.ndarray:
        feed = {self.input: pixels[None] if self.input == "images" else pixels}
        return np.append(*self.session.run(["probabilities", "known"], feed))
