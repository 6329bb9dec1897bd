"""A regressor for a table of runs, which predicts settings that were never run."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from zsl.arrays import as_numpy, resolve_device
from zsl.data.sets.runs.sums import Sum
from zsl.errors import DataError, SettingError, UnknownNameError, listed
from zsl.regression import measurements, outliers
from zsl.regression.columns import Columns
from zsl.regression.descriptions import read_descriptions
from zsl.regression.domain import Domain, warn_if_outside
from zsl.regression.output import OutputModel
from zsl.regression.runs import RunLog, setting_keys
from zsl.regression.search.goals import Goals
from zsl.regression.search.optimise import best_settings, improving_batch, informative_batch
from zsl.regression.search.solving import reaching
from zsl.regression.search.space import Candidates, Region
from zsl.regression.validation import FEWEST_RUNS, Validation
from zsl.storage import save, stored

IMPORTANCE_DRAWS = 1024


@stored(
    "run_regressor",
    *("conditions", "random_state", "bounds", "log_", "output_names_", "is_one_output_", "units_"),
    *("described_", "columns_", "models_"),
)
class ZeroShotRegressor(RegressorMixin, BaseEstimator):
    """Gaussian processes over a table of runs, with a surface that all tasks share and a curve for each.

    Rows with equal conditions are one task. Text, boolean and categorical columns are categories, and a
    condition's name that was never measured is a new task. The model is a function of its runs: neither
    their order, nor whether `fit` or `updated` brought them, changes an answer.

    Args:
        conditions: the names of the columns that describe a task. All other columns are inputs. With none,
            the table is one task.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        random_state: the seed of the folds and of every sample.
        bounds: the limits that outputs cannot pass, such as `{"yield": (0, 100), "cost": (0, None)}`.

    Attributes:
        feature_names_in_: the conditions' names, and then the inputs'. `n_features_in_` counts them.
        output_names_: the outputs' names in `y`, or their numbers if it has none.
        units_: the columns' units, from `frame.attrs["units"]`.

    Example:
        >>> frame = pd.DataFrame([{"thickness": t, "force": f} for t in (1, 2, 4, 5) for f in range(6)])
        >>> model = ZeroShotRegressor(["thickness"]).fit(frame, 2 * frame.force - frame.thickness)
        >>> model.predict(pd.DataFrame({"thickness": [3], "force": [2.5]})).round(1)
        array([2.])
        >>> model.solve(4, {"thickness": 3}).round(1)
           thickness  force
        0          3    3.5
    """

    output_names_: list[Any]
    is_one_output_: bool
    units_: dict[Any, str]
    described_: tuple[Any, list[Any], dict[Any, list[Any]]] | None  # the condition, its names and columns
    models_: list[OutputModel]

    def __init__(
        self,
        conditions: Sequence[str] | str | None = None,
        device: str = "auto",
        random_state: int = 0,
        bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
    ) -> None:
        self.conditions = conditions
        self.device = device
        self.random_state = random_state
        self.bounds = bounds

    def fit(self, frame: pd.DataFrame, y: Any, descriptions: Any = None) -> "ZeroShotRegressor":
        """Learn from one row a run.

        Args:
            frame: the conditions and the inputs.
            y: (n,) or (n, outputs), with NaN where no measurement was taken.
            descriptions: numbers or texts for the names of one condition, in a frame indexed by them. It may
                have names that were not measured yet.
        """
        frame = measurements.as_frame(frame)
        values, names = measurements.read_outputs(y, frame), measurements.named_outputs(y, frame)
        if not (isinstance(self.random_state, Integral) and 0 <= self.random_state < 2**32):
            raise SettingError(
                f"The seed must be a whole number from 0 to 2**32 - 1, not {self.random_state!r}."
            )
        if None in (conditions := self.conditions_) or len(set(conditions)) < len(conditions):
            raise SettingError(f"conditions must name each column once, not {self.conditions!r}.")
        if frame.columns.empty:
            raise DataError("The frame has no column of settings.")
        frame, values = frame[measured := ~np.isnan(values).all(1)], values[measured]
        settings = measurements.read_settings(frame, measurements.category_columns(frame, conditions))
        outliers.check_bounds(values, measurements.read_bounds(self.bounds, names), frame.index)
        self.output_names_, self.is_one_output_ = names, np.ndim(y) == 1
        self.units_, self.described_ = dict(frame.attrs.get("units", {})), None
        self._describe(descriptions, settings)
        self._learn(RunLog.of(settings, values))
        outliers.check_sums(self._domain, settings)
        return self

    def updated(self, frame: pd.DataFrame, y: Any, descriptions: Any = None) -> "ZeroShotRegressor":
        """A copy that has learned these runs too, and any further `descriptions`.

        Runs that the model has are not counted again. Repeats within `frame` all count.
        """
        check_is_fitted(self)
        values = measurements.read_outputs(y, measurements.as_frame(frame), self.output_names_)
        settings = self._settings(frame[measured := ~np.isnan(values).all(1)])
        log, new = self.log_.merged(RunLog.of(settings, values[measured]))
        other, is_new = copy(self), ~np.isnan(new).all(1)
        if is_new.any():
            outliers.check_new_runs(
                self._models, self._domain, settings[is_new], self._encode(settings[is_new]), new[is_new]
            )
        other._describe(descriptions, log.settings)
        return other._learn(log, self) if is_new.any() or descriptions is not None else other

    def without(self, rows: Any) -> "ZeroShotRegressor":
        """A copy that never learned these runs: positions in `runs_`, a mask of it, or rows taken from it."""
        check_is_fitted(self)
        count = len(self.log_.y)
        chosen = np.atleast_1d(
            rows.index if isinstance(rows, pd.DataFrame) else list(rows) if is_list_like(rows) else rows
        )
        if chosen.dtype == bool and len(chosen) == count:
            chosen = np.flatnonzero(chosen)
        if len(chosen) and not (
            chosen.dtype.kind in "iu" and -count <= chosen.min() and chosen.max() < count
        ):
            raise SettingError(f"Give positions in runs_, from 0 to {count - 1}, not {listed(chosen)}.")
        if isinstance(rows, pd.DataFrame) and not rows.astype(object).equals(
            self.runs_.iloc[chosen].reindex(columns=rows.columns).astype(object)
        ):
            raise DataError("These rows are not those of runs_ at their index. Take them from runs_.")
        return copy(self)._learn(self.log_[np.delete(np.arange(count), chosen.astype(int))], self)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """(n,) or (n, outputs), like `y`. Columns are found by name, and others are ignored."""
        x = self._asked(frame)
        return self._like_y([model.predict(x) for model in self.models_])

    def predict_parts(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each part's own prediction. `predict` is their mean under `weights_`."""
        x = self._asked(frame)
        parts = torch.stack([model.predict_parts(x) for model in self.models_]).unbind(2)
        return {name: self._like_y(own) for name, own in zip(self.models_[0].processes, parts, strict=True)}

    def predict_band(self, frame: pd.DataFrame, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of a band that is meant to hold the share `level` of the measurements."""
        x = self._asked(frame)
        low, high = zip(*(model.band(model.marginal(x), level) for model in self.models_), strict=True)
        return self._like_y(low), self._like_y(high)

    def extrapolated(self, frame: pd.DataFrame) -> np.ndarray:
        """(n, outputs): whether a row is outside a range, a sum, the known names or their combinations."""
        settings = self._settings(frame)
        return np.column_stack([domain.is_outside(settings) for domain in self._domains.values()])

    def is_new_task(self, frame: pd.DataFrame) -> np.ndarray:
        """(n,): whether a condition has a name that was never measured."""
        return self._domain.is_new(self._settings(frame), self.conditions_)

    def score(self, frame: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        """R² on the measurements in `y`, as a mean over the outputs that it holds."""
        predicted = self.predict(frame).reshape(len(frame), len(self.models_))
        truth = measurements.read_outputs(y, frame, self.output_names_)
        weights = np.ones(len(frame)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(truth[known, at], predicted[known, at], sample_weight=weights[known])
            for at, known in enumerate(~np.isnan(truth.T))
            if known.any()
        ]
        return float(np.mean(scores))

    def suggest(
        self,
        candidates: pd.DataFrame | None = None,
        n: int = 3,
        *,
        maximise: Any = None,
        minimise: Any = None,
        target: Any = None,
        subject_to: str | Sequence[str] | None = None,
        fixed: Mapping[Any, Any] | None = None,
        ranges: Mapping[Any, Any] | None = None,
        steps: Mapping[Any, float] | None = None,
        levels: Mapping[Any, Sequence[Any]] | None = None,
        pending: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """The `n` runs to make next. With a goal they should beat the best so far, and with none teach most.

        Args:
            candidates: the settings to choose from, whose rows come back with their index. Without them, any
                setting in the measured ranges that keeps the runs' sums may be chosen.
            n: the size of the batch.
            maximise: an output, or a list of them. Two goals or more improve the front between them.
            minimise: likewise.
            target: a value to reach, or a dict of them by output.
            subject_to: limits on outputs or settings, such as `"cost <= 0.05"` or `"resin + filler <= 80"`.
                A run keeps an output's limit with its whole 90% band. If too few do, the safest are taken,
                and a warning says so.
            fixed: a value for some columns. A condition's name may be new.
            ranges: `(low, high)` for some columns, in place of the measured range.
            steps: the smallest change of some columns, counted from a given range's start, or else from 0.
            levels: the only values of some columns.
            pending: runs that are under way.
        """
        goals = self._goals(maximise, minimise, target, subject_to)
        space = self._space(candidates, goals, n, fixed, ranges, steps, levels)
        if candidates is not None and n > len(candidates):
            raise SettingError(
                f"n must be a whole number from 1 to {len(candidates)}, the candidates, not {n}."
            )
        seed, runs = int(self.random_state), self.log_.settings
        under_way = runs[:0] if pending is None else self._settings(pending, fixed)
        if len(goals):
            aims = [self.output_names_.index(name) for name in goals.signs | goals.targets]
            runs = runs[~np.isnan(self.log_.y[:, aims]).any(1)]
            runs = runs.iloc[np.argsort(setting_keys(runs))]
            if not any(map(space.varies, self.conditions_)):
                goals.level_tasks()
            return self._answer(improving_batch(space, goals, self._encode, runs, under_way, n, seed), space)
        return self._answer(
            informative_batch(space, self._models, goals, self._encode, under_way, n, seed), space
        )

    def best(
        self,
        fixed: Mapping[Any, Any] | None = None,
        *,
        maximise: Any = None,
        minimise: Any = None,
        target: Any = None,
        subject_to: str | Sequence[str] | None = None,
        ranges: Mapping[Any, Any] | None = None,
        steps: Mapping[Any, float] | None = None,
        levels: Mapping[Any, Sequence[Any]] | None = None,
        candidates: pd.DataFrame | None = None,
        n: int = 10,
    ) -> pd.DataFrame:
        """Up to `n` settings for `predict`, the best by the prediction first. Two goals give their front.

        The arguments are those of `suggest`. A condition that is not `fixed` is chosen too. If no setting is
        predicted to keep the limits, the frame is empty, and a warning names the nearest.
        """
        if not len(goals := self._goals(maximise, minimise, target, subject_to)):
            raise SettingError("Say what is best: give maximise, minimise or target.")
        space = self._space(candidates, goals, n, fixed, ranges, steps, levels)
        return self._answer(best_settings(space, goals, self._encode, n, int(self.random_state)), space)

    def solve(self, target: Any, fixed: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Up to ten settings that are predicted to reach `target`, with the free inputs in their range.

        `target` is a number; for several outputs, one each, or a dict of some by name. `fixed` holds the
        conditions and any inputs. If nothing reaches the target, the frame is empty, and a warning names the
        nearest settings.
        """
        goals = self._goals(None, None, np.nan if target is None else target, None)
        region = self._region(goals, fixed)
        if free := [name for name in self.conditions_ if name in region.free]:
            raise SettingError(f"Give every condition a fixed value: {listed(free)} has none. Or use best.")
        return self._answer(reaching(region, goals, self._encode, int(self.random_state)), region)

    @property
    def conditions_(self) -> list[Any]:
        """The conditions' names."""
        given = () if self.conditions is None else self.conditions
        return [
            name if name is None else measurements.plain(name)
            for name in (given if is_list_like(given) else [given])
        ]

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(list(self.log_.columns), dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.log_.columns)

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The measured values of each column of categories."""
        return {each.name: list(each.categories) for each in self.columns_.all if each.categories is not None}

    @property
    def runs_(self) -> pd.DataFrame:
        """Every run in the order given: its settings, and its outputs, which are NaN if not measured."""
        return pd.concat([self.log_.settings, pd.DataFrame(self.log_.y, columns=self.output_names_)], axis=1)

    @property
    def rounds_(self) -> np.ndarray:
        """Each run's round: 0 for `fit`, and one more for each update."""
        return self.log_.rounds.copy()

    @property
    def run_numbers_(self) -> np.ndarray:
        """Each run's number in the commands. It stays when other runs are removed."""
        return self.log_.numbers.copy()

    @property
    def descriptions_(self) -> pd.DataFrame | None:
        """The numbers and texts that describe a condition's names."""
        if self.described_ is None:
            return None
        condition, names, columns = self.described_
        return pd.DataFrame(columns, pd.Index(names, dtype=object, name=condition))

    @property
    def sums_(self) -> list[Sum]:
        """The columns that have the same total in all runs but a few slips, and that total."""
        return list(self._domain.sums)

    @property
    def weights_(self) -> dict[Any, dict[str, float]]:
        """For each output, each part's weight."""
        return {
            name: dict(zip(own.processes, own.weights.tolist(), strict=True))
            for name, own in self._models.items()
        }

    @cached_property
    def validation_(self) -> dict[Any, Validation]:
        """For each output, its runs as they are predicted when held out. They are fitted on first use."""
        return {
            name: Validation(
                self.log_.settings,
                y,
                self.columns_,
                model,
                partial(self._fit_fold, at),
                int(self.random_state),
            )
            for at, ((name, model), y) in enumerate(zip(self._models.items(), self.log_.y.T, strict=True))
        }

    @property
    def held_out_rmse_(self) -> dict[Any, dict[str, float]]:
        """For each output, the RMSE of each part, `combined` and the `mean`, on new tasks if it has any."""
        held_out = {name: each.new_tasks or each.known_tasks for name, each in self.validation_.items()}
        return {name: each.rmse if each else {} for name, each in held_out.items()}

    @cached_property
    def importances_(self) -> pd.DataFrame:
        """Each factor's share of each output's variation, with its interactions (Sobol's total effect).

        It is the mean squared change in the prediction when a run takes that factor from another run.
        """
        runs, random = self.log_.settings, np.random.default_rng(self.random_state)
        order = np.resize(np.argsort(setting_keys(runs)), IMPORTANCE_DRAWS)
        own, other = (runs.iloc[each].reset_index(drop=True) for each in (order, random.permutation(order)))

        def predicted(settings: pd.DataFrame) -> np.ndarray:
            return np.array(
                [as_numpy(model.predict(self._encode(settings)) / model.span) for model in self.models_]
            )

        before, changes = predicted(own), {}
        for name in runs:
            swapped = own.copy()
            swapped[name] = other[name]
            changes[name] = ((predicted(swapped) - before) ** 2).mean(1).round(12)
        effects = pd.DataFrame(changes, self.output_names_).T
        return (effects / effects.sum()).fillna(0)

    def summary(self, rivals: bool = False) -> str:
        """Each output's errors on new and known tasks, beside the mean's, and its parts' errors and weights.

        With `rivals`, a Gaussian process and boosting from scikit-learn are fitted on the same folds.
        """
        from zsl.regression.rivals import rival_rmse

        check_is_fitted(self)
        return "\n".join(
            each.summary(name, rival_rmse(self, name) if rivals else {})
            for name, each in self.validation_.items()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file for `zsl.load`. It holds the runs."""
        check_is_fitted(self)
        save(self, path)

    def for_saving(self) -> "ZeroShotRegressor":
        plain = copy(self)
        if is_list_like(self.conditions):  # it may be a pandas Index
            plain.conditions = self.conditions_
        return plain

    def after_loading(self) -> None:
        self.device = "auto"
        if not hasattr(self, "models_"):  # a migrated file has only the runs
            self._learn(self.log_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def _describe(self, descriptions: Any, settings: pd.DataFrame) -> None:
        """Add these descriptions to the model's own. The newest of a name wins."""
        if descriptions is None:
            return
        earlier = self.descriptions_
        if earlier is not None and isinstance(descriptions, pd.DataFrame) and descriptions.index.name is None:
            descriptions = descriptions.rename_axis(earlier.index.name)
        new = read_descriptions(descriptions, settings, self.conditions_)
        if earlier is not None:
            if earlier.index.name != new.index.name:
                raise DataError(f"The model has descriptions of {earlier.index.name!r}, and takes no others.")
            new = read_descriptions(new.combine_first(earlier), settings, self.conditions_)
        new = new.loc[sorted(new.index, key=str)]
        self.described_ = new.index.name, new.index.tolist(), new.to_dict("list")

    def _learn(self, log: RunLog, earlier: "ZeroShotRegressor | None" = None) -> "ZeroShotRegressor":
        """Become the model of `log`, on the device of an `earlier` one."""
        for name, y in zip(self.output_names_, log.y.T, strict=True):
            if (count := (~np.isnan(y)).sum()) < FEWEST_RUNS:
                raise DataError(
                    f"The output {name!r} needs {FEWEST_RUNS} measurements, and would have {count}."
                )
        device = earlier.models_[0].y.device if earlier else resolve_device(self.device)
        columns = Columns(log.settings, self.conditions_, self.descriptions_)
        models = [self._fit_output(at, log, columns, device) for at in range(len(self.output_names_))]
        self.log_, self.columns_, self.models_ = log, columns, models
        for cached in "validation_", "importances_", "_domain", "_domains":
            self.__dict__.pop(cached, None)
        return self

    def _fit_output(self, at: int, log: RunLog, columns: Columns, device: torch.device) -> OutputModel:
        bounds = measurements.read_bounds(self.bounds, self.output_names_)[self.output_names_[at]]
        measured = ~np.isnan(log.y[:, at])
        x, y = (
            columns.encode(log.settings[measured], device),
            torch.from_numpy(log.y[measured, at]).to(device),
        )
        return OutputModel(x, y, columns.layout, bounds, int(self.random_state))

    def _fit_fold(self, at: int, rows: np.ndarray) -> tuple[Columns, OutputModel]:
        log = self.log_[rows]
        columns = Columns(log.settings, self.conditions_, self.descriptions_)
        return columns, self._fit_output(at, log, columns, self.models_[0].y.device)

    @property
    def _models(self) -> dict[Any, OutputModel]:
        return dict(zip(self.output_names_, self.models_, strict=True))

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self.log_.settings, self.conditions_)

    @cached_property
    def _domains(self) -> dict[Any, Domain]:
        """Where each output was measured, which may be less than the table covers."""
        return {
            name: self._domain if own.all() else Domain(self.log_.settings[own], self.conditions_)
            for name, own in zip(self.output_names_, ~np.isnan(self.log_.y.T), strict=True)
        }

    def _settings(self, frame: Any, fixed: Mapping[Any, Any] | None = None) -> pd.DataFrame:
        """The model's columns of `frame`, checked. Constant and `fixed` ones may be absent."""
        check_is_fitted(self)
        frame = measurements.as_frame(frame).copy(deep=False)
        constants = {
            each.name: self.log_.columns[each.name][0] for each in self.columns_.all if not each.varies
        }
        for name, value in (constants | dict({} if fixed is None else fixed)).items():
            if name not in frame:
                frame[name] = value
        return measurements.read_settings(frame, self.log_.is_category)

    def _encode(self, settings: pd.DataFrame) -> Tensor:
        return self.columns_.encode(settings, self.models_[0].y.device)

    def _asked(self, frame: Any) -> Tensor:
        settings = self._settings(frame)
        self._require_known_inputs(settings)
        warn_if_outside(self._domains, self._domain, settings)
        return self._encode(settings)

    def _require_known_inputs(self, settings: Any) -> None:
        """Refuse a name that was never measured, unless it is a condition's. `settings` go by column."""
        for column in (each for each in self.columns_.inputs if each.categories is not None):
            values, known = pd.Series(settings[column.name]), column.categories or ()
            if (is_new := column.places(values) >= len(known)).any():
                raise UnknownNameError(
                    f"The input {column.name!r} has {listed(values[is_new].unique())}, "
                    f"and needs a measured category: {listed(known, 10)}."
                )

    def _goals(self, *given: Any) -> Goals:
        check_is_fitted(self)
        return Goals(
            self._models, [each.name for each in self.columns_.all if each.categories is None], *given
        )

    def _region(self, goals: Goals, *given: Any) -> Region:
        domains = [self._domains[name] for name in goals.models] or [self._domain]
        region = Region(domains, self.log_.settings, goals.on_settings, *given)
        self._require_known_inputs({name: getattr(axis, "values", ()) for name, axis in region.axes.items()})
        return region

    def _space(self, candidates: Any, goals: Goals, n: Any, *given: Any) -> Region | Candidates:
        if not (isinstance(n, Integral) and int(n) >= 1):
            raise SettingError(f"n must be a whole number from 1, not {n!r}.")
        region = self._region(goals, *given)
        if candidates is None:
            return region
        space = Candidates(measurements.as_frame(candidates), region)
        self._require_known_inputs(space.settings)
        return space

    def _answer(self, settings: pd.DataFrame, space: Region | Candidates) -> pd.DataFrame:
        """The chosen settings as the user gave them, with the warnings of their predictions."""
        warn_if_outside(self._domains, self._domain, settings)
        if isinstance(space, Candidates):
            return space.frame.iloc[settings.index]
        columns = {
            name: [space.fixed[name]] * len(settings) if name in space.fixed else own.tolist()
            for name, own in settings.items()
        }
        return pd.DataFrame(columns)

    def _like_y(self, outputs: Sequence[Tensor] | Tensor) -> np.ndarray:
        return as_numpy(outputs[0] if self.is_one_output_ else torch.stack(list(outputs), 1))
