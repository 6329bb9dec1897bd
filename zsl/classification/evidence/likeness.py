"""Telling an image of no listed class by its nearest neighbour among the classes' (Sun et al., 2022)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.evidence.images import ranks_in_class
from zsl.storage import stored

MOST_A_CLASS = 64  # references
ENOUGH_LABELS, FROM_PILE = 4, 16  # a class with fewer labels gets so many references from the pile
MOST_MEASURED = 2_000
LEAST_MEASURED = 4
BONUS = 0.7


@stored("evidence_likeness", "references", "bonuses", "usual")
@dataclass(frozen=True, eq=False)
class Likeness:
    """Rows are at unit length and not centred, so that a thing of another kind is far from all of them."""

    references: Tensor  # (m, d)
    bonuses: Tensor  # (m,): the nearest of a few references is further than the nearest of many
    usual: Tensor  # ascending: the likeness of the classes' own images, each to the others

    @staticmethod
    def fit(rows: Tensor, classes: Tensor, is_reference: Tensor) -> "Likeness | None":
        """From images of the `classes`, in an order that says nothing of them. None if they are too few."""
        if len(rows) < LEAST_MEASURED or is_reference.sum() < 2:
            return None
        references, own = rows[is_reference], classes[is_reference]
        cosines = rows[:MOST_MEASURED] @ references.T
        numbers = torch.arange(len(rows), device=rows.device)
        cosines.masked_fill_(numbers[:MOST_MEASURED, None] == numbers[is_reference], -1)
        # The largest of n normal draws lies about √(2 log n) deviations above their mean.
        counts = own.bincount()[own].float()
        bonuses = -BONUS * cosines.amax(1).std() * (2 * counts.log()).sqrt()
        return Likeness(references, bonuses, (cosines + bonuses).amax(1).sort().values)

    def passes(self, rows: Tensor, keep: float) -> Tensor:
        """(n,) bool: true for about the share `keep` of the classes' images."""
        # The next image is one more draw, hence the + 1.
        limit = self.usual[max(int((1 - keep) * (len(self.usual) + 1)) - 1, 0)]
        return (rows @ self.references.T + self.bonuses).amax(1) >= limit


def choose_images(logits: Tensor, given: Tensor, free: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows that `Likeness.fit` takes, their classes, and which of them are references.

    They are the labelled images, and for classes with few labels the `free` images that `logits` give them.
    Only the surer half of those are references, as the pile may hold things of no class.
    """
    labelled, classes = given.sum(1) > 0, torch.where(free[:, None], logits, given).argmax(1)
    guessed = free & (given.sum(0) < ENOUGH_LABELS)[classes]
    labelled &= ranks_in_class(torch.where(labelled, classes, -1)) < MOST_A_CLASS
    guessed &= ranks_in_class(torch.where(guessed, classes, -1)) < 2 * FROM_PILE
    counts = classes.bincount(guessed.float(), given.shape[1])[classes]
    order = logits.log_softmax(1).amax(1).argsort(descending=True, stable=True)
    surer = ranks_in_class(torch.where(guessed, classes, -1)[order])[order.argsort()]
    rows = (labelled | guessed).nonzero()[:, 0]
    return rows, classes[rows], (labelled | (surer < counts / 2))[rows]
