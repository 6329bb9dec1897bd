"""Several kinds of image features side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from torch.nn.functional import normalize

from zsl.errors import SettingError
from zsl.features.images.base import ImageFeatures, ImageSource, Precomputed
from zsl.features.images.extraction import Extractor, Plan, plan_of
from zsl.features.images.traceable import Traceable, side_by_side
from zsl.storage import stored


@stored("concatenated_features", "parts")
@dataclass(frozen=True)
class Concatenated(Extractor):
    """The features of each of `parts`, scaled to unit length so that none drowns the others.

    Args:
        parts: the extractors, in the order of their columns.

    Example:
        >>> from zsl.features import Pixels
        >>> Concatenated([Pixels(2), Pixels(3, colour=True)]).widths
        [4, 27]
    """

    parts: Sequence[ImageFeatures]

    def __post_init__(self) -> None:
        listed = isinstance(self.parts, Sequence) and len(self.parts) > 0
        if not listed or not all(hasattr(part, "extract") for part in self.parts):
            raise SettingError(f"`parts` must be a list of image feature extractors, not {self.parts!r}.")
        if any(isinstance(part, Precomputed) for part in self.parts):
            raise SettingError(
                "Precomputed features cannot be a part: name the backbone that made them instead."
            )

    @property
    def widths(self) -> list[int]:
        return [width for part in self.parts for width in block_widths(part) or ()]

    def plan(self) -> Plan:
        plans = [plan_of(part) for part in self.parts]

        def combine(rows: list[np.ndarray], images: Sequence[ImageSource]) -> np.ndarray:
            remaining = iter(rows)
            blocks = [plan.combine([next(remaining) for _ in plan.stages], images) for plan in plans]
            return np.hstack([_unit_rows(block) for block in blocks], dtype=np.float32)

        return Plan([stage for plan in plans for stage in plan.stages], combine)

    def traceable(self) -> Traceable:
        return side_by_side(self.parts, normalize)


def _unit_rows(features: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return features / np.where(lengths > 0, lengths, 1)


def block_widths(extractor: ImageFeatures | None) -> list[int] | None:
    """The columns that each kind of feature takes in the extractor's rows; None for stored features."""
    if extractor is None or isinstance(extractor, Precomputed):
        return None
    return getattr(extractor, "widths", None) or [extractor.extract([Image.new("RGB", (64, 64))]).shape[1]]
