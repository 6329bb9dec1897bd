"""The source models' outputs at the landmarks, and what is lost between those points."""

import warnings
from typing import Any

import torch
from torch import Tensor

from zsl.errors import ZslWarning
from zsl.regression.hpm.landmarks import Axes, Grid, Scatter, sobol_points
from zsl.regression.hpm.sources import sample_sources

# Points between the landmarks, where errors are measured.
PROBES = 250


class Samples:
    """`shapes` (tasks, landmarks, outputs) holds each source at the landmarks, and `probed` at the probes."""

    def __init__(
        self, sources: dict[str, Any], bounds: Tensor, axes: Axes, landmarks: Grid | Scatter, seed: int
    ) -> None:
        self.landmarks, self.ends = landmarks, axes.even(bounds.mT).mT
        self.low, self.width = self.ends[:, None, :, 0], self.ends.diff()[:, None, :, 0]
        self.probes = sobol_points(PROBES, bounds.shape[1], seed + 1, bounds.device)
        places = torch.lerp(self.low, self.ends[:, None, :, 1], torch.cat([landmarks.points, self.probes]))
        points = axes.given(places).clamp(bounds[:, None, :, 0], bounds[:, None, :, 1])  # against rounding
        self.shapes, self.probed = sample_sources(sources, points).split([len(landmarks.points), PROBES], 1)
        landmarks.adapt(self.shapes)
        # A landmark's inputs are low + width · its place in the cube, so those two stand for them in a shape.
        self.box = torch.cat([self.low, self.width], 2)
        self.outputs, self.bounds_move = self.shapes.shape[2], bool((self.box != self.box[0]).any())

    def channels(self) -> Tensor:
        """What there is to learn: the outputs, and then the bounds if the tasks differ in those."""
        box = self.box.expand(-1, self.shapes.shape[1], -1)
        return torch.cat([self.shapes, box], 2) if self.bounds_move else self.shapes

    def errors(self, held_out: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The RMSE of `held_out` channels, and its parts due to the landmarks' gaps and to wrong bounds."""
        low, width = (held_out[:, :1, self.outputs :] if self.bounds_move else self.box).chunk(2, 2)
        places = self.low + self.width * torch.cat([self.landmarks.points, self.probes])
        moved = (places - low) / width.maximum(self.width / 100)
        error = _rms(self._read(held_out[..., : self.outputs], moved[:, -PROBES:]) - self.probed, (0, 1))
        gaps = _rms(self._read(self.shapes, self.probes.expand(len(moved), -1, -1)) - self.probed, (0, 1))
        noticeable = 0.03 * self.probed.std((0, 1)) + 1e-9 * self.probed.abs().amax((0, 1))
        if ((gaps > 0.7 * error) & (gaps > noticeable)).any():
            message = (
                f"Most of the error lies between the {len(self.landmarks.points)} landmarks: "
                "raise n_landmarks, narrow the bounds, or set log_inputs."
            )
            warnings.warn(message, ZslWarning, stacklevel=3)
        misplaced = self._read(self.shapes, moved[:, :-PROBES]) if self.bounds_move else self.shapes
        return error, gaps, _rms(misplaced - self.shapes, (0,))

    def _read(self, shapes: Tensor, points: Tensor) -> Tensor:
        """Every task's shape at that task's own points."""
        solved = self.landmarks.coefficients(shapes.transpose(0, 1).flatten(1)).chunk(len(shapes), 1)
        return torch.stack([self.landmarks.read(each, at) for each, at in zip(solved, points, strict=True)])


def _rms(values: Tensor, over: tuple[int, ...]) -> Tensor:
    return values.square().mean(over).sqrt()
