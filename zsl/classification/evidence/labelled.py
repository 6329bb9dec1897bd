"""What the posterior says of each labelled image without its label."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.storage import stored

# For an interval that holds nine times in ten, and allows for the luck of as many later images too.
DEVIATIONS = 1.645 * 2**0.5
PILE_WORTH = 2  # in labels a class


@stored("evidence_labelled", "prints", "labels", "held_out", "independent", "with_pile")
@dataclass(frozen=True, eq=False)
class Labelled:
    """A row for each row of the evidence's labelled images. Near-copies are held out together."""

    prints: Tensor
    labels: Tensor  # the newest of each image
    held_out: Tensor  # (n, classes): log-probabilities
    independent: Tensor  # (n,) bool: one of each group of near-copies that is of a class
    with_pile: bool = False

    @staticmethod
    def none(prior: Tensor) -> "Labelled":
        empty = prior.new_zeros(0, dtype=torch.long)
        return Labelled(empty, empty, prior[:0], empty.bool())

    def errors(self) -> tuple[Tensor, Tensor, Tensor]:
        """The rows, the likeliest to be wrong first; each one's likelier class; and its probability."""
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
        wrong = (self.held_out[self.independent].argmax(1) != labels).float()
        errors, counts = (labels.bincount(wrong) / counts)[counts > 0], counts[counts > 0]
        # A held-out image leaves its class a label short. Errors fall no faster than 1 / labels.
        lost = 1 / (counts + PILE_WORTH * self.with_pile)
        least, most = 1 - float(errors.mean()), 1 - float((errors * (1 - lost)).mean())
        # A mean over classes of unequal sizes is as sure as a plain mean of so many images.
        images = len(counts) ** 2 / float((1 / counts).sum())
        return (least + most) / 2, _wilson(least, images, -DEVIATIONS), _wilson(most, images, DEVIATIONS)


def _wilson(share: float, count: float, deviations: float) -> float:
    """One end of Wilson's interval, which has a width also where every answer is right."""
    extra = deviations**2
    end = count * share + extra / 2 + deviations * (count * share * (1 - share) + extra / 4) ** 0.5
    return min(max(round(end / (count + extra), 9), 0.0), 1.0)
