"""Fitting the rule in episodes, in which held-out classes get a few of their images as examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zsl.classification.calibration import Calibration, class_weights
from zsl.classification.examples.rule import ExampleRule, among_plain, kinds_of
from zsl.classification.examples.space import ExampleSpace
from zsl.classification.holdout import HeldOutScores, Trial
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.training_set import KeptImages
from zsl.data.splits import place_in_class

# The weights' prior, by kind and term as in `ExampleRule`. It decides where there are few classes. It was
# fitted on birds and flowers with look-alikes among the new classes, which a few seen classes seldom have.
USUAL_WEIGHTS = (
    (0.33, 15.5, 0.0, -2.6, -8.0),
    (1.0, 0.0, 0.0, 0.0, -0.5),
    (0.6, 19.0, -3.0, -6.7, -4.2),
    (0.26, 18.0, 1.0, -2.7, -8.9),
    (0.0, 20.0, -0.5, -5.7, -6.2),
    (0.0, 17.8, 2.0, -2.8, -9.1),
)
# With no fit there is nothing to whiten by, and all cosines are higher. These are for one example and for
# very many, fitted on birds and flowers: with SigLIP's embedding alone, and with DINOv2's features beside it.
WEIGHTS_WITHOUT_FIT = {
    1: ((0.7, 29.0, 0.0, 0.0, -24.4), (0.4, 47.0, 0.0, 0.0, -42.6)),
    2: ((0.7, 18.5, 0.0, 0.0, -12.9), (0.35, 27.0, 0.0, 0.0, -21.8)),
}
PRIOR_DEVIATIONS = (0.2, 5.0, 3.0, 3.0, 3.0)
OBSERVATIONS_A_CLASS = 2  # what the trials count for against the prior, however many images they have

EPISODES = 10
EXAMPLE_COUNTS = (0, 1, 1, 2, 4, 12)
SHARE_DESCRIBED = 0.7
RIVALS = 20  # an image's likeliest classes: the rest add nothing to its loss
MOST_IMAGES = 2_000  # of a trial


class Episode(NamedTuple):
    """Each tested image's own class comes first among its rivals."""

    terms: Tensor  # (images, rivals, 6 kinds × 5 terms)
    odds: Tensor  # (images, rivals): a plain class's log-probability among the plain ones, and else 0
    weights: Tensor  # (images,), which sum to 1


def rule_without_fit(examples: Tensor, preparation: Preparation) -> ExampleRule:
    with_examples = WEIGHTS_WITHOUT_FIT[len(preparation.blocks(examples.shape[1]))]
    weights = [(1.0, 0.0, 0.0, 0.0, 0.0)] * 2 + [*with_examples] * 2
    return ExampleRule(ExampleSpace.plain(examples), examples.new_tensor(weights))


def fit_rule(
    kept: KeptImages, trials: Sequence[tuple[Trial, HeldOutScores]], calibration: Calibration, seed: int
) -> ExampleRule:
    positions, random, episodes = kept.positions, np.random.default_rng(seed), []
    for trial, scores in trials:
        space = ExampleSpace.fit(positions[trial.trained], kept.labels[trial.trained])
        # The tested images come in rounds, so the first ones have some of every class.
        rows = _some_of_each_side(scores.targets.numpy(), scores.seen.shape[1])
        images, logits = space(positions[trial.tested[rows]]), calibration.logits(scores)[rows].to(positions)
        for _ in range(-(-EPISODES // len(trials))):
            episodes.append(_episode(space, images, logits, scores.targets.numpy()[rows], random))
    weights = _likeliest_weights(episodes, OBSERVATIONS_A_CLASS * len(kept.classes))
    return ExampleRule(ExampleSpace.fit(positions, kept.labels), weights.to(positions))


def _some_of_each_side(targets: np.ndarray, seen: int) -> np.ndarray:
    return np.sort(
        np.concatenate(
            [np.flatnonzero(side)[: MOST_IMAGES // 2] for side in (targets < seen, targets >= seen)]
        )
    )


def _episode(
    space: ExampleSpace, images: Tensor, logits: Tensor, targets: np.ndarray, random: np.random.Generator
) -> Episode:
    seen, classes, device = len(space.seen_sums), logits.shape[1], images.device
    # Draws go by each class's first image, since its number follows its name.
    first_met = list(dict.fromkeys(targets[targets >= seen].tolist()))
    counts, described = np.zeros(classes, np.int64), np.ones(classes, bool)
    counts[first_met] = random.choice(EXAMPLE_COUNTS, len(first_met))
    counts = np.minimum(counts, np.bincount(targets, minlength=classes) - 1).clip(0)
    described[first_met] = (random.random(len(first_met)) < SHARE_DESCRIBED) | (counts[first_met] == 0)
    shuffled = random.permutation(len(targets))
    is_example = place_in_class(targets[shuffled]) < counts[targets[shuffled]]
    examples, tested = (torch.from_numpy(shuffled[each]).to(device) for each in (is_example, ~is_example))

    labels, columns = torch.from_numpy(targets).to(device), torch.arange(classes, device=device)
    sums = torch.cat([space.seen_sums, images.new_zeros(classes - seen, images.shape[1])])
    looks = space.looks(
        sums.index_add_(0, labels[examples], images[examples]), columns.where(columns < seen, -1)
    )
    has_text = torch.from_numpy(described).to(device)
    kinds = kinds_of(columns < seen, has_text, torch.from_numpy(counts).to(images))
    base = logits[tested].masked_fill(~has_text, -torch.inf).log_softmax(1).masked_fill(~has_text, 0)
    plain = torch.from_numpy(counts == 0).to(device)
    base, odds = among_plain(base, plain)
    cosines = [images[tested] @ direction.T for direction in (looks.mean, looks.distinctive)]
    terms = torch.stack([base, *cosines, looks.crowding.expand_as(base), torch.ones_like(base)], 2)
    weights = class_weights(labels[tested], seen, classes - seen)[labels[tested]].to(terms)
    return Episode(*_of_rivals(terms, kinds, odds, plain, labels[tested]), weights / weights.sum())


def _of_rivals(
    terms: Tensor, kinds: Tensor, odds: Tensor, plain: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """From the (images, classes, 5) terms of all classes to `Episode.terms` and `Episode.odds`."""
    usual = kinds.new_tensor(USUAL_WEIGHTS)
    group = kinds.T @ (odds.exp()[..., None] * terms)
    logits = torch.where(plain, odds + (group * usual).sum((1, 2))[:, None], (terms * (kinds @ usual)).sum(2))
    rivals = logits.scatter(1, labels[:, None], torch.inf).topk(min(RIVALS, len(kinds))).indices
    own = (
        kinds[rivals][..., None]
        * terms.gather(1, rivals[..., None].expand(-1, -1, terms.shape[2]))[:, :, None]
    )
    by_kind = torch.where(plain[rivals][..., None, None], group[:, None], own)
    return by_kind.flatten(2), odds.gather(1, rivals) * plain[rivals]


@torch.inference_mode(False)
@torch.enable_grad()
def _likeliest_weights(episodes: Sequence[Episode], observations: int) -> Tensor:
    usual = torch.tensor(USUAL_WEIGHTS)
    if not episodes:
        return usual
    episodes = [Episode(*(each.clone() for each in episode)) for episode in episodes]  # for autograd
    usual = usual.to(episodes[0].terms)
    deviations, free = usual.new_tensor(PRIOR_DEVIATIONS), torch.zeros_like(usual, requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=100, tolerance_change=1e-7, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = free.square().sum() / (2 * observations)
        for terms, odds, weights in episodes:
            logits = odds + terms @ (usual + free * deviations).flatten()
            total = total + weights @ (logits.logsumexp(1) - logits[:, 0]) / len(episodes)
        total.backward()
        return total

    optimiser.step(loss)
    return usual + free.detach() * deviations
