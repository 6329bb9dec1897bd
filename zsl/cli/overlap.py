"""Which of the images that a model is scored on it has met before."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from zsl.classification.model import ZeroShotEstimator
from zsl.errors import ZslWarning
from zsl.kernels.base import squared_distances

SAME_WITHIN = 0.005  # of a row's length: above rounding, and far below two photographs of one thing


class Overlap:
    """An image is known by its features, since a model has no paths of examples, and files get copied."""

    def __init__(self, model: ZeroShotEstimator) -> None:
        examples = model.example_positions()
        self.paths = set((model.image_names_ or {}).values())
        self.trained = model.kept_.positions if hasattr(model, "kept_") else None
        self.examples = torch.cat(examples) if examples else None
        self.trained_count = self.example_count = 0

    def add(self, names: Sequence[str], positions: Tensor) -> None:
        by_path = torch.tensor([str(Path(name).absolute()) in self.paths for name in names])
        self.trained_count += int((by_path | _are_among(positions, self.trained)).sum())
        self.example_count += int(_are_among(positions, self.examples).sum())

    def warn(self) -> None:
        for count, what in (
            (self.trained_count, f"trained on {self.trained_count:,} of these images"),
            (self.example_count, f"given {self.example_count:,} of these images as examples"),
        ):
            if count:
                warnings.warn(f"The model was {what}, so its figures are too high.", ZslWarning, stacklevel=2)


def _are_among(positions: Tensor, held: Tensor | None) -> Tensor:
    if held is None or len(held) == 0:
        return torch.zeros(len(positions), dtype=torch.bool)
    return (squared_distances(positions, held).amin(1) <= SAME_WITHIN**2 * positions.square().sum(1)).cpu()
