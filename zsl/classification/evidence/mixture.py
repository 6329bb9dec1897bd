"""A mixture with one direction a class, fitted to all the images by expectation–maximisation."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.storage import stored

CONCENTRATION = 11.0  # logits for a cosine of 1
LEVEL = 0.25  # the cosine at which a class with images draws level with a class that has none
SHARPENING = 2.0  # of the beliefs that the directions are made from
ROUNDS = 3
# Nats between the classes' shares and even ones, at which the pull to even ones ends: at first, and later.
FIRST_UNEVEN, UNEVEN = 2.5, 0.2
ABSENT = 8.0  # logits off a class with no label and few images, where the prior has no trust at all
LEAST_SHARE = 0.5  # the part of an even share that avoids that


@stored("evidence_mixture", "directions", "offsets")
@dataclass(frozen=True, eq=False)
class Mixture:
    directions: Tensor  # (classes, d): shorter than 1 where a class's images are few, or unlike each other
    offsets: Tensor  # (classes,): see `_share_offsets`

    def __call__(self, points: Tensor) -> Tensor:
        return _logits(points @ self.directions.T, self.directions.square().sum(1)) + self.offsets


@dataclass(frozen=True, eq=False)
class Members:
    """The images that a mixture is fitted to. One that is neither labelled nor `free` counts for nothing."""

    points: Tensor  # (n, d)
    given: Tensor  # (n, classes): 1 at a label
    free: Tensor  # (n,) bool: unlabelled
    listed: Tensor  # (classes,) bool: those that may be expected to have an even share
    trust: Tensor  # (): in the prior


def fit_mixture(members: Members, base: Tensor, weight: float) -> tuple[Mixture, Tensor]:
    """The mixture; and each image's logits from directions that leave that image out.

    So no image votes for itself. `base` has the logits from the rest of the model, to which `weight`
    times the mixture's are added.
    """
    points, free = members.points, members.free[:, None]
    logits = base
    for at in range(ROUNDS):
        offsets = _share_offsets(logits, members, first=at == 0)
        beliefs = torch.where(free, probabilities(SHARPENING * (logits + offsets)), members.given)
        sums, mass = beliefs.T @ points, beliefs.sum(0)
        dots = points @ sums.T
        squares = sums.square().sum(1) - 2 * beliefs * dots + beliefs.square()
        room = (squares + mass - beliefs).clamp_min(1e-3)
        cosines = (dots - beliefs) / room.sqrt()
        logits = base + weight * _logits(cosines, squares / room)
    room = (sums.square().sum(1) + mass).clamp_min(1e-3)
    return Mixture(sums / room.sqrt()[:, None], offsets), logits + weight * offsets


def probabilities(logits: Tensor) -> Tensor:
    """The softmax, kept clear of subnormal numbers, which make a CPU's matrix products crawl."""
    return (logits - logits.amax(1, keepdim=True)).clamp_min(-30).softmax(1)


def _logits(dots: Tensor, squared_lengths: Tensor) -> Tensor:
    return CONCENTRATION * (dots - LEVEL * squared_lengths)


def _share_offsets(logits: Tensor, members: Members, first: bool) -> Tensor:
    """Offsets b that solve b = −pull · log(a class's share under b ÷ an even share).

    A large pull evens the shares out, as Sinkhorn's algorithm does, which corrects names that draw too many
    images or too few. A pull of −1 takes the shares as they are for a prior (Saerens et al., 2002). The more
    uneven the classes are with no offsets, the nearer it is to −1. The first round has only names and labels
    to judge that by, so it pulls in full.
    """
    beliefs, labels, listed = probabilities(logits), members.given.sum(0), members.listed
    free, classes = members.free.float(), members.listed.sum().clamp_min(1)

    def shares(offsets: Tensor) -> Tensor:
        """In even shares. Half an image is added to each class."""
        odds = offsets.exp()
        mass = odds * ((free / (beliefs @ odds)) @ beliefs) + labels + 0.5
        return torch.where(listed, mass * classes / (mass * listed).sum(), 1)

    offsets = torch.zeros_like(labels)
    plain = shares(offsets)
    unevenness = ((plain * plain.log()).sum() / classes).clamp_min(1e-6)
    # A few images a class are uneven by chance.
    most = free.sum() / classes / 2
    labelled = ((labels > 0) & listed).sum() / classes
    pull = ((FIRST_UNEVEN if first else UNEVEN) / unevenness - 1).minimum(most)
    for _ in range(5):
        offsets = (pull.clamp_min(0) * offsets - pull * shares(offsets).log()) / (1 + pull.clamp_min(0))
    if first:
        return offsets
    # Where most classes have labels, one with none and few images is likely to be a gap between those labels.
    doubt = (1 - members.trust).clamp_min(0) * labelled
    return offsets + ABSENT * doubt * (labels == 0) * (plain / LEAST_SHARE).log().clamp(-1, 0)
