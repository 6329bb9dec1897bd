"""The best settings by the model's predictions, and the batch of runs that is worth making next."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.quasirandom import SobolEngine

from zsl.arrays import as_numpy
from zsl.errors import ZslWarning
from zsl.regression.domain import described
from zsl.regression.output import Marginal, OutputModel
from zsl.regression.runs import setting_keys
from zsl.regression.search.goals import SURE, Goals
from zsl.regression.search.space import Candidates, Region

# A search scores a sample of the space, and then, in rounds, some neighbours of its best settings.
SAMPLE, STARTS, NEIGHBOURS = 1024, 8, 256
# A batch is chosen among so many settings, on so many joint draws, against so many of the best runs.
SHORTLIST, DRAWS, INCUMBENTS = 256, 512, 64
# Gains are drawn with this share of the deviation. One variance for all settings overstates a poor setting's
# chances, as its measurements vary least, and a search of a few rounds cannot afford to try them.
OPTIMISM = 0.7
NO_SETTING = "No setting keeps the fixed values, ranges, steps and limits, and the sums that every run keeps."

Space = Region | Candidates
Encode = Callable[[pd.DataFrame], Tensor]


def best_settings(space: Space, goals: Goals, encode: Encode, n: int, seed: int) -> pd.DataFrame:
    """Up to `n` settings that are predicted to keep the limits: the best first, or along the front."""

    def evaluate(settings: pd.DataFrame) -> Tensor:
        values = {name: model.predict(encode(settings)) for name, model in goals.models.items()}
        utilities = goals.utilities(values)
        return torch.cat([goals.excess(values)[:, None], utilities], 1)

    def merit(values: Tensor) -> Tensor:
        return values[:, 1] if len(goals) == 1 else torch.from_numpy(_on_front(values)).double()

    settings, values = _explore(space, evaluate, merit, 0, 4 * SAMPLE, 10, seed)
    if settings.empty:
        return settings
    if values[0, 0] > 0:
        nearest = {name: float(model.predict(encode(settings[:1]))) for name, model in goals.models.items()}
        message = f"No setting is predicted to keep the limits. The nearest is {described(settings.iloc[0])}"
        warnings.warn(f"{message}, with {described(nearest)}.", ZslWarning, stacklevel=3)
        return settings[:0]
    kept = as_numpy(values[:, 0] == 0)
    settings, values = settings[kept], values[kept]
    if len(goals) > 1:
        front = np.flatnonzero(_on_front(values))
        front = front[np.argsort(-as_numpy(values[front, 1]), kind="stable")]
        along = as_numpy(values[front, 1:])
        apart, chosen = np.linalg.norm(along - along[0], axis=1), [0]
        while len(chosen) < n and apart.max() > 0:  # each next point is the furthest from those chosen
            chosen.append(int(apart.argmax()))
            apart = np.minimum(apart, np.linalg.norm(along - along[chosen[-1]], axis=1))
        return settings.iloc[front[sorted(chosen)]]
    return settings[:n] if isinstance(space, Candidates) else unlike(space, settings, n)


def unlike(space: Region, settings: pd.DataFrame, n: int) -> pd.DataFrame:
    """The first `n` settings that are not nearly the same as an earlier one."""
    left, chosen = np.ones(len(settings), dtype=bool), list[int]()
    while len(chosen) < n and left.any():
        chosen.append(int(left.argmax()))
        left &= ~space.are_alike(settings, settings.iloc[chosen[-1:]])
    return settings.iloc[chosen]


def improving_batch(
    space: Space, goals: Goals, encode: Encode, runs: pd.DataFrame, pending: pd.DataFrame, n: int, seed: int
) -> pd.DataFrame:
    """Up to `n` settings, each of which adds most to the expected best of the runs, pending and chosen.

    That is greedy noisy expected improvement (Letham et al., 2019), on joint draws. With several goals, each
    draw has its own Chebyshev weights, which gives the hypervolume's gain (Golovin and Zhang, 2020).
    Settings that are sure to keep the limits come first. If none is, as in a new task, those do that are sure
    to keep them provided that the safest does.
    """
    device = next(iter(goals.models.values())).y.device
    made = np.r_[setting_keys(runs), setting_keys(pending)]
    uniform = SobolEngine(len(goals.models) + len(goals), True, seed).draw(DRAWS, dtype=torch.float64)
    normal = torch.special.ndtri(uniform.clamp(1e-9, 1 - 1e-9)).to(device)
    weights = torch.nn.functional.normalize(normal[:, None, len(goals.models) :].abs(), dim=2)

    def worth(draws: Mapping[Any, Tensor]) -> Tensor:
        """(draws, settings). A run that breaks a limit is worth nothing."""
        value = (goals.utilities(draws) / weights).amin(2)
        value = value.sign() * value.abs() ** len(goals)
        return value.masked_fill(goals.excess(draws) > 0, -torch.inf)

    def marginals(settings: pd.DataFrame) -> dict[Any, Marginal]:
        return {name: model.marginal(encode(settings)) for name, model in goals.models.items()}

    def single_worth(at: Mapping[Any, Marginal]) -> Tensor:
        pairs = zip(goals.models.items(), normal.T, strict=False)
        return worth(
            {
                name: model.in_units(at[name].mean + OPTIMISM * z[:, None] * at[name].deviation)
                for (name, model), z in pairs
            }
        )

    runs = runs[space.includes(runs)]
    predicted = {name: model.predict(encode(runs)).expand(DRAWS, -1) for name, model in goals.models.items()}
    of_runs = worth(predicted)
    bar = torch.cat([of_runs, of_runs.new_full((DRAWS, 1), -1)], 1).amax(1, keepdim=True)
    lead = (of_runs - bar).amax(0)
    incumbents = runs.iloc[as_numpy(lead.argsort(descending=True, stable=True)[:INCUMBENTS])]

    def evaluate(settings: pd.DataFrame) -> Tensor:
        at = marginals(settings)
        gains = single_worth(at) - bar
        # Where no draw improves, the one that comes nearest still ranks the settings.
        gain = torch.where(gains.amax(0) > 0, gains.clamp(min=0).mean(0), gains.amax(0).clamp(min=-1e9))
        is_repeat = torch.from_numpy(np.isin(setting_keys(settings), made)).to(device)
        return torch.stack([goals.risk(at, gain).masked_fill(is_repeat, torch.inf), gain], 1)

    settings, values = _explore(space, evaluate, lambda values: values[:, 1], SURE, SAMPLE, 3, seed)
    if settings.empty:
        return settings
    # The best are near each other, so the shortlist reaches further down in growing strides.
    risks, size = as_numpy(values[:, 0]), min(len(settings), max(SHORTLIST, 2 * n))
    enough = risks.min() + SURE
    reach = min(len(settings), max((risks <= enough).sum(), 4 * size))
    listed = np.arange(size) + (np.linspace(0, 1, size) ** 4 * (reach - size)).astype(int)
    settings, risks = settings.iloc[listed], risks[listed]
    x = torch.cat([encode(each) for each in (settings, incumbents, pending)])
    generator = torch.Generator().manual_seed(seed)
    joint = worth({name: _joint_draws(model, x, generator) for name, model in goals.models.items()})
    joint = joint.clamp(min=joint.nan_to_num(neginf=0).min())
    best = torch.cat([joint[:, size:], joint.min().expand(DRAWS, 1)], 1).amax(1, keepdim=True)
    crowded, chosen = space.are_alike(settings, pending), list[int]()
    for _ in range(min(n, size)):
        gains = as_numpy((joint[:, :size] - best).clamp(min=0).mean(0))
        is_taken = np.isin(np.arange(size), chosen)
        order = np.lexsort((-gains, risks.clip(min=enough), crowded, risks > SURE, np.isinf(risks), is_taken))
        chosen.append(int(order[0]))
        crowded |= space.are_alike(settings, settings.iloc[chosen[-1:]])
        best = best.maximum(joint[:, chosen[-1], None])
    _warn_of_compromise(torch.from_numpy(risks[chosen]))
    return settings.iloc[chosen]


def informative_batch(
    space: Space,
    models: Mapping[Any, OutputModel],
    goals: Goals,
    encode: Encode,
    pending: pd.DataFrame,
    n: int,
    seed: int,
) -> pd.DataFrame:
    """One by one, the setting whose measurement would remove most of the variance over the space."""
    settings = space.sample(max(SAMPLE, 2 ** int(n).bit_length()), np.random.default_rng(seed))
    if settings.empty:
        warnings.warn(NO_SETTING, ZslWarning, stacklevel=3)
        return settings
    x, count = torch.cat([encode(settings), encode(pending)]), len(settings)
    limited = {name: model.marginal(x[:count]) for name, model in goals.models.items()}
    risk = goals.risk(limited, x.new_empty(count))
    covariances = torch.stack([model.covariance(x) for model in models.values()])
    noises = torch.stack([model.noise for model in models.values()])[:, None]
    # Errors count halfway between the transformed scale and the output's own, where the largest would decide.
    stakes = torch.stack(
        [model.transform.slope(model.predict(x[:count])) / model.span for model in models.values()]
    ).sqrt()
    chosen: list[int] = []
    for turn in range(len(pending) + min(n, count)):
        variances, at = covariances.diagonal(0, 1, 2).clamp(min=0) + noises, count + turn
        if turn >= len(pending):
            gains = ((stakes[..., None] * covariances[:, :count]).square().sum(1) / variances).sum(0)[:count]
            gains = torch.where(risk > risk.min() + SURE, -risk, gains)
            gains[chosen] = -torch.inf
            chosen.append(at := int(gains.argmax()))
        covariances -= covariances[:, :, at, None] * covariances[:, None, at] / variances[:, at, None, None]
    _warn_of_compromise(risk[chosen])
    return settings.iloc[chosen]


def _explore(
    space: Space,
    evaluate: Callable[[pd.DataFrame], Tensor],
    merit: Callable[[Tensor], Tensor],
    slack: float,
    count: int,
    rounds: int,
    seed: int,
) -> tuple[pd.DataFrame, Tensor]:
    """The settings that were tried and their values, by the least first value and then by the most merit.

    First values within `slack` of the least count as equal.
    """
    random = np.random.default_rng(seed)
    settings = space.sample(count, random)
    if settings.empty:
        warnings.warn(NO_SETTING, ZslWarning, stacklevel=4)
        return settings, torch.empty(0, 2)
    values = evaluate(settings)
    is_whole = len(settings) == len(space.settings) if isinstance(space, Candidates) else not space.free
    for radius in [*np.geomspace(0.2, 0.2 / rounds**1.5, 0 if is_whole else rounds), None]:
        first = values[:, 0].clamp(min=values[:, 0].min() + slack)
        order = np.lexsort((random.random(len(values)), -as_numpy(merit(values)), as_numpy(first)))
        settings, values = settings.iloc[order], values[order]
        if radius is not None:
            near = space.near(settings[:STARTS], radius, NEIGHBOURS, random)
            if len(near := near[~near.index.isin(settings.index)]):
                settings, values = pd.concat([settings, near]), torch.cat([values, evaluate(near)])
    return settings, values


def _on_front(values: Tensor) -> np.ndarray:
    """Whether each setting keeps the limits, and no other that does is as good in every goal."""
    risks, utilities = as_numpy(values[:, 0]), as_numpy(values[:, 1:])
    left, found = np.flatnonzero(risks == 0), np.zeros(len(risks), dtype=bool)
    while len(left):  # the best sum of those that are left is beaten by none
        found[best := left[utilities[left].sum(1).argmax()]] = True
        left = left[(utilities[left] > utilities[best]).any(1)]
    return found


def _joint_draws(model: OutputModel, x: Tensor, generator: torch.Generator) -> Tensor:
    """(draws, settings) of the process, in the output's unit, in mirrored pairs."""
    variances, axes = torch.linalg.eigh(model.covariance(x))
    normal = torch.randn(DRAWS // 2, len(x), generator=generator, dtype=x.dtype).to(x)
    # The symmetric root does not depend on the signs or the order of the axes.
    moves = OPTIMISM * (normal @ axes * variances.clamp(min=0).sqrt()) @ axes.T
    return model.in_units(model.transform.apply(model.predict(x)) + torch.cat([moves, -moves]))


def _warn_of_compromise(risks: Tensor) -> None:
    if repeats := int(risks.isinf().sum()):
        message = f"Too few settings are left that were not run, so {repeats} of these are repeats."
        warnings.warn(message, ZslWarning, stacklevel=4)
    if risky := int((risks.isfinite() & (risks > SURE)).sum()):
        message = f"Too few settings are sure to keep the limits, so {risky} of these may break them."
        warnings.warn(message, ZslWarning, stacklevel=4)
