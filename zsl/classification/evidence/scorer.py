"""From a later image to its logits."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from zsl.classification.evidence.discriminant import Discriminant
from zsl.classification.evidence.layout import Layout
from zsl.classification.evidence.mixture import Mixture
from zsl.classification.evidence.process import Process
from zsl.storage import stored


@stored(
    "evidence_scorer",
    "layout",
    "described",
    "process",
    "discriminant",
    "mixture",
    "weights",
    "excluded",
    "scale",
)
@dataclass(frozen=True, eq=False)
class Scorer:
    """The weighted sum of the prior, the process, the discriminant and the mixture. It can be traced.

    Where images were labelled "none of these", that is a last column beyond the prior's.
    """

    layout: Layout
    described: Tensor  # (columns,) bool
    process: Process | None  # there is none without labels
    discriminant: Discriminant | None  # nor while few images have one
    mixture: Mixture | None  # there is none without unlabelled images
    weights: Tensor  # (4,)
    excluded: Tensor  # (columns,): far below 0 for a class that nothing is known of
    scale: Tensor  # (): calibrates the sum

    def __call__(self, features: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
        """The images' points and logits."""
        points, prior = self.layout(features, log_prior(prior, self.described))
        return points, self.logits(points, prior)

    def logits(self, points: Tensor, prior: Tensor) -> Tensor:
        """Of images that the layout has placed."""
        logits = self.weights[0] * prior + self.excluded
        if self.process is not None:
            logits = logits + self.weights[1] * self.process(points, prior)
        for weight, part in (self.weights[2], self.discriminant), (self.weights[3], self.mixture):
            if part is not None:
                logits = logits + weight * part(points)
        return self.scale * logits


def log_prior(prior: Tensor, described: Tensor) -> Tensor:
    """The prior's log-probabilities. A class that it does not know gets what a true class gets on average."""
    logits = pad(prior.float(), (0, len(described) - prior.shape[1]))
    own = logits.masked_fill(~described, -1e4).log_softmax(1)
    return torch.where(described, own, (own.exp() * own).sum(1, keepdim=True))
