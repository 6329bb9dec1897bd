"""What was learned from the evidence."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from zsl.classification.evidence.asking import most_worth_labelling
from zsl.classification.evidence.images import BLOCK, distinct, fingerprints
from zsl.classification.evidence.labelled import Labelled
from zsl.classification.evidence.layout import PlacedImages
from zsl.classification.evidence.likeness import Likeness
from zsl.classification.evidence.scorer import Scorer
from zsl.storage import stored

MOST_CONSIDERED = 10_000  # by `suggest`


@stored("posterior", "scorer", "labelled", "likeness")
@dataclass(frozen=True, eq=False)
class Posterior:
    """Its methods take features with the prior's logits of them. `logits` and `known` can be traced."""

    scorer: Scorer | None  # with no image there is none, and the prior stands
    labelled: Labelled
    likeness: Likeness | None = None
    # These are not saved. They spare `suggest` and the next `learn` the search for neighbours.
    placed: PlacedImages | None = field(default=None, repr=False)
    placed_prior: Tensor | None = field(default=None, repr=False)

    def logits(self, features: Tensor, prior: Tensor) -> Tensor:
        return prior if self.scorer is None else self.scorer(features, prior)[1][:, : prior.shape[1]]

    @property
    def can_tell_unknown(self) -> bool:
        return self.likeness is not None

    def known(self, features: Tensor, prior: Tensor, keep: float = 0.95) -> Tensor:
        """(n,) bool: true for about the share `keep` of the classes' images."""
        assert self.scorer is not None and self.likeness is not None
        known = self.likeness.passes(self.scorer.layout.space.uncentred(features), keep)
        if len(self.scorer.described) == prior.shape[1]:
            return known
        return known & (self.scorer(features, prior)[1].argmax(1) < prior.shape[1])

    @property
    def held_out(self) -> Tensor:
        return self.labelled.held_out

    def label_errors(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.labelled.errors()

    def accuracy(self) -> tuple[float, float, float] | None:
        return self.labelled.accuracy()

    def suggest(self, features: Tensor, prior: Tensor, n: int) -> Tensor:
        """Up to `n` rows, the most worth labelling first. None has a label, and no two are copies."""
        prints = fingerprints(features)
        rows = distinct(prints)[0]
        rows = rows[~torch.isin(prints[rows], self.labelled.prints)]
        rows = rows[: max(n, MOST_CONSIDERED)]
        assert self.scorer is not None, "learn from the images first, as unlabelled ones"
        if (
            self.placed
            and self.placed_prior is not None
            and torch.isin(prints[rows], self.placed.prints).all()
        ):
            places = torch.searchsorted(self.placed.prints, prints[rows])
            points = self.placed.points[places]
            logits = self.scorer.logits(points, self.placed_prior[places])
        else:
            scored = [self.scorer(features[block], prior[block]) for block in rows.split(BLOCK)]
            points, logits = (torch.cat(each) for each in zip(*scored, strict=True))
        labelled = points[:0] if self.scorer.process is None else self.scorer.process.centres
        return rows[most_worth_labelling(points, logits, labelled, n)]
