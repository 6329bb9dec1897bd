"""Learning how far to trust each expert, on classes and images that are held out of the seen ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.classification.content_order import class_groups, content_order
from zsl.classification.training_set import KeptImages, TrainingSet
from zsl.classification.vision_language.experts import Experts
from zsl.classification.vision_language.image_space import fit_image_space, mean_length, unit_blocks
from zsl.classification.vision_language.prompts import VIEWS
from zsl.classification.vision_language.transfer import ClassTexts, MeanTransfer
from zsl.data.splits import HELD_OUT_EVERY, place_in_class

# Thirteen weights need no more, so their cost stops growing here.
MOST_CLASSES, IMAGES_A_CLASS, TESTED_A_CLASS, MOST_READ_A_CLASS = 250, 25, 12, 200

# The prior: the weights of `VIEWS` where the tower knows the names, and where it does not.
KNOWN_NAMES, UNKNOWN_NAMES = (0.45, 0.35, 0.15, 0.03), (0.0, 0.0, 0.25, 0.2)
SEEN_TEXTS = 0.8  # a class with images leans less on its texts
SEEN_REST, NEW_REST = (14.0, 4.0, 1.5), (6.0, 2.0, 0.0)  # "mean", "shortness" and the offset
DEVIATIONS = (0.2, 0.2, 0.15, 0.15, 10.0, 5.0, 2.0), (0.2, 0.2, 0.15, 0.15, 8.0, 4.0, 0.0)
USUAL_LEVELS = (0.5, -1.0), (0.0, -0.3)  # of "mean" and "shortness", where nothing can be held out


@dataclass(frozen=True, eq=False)
class Sample:
    """The classes and images that the weights are learned on, in an order that depends on the features."""

    images: Tensor  # as `unit_blocks`
    labels: np.ndarray  # places in `classes`
    classes: np.ndarray

    @staticmethod
    def of(training: TrainingSet, kept: KeptImages, embedding: int, seed: int) -> "Sample":
        order = content_order(unit_blocks(kept.centres, embedding), kept.labels, seed, by_rank=True)
        classes = kept.labels[order[: min(len(training.classes), MOST_CLASSES)]]  # one image of each is first
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(training.codes, classes)))
        rows = np.sort(rows[place_in_class(training.codes[rows]) < MOST_READ_A_CLASS])
        places = np.zeros(len(training.classes), dtype=np.int64)
        places[classes] = np.arange(len(classes))
        images, labels = unit_blocks(training.images.as_given(rows), embedding), places[training.codes[rows]]
        order = content_order(images, labels, seed, by_rank=True)
        order = order[place_in_class(labels[order]) < IMAGES_A_CLASS]
        return Sample(images[order], labels[order], classes)

    @property
    def targets(self) -> Tensor:
        return torch.from_numpy(self.labels).to(self.images.device)


@dataclass(frozen=True, eq=False)
class Episode:
    """What the experts say of held-out images, where a fifth of the classes plays the new ones."""

    sides: tuple[Tensor, Tensor]  # (images, classes, experts), of the seen classes and of the new
    targets: Tensor  # columns of the two side by side
    first_new: int  # the images of seen classes come first
    shares: Tensor  # of each image in its class

    def own(self, side: int) -> Tensor:
        """(images, experts): of one side's images, on their own classes."""
        rows = slice(self.first_new, None) if side else slice(self.first_new)
        columns = self.targets[rows] - side * self.sides[0].shape[1]
        return self.sides[side][rows][torch.arange(len(columns), device=columns.device), columns]


def name_trust(sample: Sample, views: Tensor) -> float:
    """From 0 to 1: the factor on the tower's logits for the names that best predicts the images' classes."""
    names = views[sample.classes, :2].mean(1)
    logits, factors = sample.images[:, : names.shape[1]] @ names.T, np.linspace(0, 1, 11)
    losses = torch.stack([cross_entropy(factor * logits, sample.targets) for factor in factors.tolist()])
    return float(factors[int(losses.argmin())])


def learn_weights(sample: Sample, texts: ClassTexts, trust: float, seed: int) -> Tensor:
    """(2, experts + 1): the weights and the offset for seen classes, and those for new ones."""
    texts = texts[sample.classes]
    episodes = list(_episodes(sample, texts, trust, seed))
    mean, deviation = _prior(trust, described=any(words is not None for words in texts.words))
    levels = _levels(sample, texts, episodes)

    def shifted(weights: Tensor) -> Tensor:
        """Each expert counts from its level on an image's own class, so that no weight acts as an offset."""
        weights = weights.to(levels)
        return torch.cat([weights[:, :-1], weights[:, -1:] - (weights[:, :-1] * levels).sum(1, True)], 1)

    if not any(episode.first_new for episode in episodes):
        return shifted(mean)

    @torch.enable_grad()
    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        free = torch.tensor(steps, requires_grad=True)
        loss = _loss(episodes, shifted(mean + deviation * free.view_as(mean))).cpu()
        # The prior counts as much as one class, however many images that has.
        loss = loss + free.square().sum() / (2 * len(sample.classes))
        return loss.item(), torch.autograd.grad(loss, free)[0].numpy()

    from scipy.optimize import Bounds, minimize

    lowest = -mean / deviation.clamp_min(1e-9)
    lowest[:, -1] = -torch.inf
    bounds = Bounds(lowest.flatten().numpy(), np.inf)
    found = minimize(objective, np.zeros(mean.numel()), jac=True, bounds=bounds, options={"ftol": 1e-7})
    return shifted(mean + deviation * torch.from_numpy(found.x).view_as(mean))


def _prior(trust: float, described: bool) -> tuple[Tensor, Tensor]:
    views = trust * np.array(KNOWN_NAMES) + (1 - trust) * np.array(UNKNOWN_NAMES)
    mean = torch.tensor([[*SEEN_TEXTS * views, *SEEN_REST], [*views, *NEW_REST]], dtype=torch.float64)
    deviation, sentences = mean.new_tensor(DEVIATIONS), slice(2, len(VIEWS))
    if not described:  # then nothing here can say how far to trust a new class's description
        mean[0, sentences] *= trust
        deviation[1, sentences] = 0
    return mean, deviation


def _levels(sample: Sample, texts: ClassTexts, episodes: Sequence[Episode]) -> Tensor:
    """(2, experts): what the experts usually say of an image's own class, seen or new."""
    if any(episode.first_new for episode in episodes):
        levels = torch.stack([torch.cat([each.own(side) for each in episodes]).mean(0) for side in (0, 1)])
        levels[0, : len(VIEWS)] = levels[1, : len(VIEWS)]
        return levels
    targets, views = sample.targets, texts.views
    space, means = fit_image_space([(targets, sample.images)], targets.bincount(), views.shape[2])
    said = Experts.of(space, views, space(means), means.new_ones(()))(means)
    own = said.diagonal().mean(1)[: len(VIEWS)]
    return torch.cat([own.expand(2, -1), own.new_tensor(USUAL_LEVELS)], 1)


def _episodes(sample: Sample, texts: ClassTexts, trust: float, seed: int) -> Iterator[Episode]:
    count, labels, device = len(sample.classes), sample.labels, sample.images.device
    place, sizes = place_in_class(labels), np.bincount(labels)
    for fold, new in enumerate(class_groups(count, 1, seed) if count >= 3 else ()):
        seen = np.setdiff1d(np.arange(count), new)
        is_new = np.isin(labels, new)
        spare = ~is_new & (place % HELD_OUT_EVERY == fold) & (sizes[labels] > 1)
        columns = np.argsort(np.concatenate([seen, new]))[labels]
        trained = np.flatnonzero(~is_new & ~spare)
        tested = np.concatenate([np.flatnonzero(spare), np.flatnonzero(is_new & (place < TESTED_A_CLASS))])
        known, targets = (torch.from_numpy(columns[rows]).to(device) for rows in (trained, tested))

        blocks = [(known, sample.images[trained])]
        space, means = fit_image_space(blocks, known.bincount(), texts.views.shape[2])
        means = space(means)
        predicted, unit = MeanTransfer.fit(texts[seen], means, trust)(texts[new]), mean_length(means)
        sides = (
            Experts.of(space, texts.views[seen], means, unit)(sample.images[tested]),
            Experts.of(space, texts.views[new], predicted, unit)(sample.images[tested]),
        )
        yield Episode(sides, targets, int(spare.sum()), 1 / targets.bincount()[targets])


def _loss(episodes: Sequence[Episode], weights: Tensor) -> Tensor:
    """The cross-entropy among all classes, with seen and new images alike, plus that among the new alone."""
    sums, totals = [], []
    for episode in episodes:
        seen, new = (side @ own[:-1] + own[-1] for side, own in zip(episode.sides, weights, strict=True))
        at, targets, shares = episode.first_new, episode.targets, episode.shares
        among_all = cross_entropy(torch.cat([seen, new], 1), targets, reduction="none") * shares
        among_new = cross_entropy(new[at:], targets[at:] - seen.shape[1], reduction="none") * shares[at:]
        sums.append(torch.stack([among_all[:at].sum(), among_all[at:].sum() + 2 * among_new.sum()]))
        totals.append(torch.stack([shares[:at].sum(), shares[at:].sum()]))
    return (torch.stack(sums).sum(0) / torch.stack(totals).sum(0)).mean()
