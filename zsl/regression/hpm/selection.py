"""`auto`: choose the scales and the head by how well they predict tasks that are left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import comb

import torch
from sklearn.base import clone
from torch import Tensor

from zsl.regression.hpm.heads import GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.heads.base import KernelHead
from zsl.regression.hpm.scales import CONDITION_SCALES, Scale
from zsl.regression.hpm.shapes import ShapeModel, sample, sample_landmarks

# The search sees a sample of the tasks, which bounds its cost whatever the size of the problem.
MOST_TASKS = 100
MOST_ROUNDS = 3
# Up to this many tasks, with none to spare beyond a plane, cannot tell one scale from another.
FEWEST_FOR_SCALES = 6
MOST_SEPARATE_CONDITIONS = 10
# On a grid the score is a geometric mean: this much from levels left out, and the rest from single tasks.
# Those can be exact for a trivial reason, so they count as no less than a share of the levels' error.
LEVEL_WEIGHT, LEVEL_FLOOR = 0.8, 0.1
# A reciprocal crowds most tasks together, where they predict each other well and say little of the gaps.
RECIPROCAL_HANDICAP = 3.0
# A polynomial misses even the tasks that it has seen, which costs more between them than at the edges.
POLYNOMIAL_HANDICAP = 3.0
# Errors below this share of the variance are rounding. They tie, and the simpler candidate wins.
EXACT = 1e-20
TIE = 2 * POLYNOMIAL_HANDICAP * EXACT

Names = tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    condition_scales: Names
    output_scales: Names
    head: KernelHead


def default_heads(conditions: Tensor) -> list[KernelHead]:
    """Simplest first, and only those with tasks to spare."""
    tasks, width = conditions.shape
    heads: list[KernelHead] = [Polynomial(degree) for degree in range(1, 6)]
    heads.append(RadialBasis("cubic"))
    if all(len(column.unique()) > 2 for column in conditions.T):
        heads.append(RadialBasis("quintic"))
    few = [head for head in heads if comb(width + head.trend_degree(), width) <= 2 * tasks]
    spare = [head for head in few if head.tasks_needed(conditions) < tasks]
    return [*spare, GaussianProcess("matern"), GaussianProcess("gaussian")]


def inner_levels(conditions: Tensor) -> list[Tensor]:
    """The sets of tasks that share an inner value of a condition, as (sets, size) for each size.

    On a grid, a task left out still has its own level of every condition among the others. A target has
    not, so a head that swings wildly between the levels is only caught by leaving a whole level out.
    """
    by_size = defaultdict(list)
    for column in conditions.T:
        levels = column.unique()
        # A few ties among scattered tasks are no grid.
        for level in levels[1:-1] if len(levels) <= len(column) / 2 else []:
            tasks = (column == level).nonzero()[:, 0]
            by_size[len(tasks)].append(tasks)
    return [torch.stack(sets) for sets in by_size.values()]


def relative_error(predicted: Tensor, shapes: Tensor, among: Tensor) -> Tensor:
    """Mean squared error, each channel's as a share of its variance between the tasks `among`."""
    spread = among.var(0).mean(0).sqrt()
    spread = torch.where(spread > 1e-13 * among.abs().amax((0, 1)), spread, torch.inf)
    error = ((predicted - shapes) / spread).square().mean((-3, -2, -1))
    return error.nan_to_num(torch.inf, torch.inf).clamp(min=EXACT)


def select(
    conditions: Tensor,
    shapes: Tensor,
    condition_options: Sequence[Sequence[str]],
    output_options: Sequence[Names],
    heads: Sequence[KernelHead] | None,
) -> Candidate:
    """The best candidate. `condition_options` lists each condition's possible scales.

    It starts with one scale for all conditions, then changes one condition's scale while that helps.
    """
    if (shapes == shapes[0]).all():
        return Candidate(tuple(options[0] for options in condition_options), output_options[0], Polynomial(0))
    if len(shapes) <= min(conditions.shape[1] + 1, FEWEST_FOR_SCALES):
        condition_options, output_options = [options[:1] for options in condition_options], output_options[:1]
    shapes = sample_landmarks(shapes)
    tasks = sample(len(shapes), MOST_TASKS if heads is None else 4 * MOST_TASKS, shapes.device)
    few_conditions, few_shapes = conditions[tasks], shapes[tasks]
    scores: dict[Candidate, float] = {}
    untried = [
        tuple(name if name in options else options[0] for options in condition_options)
        for name in CONDITION_SCALES
    ]
    for _ in range(MOST_ROUNDS):
        tried = {candidate.condition_scales for candidate in scores}
        untried = [names for names in dict.fromkeys(untried) if names not in tried]
        if not untried:
            break
        scores |= _scores(few_conditions, few_shapes, untried, output_options, heads)
        best = min(scores, key=scores.__getitem__)
        if scores[best] <= TIE or len(condition_options) > MOST_SEPARATE_CONDITIONS:
            break
        untried = [
            (*best.condition_scales[:column], name, *best.condition_scales[column + 1 :])
            for column, options in enumerate(condition_options)
            for name in options
        ]
    if heads is None and len(tasks) < len(shapes):
        scores = _scores(conditions, shapes, [best.condition_scales], [best.output_scales], None)
    return min(scores, key=scores.__getitem__)


def _scores(
    conditions: Tensor,
    shapes: Tensor,
    condition_scales: Sequence[Names],
    output_scales: Sequence[Names],
    heads: Sequence[KernelHead] | None,
) -> dict[Candidate, float]:
    """Every combination's error. Each head is fitted once, to a batch (output scales, condition scales)."""
    scales = [Scale(names, shapes) for names in output_scales]
    models = [ShapeModel(scale.apply(shapes)) for scale in scales]
    parameters = [model.parameters(scale.apply(shapes)) for scale, model in zip(scales, models, strict=True)]
    y = torch.nn.utils.rnn.pad_sequence([each.T for each in parameters], batch_first=True).mT[:, None]
    x = torch.stack([Scale(names, conditions).apply(conditions) for names in condition_scales])
    groups = [torch.arange(len(shapes), device=x.device)[:, None], *inner_levels(conditions)]
    left_out = torch.cat([sets.flatten() for sets in groups])
    handicap = x.new_tensor([RECIPROCAL_HANDICAP ** ("reciprocal" in names) for names in condition_scales])

    scores = {}
    for head in heads or default_heads(conditions):
        tuned = isinstance(head, GaussianProcess)  # the other heads' systems do not depend on y
        fitted = clone(head).fit(x.expand(len(y) if tuned else 1, -1, -1, -1), y)
        held_out = y[:, :, left_out] - torch.cat([missed for missed, _ in fitted.residuals(groups)], -2)
        errors = [
            _error(scale.undo(model.shapes(each[..., : len(model.modes)])), shapes, left_out)
            for scale, model, each in zip(scales, models, held_out, strict=True)
        ]
        own_handicap = POLYNOMIAL_HANDICAP if isinstance(head, Polynomial) else 1
        handicapped = (torch.stack(errors) * handicap * own_handicap).clamp(min=TIE)
        table = handicapped.masked_fill(~fitted.well_posed_, torch.inf).flatten().tolist()
        for (outputs, names), error in zip(product(output_scales, condition_scales), table, strict=True):
            scores[Candidate(names, outputs, head)] = error
    return scores


def _error(predicted: Tensor, shapes: Tensor, left_out: Tensor) -> Tensor:
    """Of predictions for the tasks `left_out`: first each alone, and then in a grid's whole levels."""
    error = relative_error(predicted[:, : len(shapes)], shapes, shapes)
    if len(left_out) == len(shapes):
        return error
    of_levels = relative_error(predicted[:, len(shapes) :], shapes[left_out[len(shapes) :]], shapes)
    return error.maximum(of_levels * LEVEL_FLOOR) ** (1 - LEVEL_WEIGHT) * of_levels**LEVEL_WEIGHT
