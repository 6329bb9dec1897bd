"""What was learned from the evidence."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.evidence.images import fingerprints
from zsl.classification.evidence.space import Space
from zsl.storage import stored


@stored(
    "posterior",
    *("space", "described", "trust", "directions", "offsets", "means", "usual"),
    *("prints", "labels", "held_out", "independent"),
)
@dataclass(frozen=True, eq=False)
class Posterior:
    space: Space | None
    described: Tensor
    trust: float
    directions: Tensor
    offsets: Tensor
    means: Tensor
    usual: Tensor
    prints: Tensor
    labels: Tensor
    held_out: Tensor
    independent: Tensor

    def logits(self, features: Tensor, prior: Tensor) -> Tensor:
        if self.space is None:
            return prior
        return (
            self.trust * filled(prior, self.described)
            + self.space(features) @ self.directions.T
            + self.offsets
        )

    @property
    def can_tell_unknown(self) -> bool:
        return len(self.usual) >= 4

    def typicality(self, features: Tensor, prior: Tensor) -> Tensor:
        assert self.space is not None
        best = (self.space(features) @ self.means.T).amax(1, keepdim=True)
        return (best >= self.usual).float().mean(1)

    def known(self, features: Tensor, prior: Tensor, keep: float = 0.95) -> Tensor:
        return self.typicality(features, prior) > 1 - keep

    def label_errors(self) -> tuple[Tensor, Tensor, Tensor]:
        rows = (self.labels >= 0).nonzero()[:, 0]
        own = self.labels[rows, None]
        best, likelier = self.held_out[rows].scatter(1, own, -torch.inf).max(1)
        order = (self.held_out[rows].gather(1, own)[:, 0] - best).argsort(stable=True)
        return rows[order], likelier[order], best[order].exp()

    def accuracy(self) -> tuple[float, float, float] | None:
        labels = self.labels[self.independent]
        if len(labels.unique()) < 2:
            return None
        right = (self.held_out[self.independent].argmax(1) == labels).float()
        mean = float((labels.bincount(right) / labels.bincount()).nanmean())
        half = 1.645 * ((mean * (1 - mean) + 1 / len(labels)) / len(labels)) ** 0.5
        return mean, max(mean - half, 0.0), min(mean + half, 1.0)

    def suggest(self, features: Tensor, prior: Tensor, n: int) -> Tensor:
        from zsl.classification.evidence.images import distinct

        prints = fingerprints(features)
        rows = distinct(prints)[0]
        rows = rows[~torch.isin(prints[rows], self.prints)]
        return rows[self.logits(features[rows], prior[rows]).softmax(1).amax(1).argsort(stable=True)[:n]]


def filled(prior: Tensor, described: Tensor) -> Tensor:
    """The prior's log-probabilities. A class that it does not know gets what a true class gets on average."""
    own = prior.masked_fill(~described, -1e4).log_softmax(1)
    return torch.where(described, own, (own.exp() * own).sum(1, keepdim=True))
