"""What the posterior says of each labelled image without its label."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.storage import stored

LEVEL_DEVIATIONS = 1.645  # for an interval that holds nine times in ten


@stored("evidence_labelled", "prints", "labels", "held_out", "independent")
@dataclass(frozen=True, eq=False)
class Labelled:
    """A row for each row of the evidence's labelled images. Near-copies are held out together."""

    prints: Tensor
    labels: Tensor  # the newest of each image
    held_out: Tensor  # (n, classes): log-probabilities
    independent: Tensor  # (n,) bool: one of each group of near-copies that is of a class

    @staticmethod
    def none(prior: Tensor) -> "Labelled":
        empty = prior.new_zeros(0, dtype=torch.long)
        return Labelled(empty, empty, prior[:0], empty.bool())

    def errors(self) -> tuple[Tensor, Tensor, Tensor]:
        """The rows by the odds against their labels, the longest first; the likelier class; its probability."""
        rows = (self.labels >= 0).nonzero()[:, 0]
        rows = rows[self.prints[rows].argsort(stable=True)]
        own = self.labels[rows, None]
        best, likelier = self.held_out[rows].scatter(1, own, -torch.inf).max(1)
        order = (self.held_out[rows].gather(1, own)[:, 0] - best).argsort(stable=True)
        return rows[order], likelier[order], best[order].exp()

    def accuracy(self) -> tuple[float, float, float] | None:
        """The mean class accuracy and its interval, or None with labels of fewer than two classes."""
        labels = self.labels[self.independent]
        counts = labels.bincount()
        if (counts > 0).sum() < 2:
            return None
        right = (self.held_out[self.independent].argmax(1) == labels).float()
        mean = float((labels.bincount(right) / counts).nanmean())
        # A mean over classes of unequal sizes is as sure as a plain mean of so many images.
        images = float((counts > 0).sum() ** 2 / (1 / counts[counts > 0]).sum())
        # Wilson's interval, which has a width also where every answer is right.
        extra = LEVEL_DEVIATIONS**2
        centre = (images * mean + extra / 2) / (images + extra)
        half = LEVEL_DEVIATIONS * (images * mean * (1 - mean) + extra / 4) ** 0.5 / (images + extra)
        return mean, max(min(centre - half, mean), 0.0), min(max(centre + half, mean), 1.0)
