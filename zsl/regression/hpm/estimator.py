"""The Hyper-Process Model: a regressor for a new task, from other tasks' models and the conditions."""

import os
from collections.abc import Sequence
from functools import partial
from statistics import NormalDist
from typing import Any

import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from zsl.arrays import as_numpy, as_tensor, resolve_device
from zsl.errors import ZslError
from zsl.regression.hpm.conditions import Conditions, check_bounds
from zsl.regression.hpm.heads.own import is_regressor
from zsl.regression.hpm.hyper_model import HyperModel, Search
from zsl.regression.hpm.landmarks import Axes, place_landmarks
from zsl.regression.hpm.predicted import PredictedModel
from zsl.regression.hpm.samples import Samples
from zsl.regression.hpm.scales import CONDITION_SCALES, OUTPUT_SCALES
from zsl.regression.hpm.settings import parse_components, parse_head, scale_options
from zsl.regression.hpm.sources import name_sources
from zsl.storage import save, stored

# More outputs than this are a curve or a field, and share one search.
MOST_SEPARATE_OUTPUTS = 8


@stored(
    "hyper_process_model",
    *("head", "n_components", "n_landmarks", "log_inputs", "condition_scale", "output_scale"),
    *("direction", "joint", "final_model", "random_state", "conditions_"),
    *("landmarks_", "hyper_models_", "axes_", "n_inputs_", "n_outputs_", "shared_bounds_"),
    *("slack_", "loo_rmse_", "choices_"),
)
class HyperProcessModel(BaseEstimator):
    """Source models → shapes at common landmarks → PCA parameters ↔ conditions → a new shape → a model.

    Args:
        head: `auto`, `linear`, `polynomial`, `radial_basis`, `gaussian_process`, `mlp`, one of the heads in
            `zsl.regression`, or any regressor with `fit` and `predict`.
        n_components: the shape model's modes: a number, a share of the variance, or `auto`.
        n_landmarks: how many points of each source make its shape.
        log_inputs: the inputs, counted from 0, whose landmarks are spaced evenly in the logarithm.
        condition_scale: `auto`, `linear`, `sqrt`, `log` or `reciprocal`. None is `auto` with the `auto` head,
            and `linear` with any other.
        output_scale: the same, without `reciprocal`.
        direction: `forward` learns conditions → parameters. `inverse` learns parameters → conditions, and
            finds the parameters whose conditions are nearest the target's.
        joint: one shape model and head for all outputs and bounds, as in the paper, not one for each.
        final_model: a regressor to fit to the new shape. None interpolates the shape.

    Attributes:
        choices_: what was picked, for each shape model.
        loo_rmse_: each output's error on sources left out in turn. The picks saw it, so it is optimistic.

    Example:
        >>> lines = [lambda x, slope=slope: slope * x[:, 0] for slope in (1, 2, 4, 5)]
        >>> hpm = HyperProcessModel(head="linear").fit(lines, conditions=[1, 2, 4, 5], bounds=[(0, 10)])
        >>> hpm.predict_model(3).predict([2.0]).round(6)
        array([6.])

    References:
        Reis and Gonçalves, "Hyper-Process Model", 2018. https://arxiv.org/abs/1810.10330
    """

    def __init__(
        self,
        head: Any = "auto",
        n_components: int | float | str = "auto",
        n_landmarks: int | str = "auto",
        log_inputs: Sequence[int] = (),
        condition_scale: str | None = None,
        output_scale: str | None = None,
        direction: str = "forward",
        joint: bool = False,
        final_model: Any = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.head = head
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.log_inputs = log_inputs
        self.condition_scale = condition_scale
        self.output_scale = output_scale
        self.direction = direction
        self.joint = joint
        self.final_model = final_model
        self.device = device
        self.random_state = random_state

    def fit(self, models: Any, conditions: Any, bounds: Any, source_rmse: Any = 0.0) -> "HyperProcessModel":
        """Learn from one model and one row of conditions a task.

        `models` is a list, or a dict by task name, of callables, objects with `.predict` or torch modules, on
        (n, d) inputs. `bounds` is d (low, high) pairs, or one such list a task (HPM2). `source_rmse` is
        the sources' own error on measurements, for all outputs or for each: the band then allows for it too.
        """
        if self.direction not in ("forward", "inverse"):
            raise ZslError(f"Unknown direction {self.direction!r}: use 'forward' or 'inverse'.")
        if self.final_model is not None and not is_regressor(self.final_model):
            raise ZslError(f"final_model must be None or have fit and predict, not {self.final_model!r}.")
        device = resolve_device(self.device)
        sources, seed = name_sources(models), self.random_state
        known = Conditions(conditions, list(sources))
        limits = torch.from_numpy(check_bounds(bounds, list(sources))).to(device)
        axes = Axes(self.log_inputs, limits)
        samples = Samples(sources, limits, axes, place_landmarks(self.n_landmarks, limits, seed), seed)
        outputs, own_error = samples.outputs, as_tensor(source_rmse, "source_rmse", limits.dtype).flatten()
        if len(own_error) not in (1, outputs) or (own_error < 0).any():
            raise ZslError(f"source_rmse must be a number from 0, or one for each of {outputs} outputs.")

        held_out = self._fit_hyper_models(known, samples)
        error, gaps, misplaced = samples.errors(held_out)
        dropped = torch.cat([part.dropped for part in self.hyper_models_], 1)[:, :outputs]
        self.slack_ = dropped.hypot(gaps.hypot(own_error.to(device))).hypot(misplaced)
        self.conditions_, self.landmarks_, self.axes_ = known, samples.landmarks, axes
        self.n_inputs_, self.n_outputs_, self.loo_rmse_ = limits.shape[1], outputs, as_numpy(error)
        self.shared_bounds_ = None if samples.bounds_move else samples.ends[0]
        return self

    def predict_model(self, condition: Any) -> PredictedModel:
        """The model of a task with these conditions. It warns where they lie outside the sources'."""
        check_is_fitted(self)
        target = torch.from_numpy(self.conditions_.target(condition)).to(self.slack_)
        channels = torch.cat([part.shapes(target[None])[0] for part in self.hyper_models_], 1)
        shape, bounds = channels[:, : self.n_outputs_], self.shared_bounds_
        if bounds is None:
            low, width = channels[0, self.n_outputs_ :].chunk(2)
            bounds = torch.stack([low, low + width], 1)
        if not (channels.isfinite().all() and (bounds.diff() > 0).all()):
            raise ZslError("The target is too far from the sources: its bounds or outputs are void.")
        margins = partial(_margins, self.hyper_models_, target, shape, self.slack_)
        return PredictedModel(
            self.landmarks_, self.axes_, bounds, shape, margins, self.final_model, self.random_state
        )

    def summary(self, output_names: Sequence[str] | None = None) -> str:
        """What was picked, and its leave-one-task-out error: a line for each shape model."""
        check_is_fitted(self)
        names = output_names or [f"output {number}" for number in range(self.n_outputs_)]
        lines = []
        for choice in self.choices_:
            subjects = [names[number] for number in choice["outputs"]] + choice["bounds"]
            errors = ", ".join(f"{self.loo_rmse_[number]:.3g}" for number in choice["outputs"])
            lines.append(
                f"{', '.join(subjects)}: {choice['head']}; components: {choice['n_components']}; "
                f"condition scales: {', '.join(choice['condition_scales'])}; "
                f"output scale: {', '.join(choice['output_scales'])}"
                + (f"; leave-one-task-out RMSE: {errors}" if errors else "")
            )
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file for `zsl.load`. It does not need the source models."""
        check_is_fitted(self)
        save(self, path)

    def after_loading(self) -> None:
        self.device = "auto"

    def _fit_hyper_models(self, known: Conditions, samples: Samples) -> Tensor:
        """Fit one to each group of channels. Returns every task's channels as predicted without it."""
        channels, outputs, inputs = samples.channels(), samples.outputs, range(samples.ends.shape[1])
        together = channels.shape[2] if self.joint else outputs if outputs > MOST_SEPARATE_OUTPUTS else 1
        groups = [list(range(together)), *([each] for each in range(together, channels.shape[2]))]
        bounds = [f"{end} of input {at}" for end in ("low bound", "range") for at in inputs]
        values, parts = torch.from_numpy(known.values).to(channels), [HyperModel() for _ in groups]
        held_out = [
            part.fit(values, channels[..., group], self._search(known, channels, group, outputs))
            for part, group in zip(parts, groups, strict=True)
        ]
        self.hyper_models_ = parts
        self.choices_: list[dict[str, Any]] = [
            {
                "outputs": [channel for channel in group if channel < outputs],
                "bounds": [bounds[channel - outputs] for channel in group if channel >= outputs],
                "head": str(part.head),
                "n_components": len(part.shape_model.modes),
                "condition_scales": known.with_constants(part.condition_scale.names, "constant"),
                "output_scales": list(part.output_scale.names),
            }
            for part, group in zip(parts, groups, strict=True)
        ]
        return torch.cat(held_out, 2)

    def _search(self, known: Conditions, channels: Tensor, group: list[int], outputs: int) -> Search:
        head = parse_head(self.head, self.random_state)
        usual = "auto" if head is None else "linear"
        labels = [f"condition {known.label(at)}" for at, varies in enumerate(known.varying) if varies]
        values = torch.from_numpy(known.values)
        conditions = scale_options(self.condition_scale or usual, CONDITION_SCALES, values, labels)
        options = []
        for at in group:
            asked = (at < outputs and self.output_scale) or usual
            options += scale_options(asked, OUTPUT_SCALES, channels[..., [at]], [f"output {at}"])
        together = [tuple(name if name in each else each[0] for each in options) for name in OUTPUT_SCALES]
        components, inverse = parse_components(self.n_components), self.direction == "inverse"
        return Search(head, components, inverse, conditions, list(dict.fromkeys(together)))


def _margins(parts: list[HyperModel], target: Tensor, shape: Tensor, slack: Tensor, level: float) -> Tensor:
    """How far the band reaches below the shape, then above it: (landmarks, 2 · outputs).

    `slack` is what no head can mend: dropped modes, gaps between landmarks, misplaced bounds, source error.
    """
    limits = zip(*(part.limits(target, level) for part in parts), strict=True)
    reach = [torch.cat(side, 1)[:, : shape.shape[1]] - shape for side in limits]
    floor = NormalDist().inv_cdf((1 + level) / 2) * slack + 1e-12 * shape.abs()
    return torch.cat([side.hypot(floor) for side in reach], 1)
