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
from pandas.api.types import is_list_like, is_scalar
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from zsl.arrays import as_numpy, resolve_device
from zsl.errors import ZslError, ZslWarning, listed
from zsl.regression.columns import Columns
from zsl.regression.folds import nominal_tasks, task_folds
from zsl.regression.measurements import as_frame, named_outputs, read_outputs, read_targets
from zsl.regression.output import OutputModel
from zsl.regression.ranges import shared_by, warn_if_outside
from zsl.regression.rows import Rows, distinct
from zsl.regression.scores import COMBINED, HeldOutRows
from zsl.regression.slips import check_for_slips
from zsl.regression.solving import closest_points
from zsl.regression.suggesting import most_telling
from zsl.storage import save, stored

# `solve` may miss by this share of the output's measured range, or of a logarithmic target.
TOLERANCE = 0.002


@stored(
    "zero_shot_regressor",
    *("conditions", "random_state", "columns_", "output_names_", "is_one_output_", "models_"),
    *("held_out_rmse_", "ranges_"),
)
class ZeroShotRegressor(RegressorMixin, BaseEstimator):
    """Combines HPM, two Gaussian processes with a curve a task, and boosting, weighted on held-out tasks.

    Rows with equal conditions are one task. Text, boolean and categorical columns are categories.

    Args:
        conditions: the names of the columns that describe a task. All other columns are inputs.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        random_state: the seed of the folds, the trees and every sample.

    Attributes:
        feature_names_in_: the conditions' names, and then the inputs'. `n_features_in_` counts them.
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
        values, names = read_outputs(y, frame), named_outputs(y, frame)
        if not (isinstance(self.random_state, int | np.integer) and 0 <= self.random_state < 2**32):
            raise ZslError(f"The seed must be a whole number from 0 to 2**32 - 1, not {self.random_state!r}.")
        conditions = list(self.conditions) if is_list_like(self.conditions) else [self.conditions]
        if not conditions or None in conditions or len(set(conditions)) < len(conditions):
            raise ZslError(f"conditions must name one column or more, each once, not {self.conditions!r}.")
        measured = np.flatnonzero(~np.isnan(values).all(1))
        columns = Columns(frame.iloc[measured], conditions)
        rows, places = columns.rows(frame.iloc[measured], device), torch.from_numpy(measured).to(device)
        outputs = torch.from_numpy(values[measured]).to(device).T
        fits = [self._fit_output(name, rows, each, places) for name, each in zip(names, outputs, strict=True)]
        self.columns_, self.output_names_, self.is_one_output_ = columns, names, np.ndim(y) == 1
        self.ranges_ = {
            name: columns.filled_by(frame[~np.isnan(each)])
            for name, each in zip(names, values.T, strict=True)
        }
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
        outputs = [model.predict_parts(rows) for model in self.models_]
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
        rows, other = self._rows(frame), copy(self)
        values = torch.from_numpy(read_outputs(y, frame, self.output_names_)).to(rows.inputs)
        other.models_ = []
        for name, model, each in zip(self.output_names_, self.models_, values.T, strict=True):
            check_for_slips(name, model, rows, each, frame.index)
            other.models_.append(model.updated(rows[~each.isnan()], each[~each.isnan()]))
        return other

    def score(self, frame: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        """R² on the measurements in `y`, as a mean over the outputs that it holds."""
        predicted = self.predict(frame).reshape(len(frame), len(self.models_))
        truth = read_outputs(y, frame, self.output_names_)
        weights = np.ones(len(frame)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(truth[known, at], predicted[known, at], sample_weight=weights[known])
            for at, known in enumerate(~np.isnan(truth.T))
            if known.any()
        ]
        return float(np.mean(scores))

    def suggest(self, candidates: pd.DataFrame, n: int = 3) -> pd.DataFrame:
        """The `n` rows of `candidates` whose measurement would most lower the error on all of them."""
        rows = self._rows(candidates)
        if not (isinstance(n, Integral) and 1 <= n <= len(rows)):
            raise ZslError(f"n must be a whole number from 1 to {len(rows)}, the candidates, not {n!r}.")
        return candidates.iloc[most_telling(self.models_, rows, n, int(self.random_state))]

    def solve(self, target: Any, fixed: Mapping[str, Any]) -> pd.DataFrame:
        """Up to ten settings that are predicted to reach `target`, with the free inputs in their range.

        `target` is a number; for several outputs, one each, or a dict of some by name. `fixed` holds the
        conditions and any inputs. If nothing reaches the target, the frame is empty, and a warning says so.
        """
        check_is_fitted(self)
        if not isinstance(fixed, Mapping | pd.Series) or not all(map(is_scalar, dict(fixed).values())):
            raise ZslError(f"fixed must be a dict of one value for each column, not {fixed!r}.")
        targets, fixed = read_targets(target, self.output_names_), dict(fixed)
        known = list(self.feature_names_in_)
        if unknown := [name for name in fixed if name not in known]:
            raise ZslError(f"The model has no column {listed(unknown)}. It has {listed(known, 20)}.")
        if absent := [
            each.name for each in self.columns_.conditions if each.varies and each.name not in fixed
        ]:
            raise ZslError(f"Give every condition a fixed value: {listed(absent)} has none.")
        ranges = [self.ranges_[self.output_names_[at]] for at in targets]
        unfixed = shared_by([[each for each in own if each.name not in fixed] for own in ranges])
        free = [column for column in unfixed if column.varies]

        def settings(points: np.ndarray) -> pd.DataFrame:
            values = {column.name: column.values_at(np.zeros(len(points))) for column in unfixed}
            values |= {column.name: column.values_at(at) for column, at in zip(free, points.T, strict=True)}
            return pd.DataFrame(values | {name: [value] * len(points) for name, value in fixed.items()})[
                known
            ]

        def misses(points: np.ndarray) -> np.ndarray:
            rows = self._rows(settings(points), warn=False)
            return np.column_stack(
                [as_numpy(self.models_[at].miss_of(rows, to)) for at, to in targets.items()]
            )

        choices = [len(getattr(column, "categories", ())) for column in free]
        points, missed = closest_points(misses, choices, self.random_state)
        nearest = self.predict(settings(points[:1])).ravel()[list(targets)]  # which warns of a far setting
        if missed[0] > TOLERANCE:
            wanted, found = (", ".join(f"{v:.4g}" for v in each) for each in (targets.values(), nearest))
            message = f"No inputs in the measured range reach {wanted} here. The nearest found gives {found}."
            warnings.warn(message, ZslWarning, stacklevel=2)
        return settings(
            np.unique(points[missed <= TOLERANCE], axis=0) if free else points[missed <= TOLERANCE]
        )

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.columns_.all], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_.all)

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
        tasks, seed = nominal_tasks(rows), int(self.random_state)
        folds = task_folds(tasks, seed)
        held_out = model.fit(rows, y, tasks, folds, seed)
        return model, HeldOutRows.of(model, held_out, rows, y, places, tasks, folds)

    def _rows(self, frame: Any, warn: bool = True) -> Rows:
        check_is_fitted(self)
        rows = self.columns_.rows(as_frame(frame), self.models_[0].y.device)
        if warn:
            warn_if_outside(self.ranges_, frame)
        return rows

    def _like_y(self, outputs: Sequence[Tensor]) -> np.ndarray:
        return as_numpy(outputs[0] if self.is_one_output_ else torch.stack(list(outputs), 1))
