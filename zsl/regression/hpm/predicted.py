"""The model that a hyper-process model predicts for one task."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import as_numpy, as_tensor
from zsl.errors import ZslError
from zsl.regression.hpm.conditions import ExtrapolationWarning
from zsl.regression.hpm.heads.own import fit_copy, predict_with
from zsl.regression.hpm.landmarks import Axes, Grid, Scatter

# Predicted bounds are a little off, so inputs may pass them by this share of the range unremarked.
BOUNDS_MARGIN = 0.05


class PredictedModel:
    """A regressor for one task. `bounds_` is (inputs, 2); `landmarks_` and `shape_` are its own points."""

    def __init__(
        self,
        landmarks: Grid | Scatter,
        axes: Axes,
        bounds: Tensor,
        shape: Tensor,
        margins: Callable[[float], Tensor],
        final_model: Any,
        seed: int,
    ) -> None:
        self._landmarks, self._axes, self._bounds, self._margins = landmarks, axes, bounds, margins
        inputs = axes.given(torch.lerp(bounds[:, 0], bounds[:, 1], landmarks.points))
        self.bounds_ = as_numpy(axes.given(bounds.T).T)
        self.landmarks_, self.shape_ = as_numpy(inputs), as_numpy(shape).copy()
        self.final_model_ = None if final_model is None else fit_copy(final_model, inputs, shape, seed)
        self._coefficients = landmarks.coefficients(shape)

    def predict(self, x: Any) -> np.ndarray:
        """At x (n, inputs): (n,) for one output, or (n, outputs)."""
        return as_numpy(self._predict(self._checked(x)).squeeze(1))

    __call__ = predict

    def predict_band(self, x: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of a band that is meant to hold the share `level` of the true values."""
        if not 0 < level < 1:
            raise ZslError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
        x = self._checked(x)
        margins = self._landmarks.coefficients(self._margins(level))
        below, above = self._landmarks.read(margins, self._in_cube(x).clamp(0, 1)).abs().chunk(2, 1)
        middle = self._predict(x)
        return as_numpy((middle - below).squeeze(1)), as_numpy((middle + above).squeeze(1))

    def is_outside(self, x: Any) -> np.ndarray:
        """(n,): whether each row of x lies outside the model's bounds."""
        return as_numpy(self._outside(self._checked(x)).any(1))

    def _predict(self, x: Tensor) -> Tensor:
        if self.final_model_ is not None:
            return predict_with(self.final_model_, x)
        return self._landmarks.read(self._coefficients, self._in_cube(x))

    def _in_cube(self, x: Tensor) -> Tensor:
        return (self._axes.even(x) - self._bounds[:, 0]) / self._bounds.diff()[:, 0]

    def _outside(self, x: Tensor) -> Tensor:
        return (self._in_cube(x) - 0.5).abs() > 0.5 + BOUNDS_MARGIN

    def _checked(self, values: Any) -> Tensor:
        x, width = as_tensor(values, "x", torch.float64).to(self._bounds), len(self._bounds)
        if x.ndim < 2 and width == 1:
            x = x.reshape(-1, 1)
        if x.ndim != 2 or x.shape[1] != width:
            raise ZslError(f"x has shape {tuple(x.shape)}, and the model takes (n, {width}).")
        if not self._axes.even(x).isfinite().all():
            raise ZslError("x has a value of 0 or less for one of the log_inputs.")
        for column in self._outside(x).any(0).nonzero()[:, 0].tolist():
            low, high = self.bounds_[column]
            message = (
                f"Input {column} (from 0) goes outside the model's bounds ({low:g}, {high:g}), "
                "where no band holds."
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=3)
        return x
