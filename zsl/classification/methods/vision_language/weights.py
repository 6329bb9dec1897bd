"""Learning how far to trust each expert, on classes and images that are held out of the seen ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.classification.holdout import class_splits
from zsl.classification.inputs.sampling import content_order
from zsl.classification.inputs.training_set import KeptImages, TrainingSet
from zsl.classification.methods.vision_language.experts import TEXT_EXPERTS, Experts
from zsl.classification.methods.vision_language.image_space import block_widths, fit_image_space, unit_blocks
from zsl.classification.methods.vision_language.prompts import VIEWS
from zsl.classification.methods.vision_language.transfer import ClassTexts, MeanTransfer
from zsl.data.splits import place_in_class
from zsl.priors import fit_map

# A few weights need no more, so their cost stops growing here.
MOST_CLASSES, IMAGES_A_CLASS, TESTED_A_CLASS, MOST_READ_A_CLASS = 250, 25, 12, 200

# The prior: the weights of `TEXT_EXPERTS` where the tower knows the names, and where it does not.
KNOWN_NAMES, UNKNOWN_NAMES = (0.5, 0.3, 0.15, 0.03, 5.0), (0.0, 0.0, 0.25, 0.2, 0.0)
SEEN_TEXTS = 0.8  # a class with images leans less on its texts
# With known names the opening sentence is held close, or the few unknown ones would set its weight.
KNOWN_DEVIATIONS, UNKNOWN_DEVIATIONS = (0.3, 0.2, 0.03, 0.15, 15.0), (0.2, 0.2, 0.15, 0.15, 8.0)
# For seen classes and for new ones: the weights of the cosine to the mean and of its length, in all blocks.
MEANS, MEAN_DEVIATIONS = ((14.0, 4.0), (6.0, 2.0)), ((10.0, 5.0), (8.0, 4.0))
BLOCK_SHARES = (1.0,), (0.3, 0.7)  # of those, with one block and with two
OFFSETS, OFFSET_DEVIATIONS = ((1.5,), (0.0,)), ((2.0,), (0.0,))
USUAL_LEVELS = (0.5, -1.0), (0.0, -0.3)  # of the same experts, where nothing can be held out
DISTRUSTED, TRUSTED, MOST_CAUTION = 0.5, 0.7, 3.0  # see `caution`


@dataclass(frozen=True, eq=False)
class Sample:
    """The classes and images that the weights are learned on, in an order that depends on the features."""

    images: Tensor  # as `unit_blocks`
    labels: np.ndarray  # places in `classes`
    classes: np.ndarray
    widths: list[int]  # of the blocks

    @staticmethod
    def of(training: TrainingSet, kept: KeptImages, embedding: int, seed: int) -> "Sample":
        order = content_order(kept.centres, kept.labels, seed, by_rank=True)
        classes = kept.labels[order[: min(len(training.classes), MOST_CLASSES)]]  # one image of each is first
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(training.codes, classes)))
        rows = np.sort(rows[place_in_class(training.codes[rows]) < MOST_READ_A_CLASS])
        places = np.zeros(len(training.classes), dtype=np.int64)
        places[classes] = np.arange(len(classes))
        images, labels = unit_blocks(training.images.as_given(rows), embedding), places[training.codes[rows]]
        order = content_order(images, labels, seed, by_rank=True)
        order = order[place_in_class(labels[order]) < IMAGES_A_CLASS]
        return Sample(images[order], labels[order], classes, block_widths(images.shape[1], embedding))

    @property
    def targets(self) -> Tensor:
        return torch.from_numpy(self.labels).to(self.images.device)


@dataclass(frozen=True, eq=False)
class ExpertScores:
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


def name_trust(images: Tensor, targets: Tensor, names: Tensor) -> float:
    """From 0 to 1: the factor on the tower's logits for the names that best predicts the images' classes."""
    logits, factors = images[:, : names.shape[1]] @ names.T, np.linspace(0, 1, 11)
    losses = torch.stack([cross_entropy(factor * logits, targets) for factor in factors.tolist()])
    # The loss is flat where the names say nothing, and also where they say everything.
    good = factors[(losses <= losses.min() + 1e-3).cpu().numpy()]
    return float(good[-1]) if good[0] > 0 else 0.0


def caution(trust: float) -> float:
    """Logits off a class that has only a name. Where names fail, an absurd one does as well as any."""
    return float(np.interp(trust, [DISTRUSTED, TRUSTED], [MOST_CAUTION, 0]))


def learn_weights(sample: Sample, texts: ClassTexts, trust: float, seed: int) -> Tensor:
    """(2, experts + 1): the weights and the offset for seen classes, and those for new ones."""
    texts = texts[sample.classes]
    folds = list(_held_out_scores(sample, texts, trust, seed))
    measured = any(fold.first_new for fold in folds)
    mean, deviation = _prior(sample, texts, trust, measured)
    if not measured:
        return _from_levels(mean, _usual_levels(sample, texts))
    levels = _own_levels(folds)

    def negative_log_likelihood(weights: Tensor) -> Tensor:
        # Each class counts as one observation beside the prior, however many images it has.
        return len(sample.classes) * _loss(folds, _from_levels(weights, levels))

    lowest = torch.zeros_like(mean)  # no weight is negative, though an offset may be
    lowest[:, -1] = -torch.inf
    return _from_levels(
        fit_map(negative_log_likelihood, mean, deviation, lowest=lowest, tolerance=1e-7), levels
    )


def _from_levels(weights: Tensor, levels: Tensor) -> Tensor:
    """Each expert counts from its level on an image's own class, so that no weight acts as an offset."""
    own, offsets = weights.to(levels).split([levels.shape[1], 1], 1)
    return torch.cat([own, offsets - (own * levels).sum(1, keepdim=True)], 1)


def _prior(sample: Sample, texts: ClassTexts, trust: float, measured: bool) -> tuple[Tensor, Tensor]:
    """The weights' means and deviations."""
    views = trust * np.array(KNOWN_NAMES) + (1 - trust) * np.array(UNKNOWN_NAMES)
    spreads = trust * np.array(KNOWN_DEVIATIONS) + (1 - trust) * np.array(UNKNOWN_DEVIATIONS)
    shares = np.array(BLOCK_SHARES[len(sample.widths) - 1])
    # A mean of very few images says less, and so does one whose usual cosine cannot be measured.
    images = float(np.median(np.bincount(sample.labels)))
    worth = min(1.0, 1.2 * images / (images + 2)) * (1.0 if measured else 0.5)
    mean = np.hstack([[SEEN_TEXTS * views, views], worth * np.kron(MEANS, shares), worth * np.array(OFFSETS)])
    deviation = np.hstack([[spreads] * 2, np.kron(MEAN_DEVIATIONS, shares**0.5), OFFSET_DEVIATIONS])
    if not any(texts.words):  # then nothing here can say how far to trust a new class's description
        mean[0, 2 : len(VIEWS)] *= trust
        deviation[1, 2 : len(VIEWS)] = 0
    return torch.from_numpy(mean), torch.from_numpy(deviation)


def _own_levels(folds: Sequence[ExpertScores]) -> Tensor:
    """(2, experts): what the experts usually say of an image's own class, seen or new."""
    levels = torch.stack([torch.cat([each.own(side) for each in folds]).mean(0) for side in (0, 1)])
    levels[0, : len(TEXT_EXPERTS)] = levels[1, : len(TEXT_EXPERTS)]  # a text scores alike, seen or new
    return levels


def _usual_levels(sample: Sample, texts: ClassTexts) -> Tensor:
    space, means = fit_image_space(
        [(sample.targets, sample.images)], sample.targets.bincount(), sample.widths
    )
    said = Experts.of(space, texts.views, space(means), means.new_ones(()))(means)
    own = said.diagonal().mean(1)[: len(TEXT_EXPERTS)]
    return torch.cat(
        [own.expand(2, -1), own.new_tensor(USUAL_LEVELS).repeat_interleave(len(sample.widths), 1)], 1
    )


def _held_out_scores(sample: Sample, texts: ClassTexts, trust: float, seed: int) -> Iterator[ExpertScores]:
    count, labels, device = len(sample.classes), sample.labels, sample.images.device
    place = place_in_class(labels)
    for turn, split in enumerate(class_splits(count, seed) if count >= 3 else ()):
        (seen, new), (train, spare, is_new) = split, split.images(labels, turn)
        columns, trained = np.argsort(np.concatenate([seen, new]))[labels], np.flatnonzero(train)
        tested = np.concatenate([np.flatnonzero(spare), np.flatnonzero(is_new & (place < TESTED_A_CLASS))])
        known, targets = (torch.from_numpy(columns[rows]).to(device) for rows in (trained, tested))

        space, means = fit_image_space([(known, sample.images[trained])], known.bincount(), sample.widths)
        means = space(means)
        predicted, units = (
            MeanTransfer.fit(texts[seen], means, trust)(texts[new]),
            space.lengths(means).mean(0),
        )
        sides = (
            Experts.of(space, texts.views[seen], means, units)(sample.images[tested]),
            Experts.of(space, texts.views[new], predicted, units)(sample.images[tested]),
        )
        yield ExpertScores(sides, targets, int(spare.sum()), 1 / targets.bincount()[targets])


def _loss(folds: Sequence[ExpertScores], weights: Tensor) -> Tensor:
    """The cross-entropy among all classes, with seen and new images alike, plus that among the new alone."""
    sums, totals = [], []
    for fold in folds:
        seen, new = (side @ own[:-1] + own[-1] for side, own in zip(fold.sides, weights, strict=True))
        at, targets, shares = fold.first_new, fold.targets, fold.shares
        among_all = cross_entropy(torch.cat([seen, new], 1), targets, reduction="none") * shares
        among_new = cross_entropy(new[at:], targets[at:] - seen.shape[1], reduction="none") * shares[at:]
        sums.append(torch.stack([among_all[:at].sum(), among_all[at:].sum() + 2 * among_new.sum()]))
        totals.append(torch.stack([shares[:at].sum(), shares[at:].sum()]))
    return (torch.stack(sums).sum(0) / torch.stack(totals).sum(0)).mean()
