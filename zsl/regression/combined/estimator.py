"""A regressor for a table of runs, which predicts settings that were never run."""

import os
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from zsl.arrays import as_numpy, resolve_device
from zsl.errors import ZslError, ZslWarning, listed
from zsl.regression.combined.columns import Columns
from zsl.regression.combined.measurements import as_frame, named_outputs, read_outputs, read_targets
from zsl.regression.combined.output import OutputModel
from zsl.regression.combined.rows import Rows, distinct, task_folds
from zsl.regression.combined.scores import COMBINED, HeldOutRows
from zsl.regression.combined.solving import closest_points
from zsl.regression.combined.suggesting import most_telling
from zsl.storage import save, stored

# `solve` reaches a target to within this share of the output's measured range.
TOLERANCE = 0.002


@stored(
    "zero_shot_regressor",
    *("conditions", "random_state", "columns_", "output_names_", "is_one_output_", "models_"),
    "held_out_rmse_",
)
class ZeroShotRegressor(RegressorMixin, BaseEstimator):
    """Combines HPM, two Gaussian processes with a curve a task, and boosting, weighted on held-out tasks.

    Rows with equal conditions are one task. Text, boolean and categorical columns are categories.

    Args:
        conditions: the names of the columns that describe a task. All other columns are inputs.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        random_state: the seed of the folds, the trees and every sample.

    Attributes:
        output_names_: the outputs' names in `y`, or their numbers if it has none.
        weights_: for each output, each part's weight.
        held_out_rmse_: for each output, the error of each part, and `combined`, on tasks that it never saw.

    Example:
        >>> frame = pd.DataFrame([{"thickness": t, "force": f} for t in (1, 2, 4, 5) for f in range(6)])
        >>> model = ZeroShotRegressor(["thickness"]).fit(frame, 2 * frame.force - frame.thickness)
        >>> model.predict(pd.DataFrame({"thickness": [3], "force": [2.5]})).round(1)
        array([2.])
        >>> model.solve(4, {"thickness": 3}).round(1)
           thickness  force
        0          3    3.5

    References:
        Reis and Gonçalves, "Hyper-Process Model", 2018. https://arxiv.org/abs/1810.10330
    """

    def __init__(self, conditions: Sequence[str] | str, device: str = "auto", random_state: int = 0) -> None:
        self.conditions = conditions
        self.device = device
        self.random_state = random_state

    def fit(self, frame: pd.DataFrame, y: Any) -> "ZeroShotRegressor":
        """Learn from one row a measurement. `y` is (n,) or (n, outputs), with NaN where none was taken."""
        frame, device = as_frame(frame), resolve_device(self.device)
        values, names = read_outputs(y, len(frame)), named_outputs(y, frame)
        conditions = [self.conditions] if isinstance(self.conditions, str) else list(self.conditions)
        if not conditions or len(set(conditions)) < len(conditions):
            raise ZslError(f"conditions must name one column or more, each once, not {self.conditions!r}.")
        measured = np.flatnonzero(~np.isnan(values).all(1))
        columns = Columns(frame.iloc[measured], conditions)
        rows, places = columns.rows(frame.iloc[measured], device), torch.from_numpy(measured).to(device)
        outputs = torch.from_numpy(values[measured]).to(device).T
        fits = [self._fit_output(name, rows, each, places) for name, each in zip(names, outputs, strict=True)]
        self.columns_, self.output_names_, self.is_one_output_ = columns, names, np.ndim(y) == 1
        self.models_, self.held_out_ = [model for model, _ in fits], [held_out for _, held_out in fits]
        self.held_out_rmse_ = {
            name: {part: held_out.rmse(predicted) for part, predicted in held_out.predicted.items()}
            for name, held_out in zip(names, self.held_out_, strict=True)
        }
        return self

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """(n,) or (n, outputs), like `y`. Columns are found by name, and others are ignored."""
        rows = self._rows(frame)
        return self._like_y([model.predict(rows) for model in self.models_])

    def predict_parts(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each part's own prediction, without the updates. It is NaN for an output that lacks the part."""
        rows = self._rows(frame)
        outputs = [model.stack.predict_parts(rows) for model in self.models_]
        absent = torch.full_like(rows.inputs[:, 0], torch.nan)
        parts = dict.fromkeys(part for output in outputs for part in output)
        return {part: self._like_y([output.get(part, absent) for output in outputs]) for part in parts}

    def predict_band(self, frame: pd.DataFrame, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of a band that is meant to hold the share `level` of the measurements."""
        rows = self._rows(frame)
        low, high = zip(*(model.band(rows, level) for model in self.models_), strict=True)
        return self._like_y(low), self._like_y(high)

    def updated(self, frame: pd.DataFrame, y: Any) -> "ZeroShotRegressor":
        """A copy that has learned from these rows too, with no refit. They count near their settings."""
        rows, other = self._rows(frame, warn=False), copy(self)
        values = torch.from_numpy(read_outputs(y, len(rows), self.output_names_)).to(rows.inputs)
        other.models_ = [
            model.updated(rows[~each.isnan()], each[~each.isnan()])
            for model, each in zip(self.models_, values.T, strict=True)
        ]
        return other

    def suggest(self, candidates: pd.DataFrame, n: int = 3) -> pd.DataFrame:
        """The `n` rows of `candidates` whose measurement would most lower the error on all of them."""
        rows = self._rows(candidates)
        if not (isinstance(n, Integral) and 1 <= n <= len(rows)):
            raise ZslError(f"n must be a whole number from 1 to {len(rows)}, the candidates, not {n!r}.")
        return candidates.iloc[most_telling(self.models_, rows, n, self.random_state)]

    def solve(self, target: Any, fixed: Mapping[str, Any]) -> pd.DataFrame:
        """Up to ten settings that are predicted to reach `target`, with the free inputs in their range.

        `target` is a number; for several outputs, one each, or a dict of some by name. `fixed` holds the
        conditions and any inputs. If nothing reaches the target, the frame is empty, and a warning says so.
        """
        check_is_fitted(self)
        targets, fixed = read_targets(target, self.output_names_), dict(fixed)
        known = [column.name for column in self.columns_.all]
        if unknown := [name for name in fixed if name not in known]:
            raise ZslError(f"The model has no column {listed(unknown)}. It has {listed(known, 20)}.")
        if absent := [
            each.name for each in self.columns_.conditions if each.varies and each.name not in fixed
        ]:
            raise ZslError(f"Give every condition a fixed value: {listed(absent)} has none.")
        free = [column for column in self.columns_.inputs if column.varies and column.name not in fixed]

        def settings(points: np.ndarray) -> pd.DataFrame:
            values = {column.name: column.values_at(np.zeros(len(points))) for column in self.columns_.all}
            values |= {column.name: column.values_at(at) for column, at in zip(free, points.T, strict=True)}
            return pd.DataFrame(values | {name: [value] * len(points) for name, value in fixed.items()})

        def misses(points: np.ndarray) -> np.ndarray:
            rows = self._rows(settings(points), warn=False)
            return np.column_stack(
                [as_numpy(self.models_[at].miss_of(rows, to)) for at, to in targets.items()]
            )

        points, missed = closest_points(misses, len(free), self.random_state)
        nearest = self.predict(settings(points[:1])).ravel()[list(targets)]  # which warns of a far setting
        if missed[0] > TOLERANCE:
            wanted, found = (", ".join(f"{v:.4g}" for v in each) for each in (targets.values(), nearest))
            message = f"No inputs in the measured range reach {wanted} here. The nearest found gives {found}."
            warnings.warn(message, ZslWarning, stacklevel=2)
        return settings(
            np.unique(points[missed <= TOLERANCE], axis=0) if free else points[missed <= TOLERANCE]
        )

    @property
    def weights_(self) -> dict[Any, dict[str, float]]:
        return {
            name: dict(model.stack.weights)
            for name, model in zip(self.output_names_, self.models_, strict=True)
        }

    def summary(self) -> str:
        """Each part's weight and held-out error: a line an output."""
        check_is_fitted(self)
        lines = []
        for name, weights in self.weights_.items():
            rmse = self.held_out_rmse_[name]
            parts = "; ".join(
                f"{part} {rmse[part]:.3g}, weight {share:.0%}" for part, share in weights.items()
            )
            lines.append(f"{name}: RMSE {rmse[COMBINED]:.3g} on held-out tasks ({parts})")
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file for `zsl.load`. It holds the table's rows."""
        check_is_fitted(self)
        save(self, path)

    def for_saving(self) -> "ZeroShotRegressor":
        plain = copy(self)
        plain.conditions = [column.name for column in self.columns_.conditions]  # it may be a pandas Index
        return plain

    def after_loading(self) -> None:
        self.device = "auto"

    def _fit_output(
        self, name: Any, rows: Rows, y: Tensor, places: Tensor
    ) -> tuple[OutputModel, HeldOutRows]:
        rows, places, y = rows[~y.isnan()], places[~y.isnan()], y[~y.isnan()]
        if len(y) < 4 or rows.tasks().max() == 0:
            raise ZslError(f"The output {name!r} needs four measurements, at two settings of the conditions.")
        order = distinct(torch.cat([rows.pooled(), y[:, None]], 1))[1].argsort()  # any order fits the same
        rows, places, y, model = rows[order], places[order], y[order], OutputModel()
        folds = task_folds(rows.tasks(), self.random_state)
        held_out = model.fit(rows, y, folds, self.random_state)
        return model, HeldOutRows.of(model, held_out, rows, y, places, folds)

    def _rows(self, frame: Any, warn: bool = True) -> Rows:
        check_is_fitted(self)
        frame = as_frame(frame)
        if warn:
            self.columns_.warn_if_outside(frame)
        return self.columns_.rows(frame, self.models_[0].y.device)

    def _like_y(self, outputs: Sequence[Tensor]) -> np.ndarray:
        return as_numpy(outputs[0] if self.is_one_output_ else torch.stack(list(outputs), 1))
