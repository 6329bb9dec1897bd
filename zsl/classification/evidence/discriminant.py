"""The cosine with each class's mean, whitened by the spread within classes: a form of discriminant analysis.

Pose and background vary within every class, so the well-labelled classes teach what the others may ignore.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from zsl.classification.evidence.images import BLOCK, ranks_in_class
from zsl.classification.evidence.space import damping_of, principal_axes, whitened
from zsl.storage import stored

MOST_AXES, MOST_IMAGES = 256, 4_096  # of the whitening
# The cosine at which a class of many labels draws level with a class of none. One of n labels is further from
# its own images, so its level is lower by FEW · log(1 + MANY / n), as in Menon et al.'s logit adjustment.
LEVEL, FEW, MANY = 0.4, 0.135, 10
CROWDING, RIVALS = 0.2, 3  # this share of a mean's cosine with its nearest rivals is taken off


@stored("evidence_discriminant", "damping", "directions", "levels")
@dataclass(frozen=True, eq=False)
class Discriminant:
    damping: Tensor  # (d, r): see `whitened`
    directions: Tensor  # (classes, d): at unit length, or 0 for a class with no label
    levels: Tensor  # (classes,)

    @staticmethod
    def fit(points: Tensor, labels: Tensor, classes: int) -> tuple["Discriminant", Tensor]:
        """The discriminant, and what it says of each labelled image without that image.

        For that, each half of the images is whitened by the other, since a whitening hides its own images.
        """
        marks = one_hot(labels, classes).float()
        sums, counts, ranks = marks.T @ points, marks.sum(0), ranks_in_class(labels)
        held_out = torch.empty_like(marks)
        for half in 0, 1:
            tested = ranks % 2 == half
            damping = _damping(points[~tested], labels[~tested], classes)
            white_sums = whitened(sums, damping)
            for rows in tested.nonzero()[:, 0].split(BLOCK):
                held_out[rows] = _without_own(
                    whitened(points[rows], damping), marks[rows], white_sums, counts
                )
        damping = _damping(points, labels, classes)
        directions = normalize(whitened(sums, damping))
        return Discriminant(damping, directions, _levels(counts, _crowding(directions))), held_out

    def __call__(self, points: Tensor) -> Tensor:
        return normalize(whitened(points, self.damping)) @ self.directions.T - self.levels


def _damping(points: Tensor, labels: Tensor, classes: int) -> Tensor:
    points, marks = points[:MOST_IMAGES], one_hot(labels[:MOST_IMAGES], classes).float()
    counts = marks.sum(0)
    if not (free := len(points) - int((counts > 0).sum())):
        return points.new_zeros(points.shape[1], 1)
    deviations = points - marks @ (marks.T @ points / counts.clamp_min(1)[:, None])
    ridge = deviations.square().sum() / points.shape[1]  # the mean eigenvalue
    return damping_of(*principal_axes(deviations, min(MOST_AXES, free)), ridge.clamp_min(1e-6))


def _without_own(points: Tensor, marks: Tensor, sums: Tensor, counts: Tensor) -> Tensor:
    dots, squares = points @ sums.T, points.square().sum(1, keepdim=True)
    lengths = (sums.square().sum(1) - marks * (2 * dots - squares)).clamp_min(1e-6).sqrt()
    cosines = (dots - marks * squares) / lengths / squares.clamp_min(1e-6).sqrt()
    return cosines * (counts > marks) - _levels(counts - marks, _crowding(normalize(sums)))


def _crowding(directions: Tensor) -> Tensor:
    """A mean that lies close to others would draw in their images."""
    return (directions @ directions.T).fill_diagonal_(0).topk(min(RIVALS, len(directions))).values.mean(1)


def _levels(counts: Tensor, crowding: Tensor) -> Tensor:
    return (LEVEL - FEW * (MANY / counts.clamp_min(1)).log1p() + CROWDING * crowding) * (counts > 0)
