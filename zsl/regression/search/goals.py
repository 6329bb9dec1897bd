"""What a search aims at, and the limits that it must keep."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.types import is_list_like
from torch import Tensor

from zsl.data.names import positions_of
from zsl.errors import SettingError, UnknownNameError, listed
from zsl.regression.measurements import read_targets
from zsl.regression.output import Marginal, OutputModel

# A run is sure to keep a limit if the whole of this band does, and its `Goals.risk` is then `SURE` at most.
SAFE_LEVEL = 0.9
SURE = -log((1 + SAFE_LEVEL) / 2)


@dataclass(frozen=True)
class Limit:
    """The sum of `names` lies from `low` to `high`. It is one output, or numeric settings."""

    names: list[Any]
    low: float
    high: float

    def is_kept(self, settings: pd.DataFrame) -> np.ndarray:
        total = settings[self.names].to_numpy().sum(1)
        total = total.round(12) if len(self.names) > 1 else total  # 0.1 + 0.2 keeps a limit of 0.3
        return (self.low <= total) & (total <= self.high)


class Goals:
    """The outputs to maximise, minimise or bring to a target, and the limits on outputs and on settings.

    Values of the outputs come as a dict by name of tensors of one shape.
    """

    def __init__(
        self,
        models: Mapping[Any, OutputModel],
        numbers: Sequence[Any],
        maximise: Any,
        minimise: Any,
        target: Any,
        subject_to: str | Sequence[str] | None,
    ) -> None:
        outputs = list(models)
        directions = [(_output(name, outputs), 1) for name in _as_list(maximise)]
        directions += [(_output(name, outputs), -1) for name in _as_list(minimise)]
        targets = {} if target is None else read_targets(target, outputs)
        self.signs, self.targets = dict(directions), {outputs[at]: value for at, value in targets.items()}
        if len(self.signs | self.targets) < len(directions) + len(targets):
            raise SettingError("Give each output one goal: to be maximised, to be minimised, or a target.")
        limits = [each for text in _as_list(subject_to) for each in parse_limits(text, outputs, numbers)]
        self.on_outputs = [limit for limit in limits if limit.names[0] in outputs]
        self.on_settings = [limit for limit in limits if limit.names[0] not in outputs]
        needed = [*self.signs, *self.targets, *(limit.names[0] for limit in self.on_outputs)]
        self.models = {name: models[name] for name in needed}

    def __len__(self) -> int:
        """The number of goals. All targets together are one."""
        return len(self.signs) + bool(self.targets)

    def level_tasks(self) -> None:
        """For a search within one task. An output with a limit or a target must keep its own unit."""
        limited = {limit.names[0] for limit in self.on_outputs}
        self.models |= {name: self.models[name].levelled() for name in self.signs if name not in limited}

    def utilities(self, values: Mapping[Any, Tensor]) -> Tensor:
        """(..., goals). Higher is better, and the measurements run from about 0 to 1."""
        found = [
            (sign * values[name] - (sign * self.models[name].y).min()) / self.models[name].span
            for name, sign in self.signs.items()
        ]
        if self.targets:
            misses = [(values[name] - to) / self.models[name].span for name, to in self.targets.items()]
            found.append(1 - torch.stack(misses).norm(dim=0))
        return torch.stack(found, -1)

    def excess(self, values: Mapping[Any, Tensor]) -> Tensor:
        """How far the outputs pass their limits, as a share of their ranges."""
        total = torch.zeros_like(next(iter(values.values())))
        for limit in self.on_outputs:
            [name] = limit.names
            total += (values[name] - values[name].clamp(limit.low, limit.high)).abs() / self.models[name].span
        return total

    def risk(self, at: Mapping[Any, Marginal], like: Tensor) -> Tensor:
        """Minus the logarithm of the chance that a run keeps the limits."""
        total = torch.zeros_like(like)
        for limit in self.on_outputs:
            [name] = limit.names
            total -= self.models[name].log_chance(at[name], limit.low, limit.high, SAFE_LEVEL)
        return total


def parse_limits(text: Any, outputs: Sequence[Any], numbers: Sequence[Any]) -> Iterator[Limit]:
    """Read `cost <= 0.05`, `20 < time < 60` or `resin + filler <= 80`, or several joined by `and`."""
    names = [*outputs, *numbers]
    malformed = SettingError(
        f"A limit compares a name with a number, as 'cost <= 0.05' does, and {text!r} does not. "
        f"The names are {listed(names, 20)}. A category is chosen with fixed or levels."
    )
    if not isinstance(text, str):
        raise malformed

    def named(side: str) -> list[Any]:
        for terms in [side], side.split("+"):
            places = [positions_of(list(map(str, names)), [term.strip(" `'\"")]) for term in terms]
            found = [names[at[0]] for at in places if at]
            if len(found) == len(terms) and (len(found) == 1 or not set(found) & set(outputs)):
                return found
        if list(outputs) == [0] and side.strip().isidentifier():
            raise UnknownNameError(
                f"{text!r} names no setting, and the output has no name. Fit a named Series."
            )
        raise malformed

    # A name may hold a comma or an "and" itself, so they join limits only after a number.
    for clause in re.split(r"(?<=\d)\s*(?:\band\b|&+|;|,(?!\d))", text.replace("≤", "<=").replace("≥", ">=")):
        parts = re.split(r"([<>]=?)", clause)
        if len(parts) not in (3, 5):
            raise malformed
        for left, sign, right in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
            is_upper = sign[0] == "<"
            if not np.isfinite(value := pd.to_numeric(right.strip(), errors="coerce")):
                left, value, is_upper = right, pd.to_numeric(left.strip(), errors="coerce"), not is_upper
            if not np.isfinite(value):
                raise malformed
            value = float(value if "=" in sign else np.nextafter(value, -np.inf if is_upper else np.inf))
            yield Limit(named(left), *((-np.inf, value) if is_upper else (value, np.inf)))


def _as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if is_list_like(given) else [given]


def _output(name: Any, outputs: Sequence[Any]) -> Any:
    """A lone output that was fitted without a name answers to any."""
    if list(outputs) == [0]:
        return 0
    if name not in outputs:
        raise UnknownNameError(f"The model has no output {name!r}. It has {listed(outputs, 20)}.")
    return name
