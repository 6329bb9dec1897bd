"""Direct attribute prediction (Lampert, Nickisch and Harmeling, 2009)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from zsl.classification.methods.baselines.base import BASELINE_FIELDS, Baseline, Settings
from zsl.classification.methods.baselines.linear_models import logistic_regressions
from zsl.classification.methods.baselines.seen import Scorer, SeenData
from zsl.classification.text.descriptions import Parsed
from zsl.errors import DataError
from zsl.storage import stored


@stored("dap", *BASELINE_FIELDS)
class DAP(Baseline):
    """A class's score is Σ ln p(aₘ | x) − ln p(aₘ) over its attribute values aₘ.

    Each attribute is thresholded at its mean over the seen classes, and has a logistic regression.
    """

    stages = ({"c": (10, 0.1, 1, 100)},)

    def _check_kind(self, descriptions: list[Parsed]) -> None:
        if not isinstance(descriptions[0], Tensor):
            raise DataError(
                "DAP learns a classifier for each attribute, and these descriptions are texts. "
                "Use baselines=texts, or describe the classes by attributes."
            )

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        c, threshold = settings["c"], seen.vectors.mean(0)
        prior = (seen.vectors > threshold).float().mean(0)
        varying = (prior > 0) & (prior < 1)
        if not varying.any():
            raise DataError("The seen classes all have the same attributes. Describe what tells them apart.")
        had, has = ((values > threshold)[:, varying].float() for values in (seen.vectors, vectors))
        weights = seen.recall(("logistic", c), lambda: logistic_regressions(seen.axes, had[seen.labels], c))
        log_prior = torch.where(has > 0, prior[varying], 1 - prior[varying]).log().sum(1)
        return Scorer(weights, AttributeEvidence(has, log_prior))


@stored("attribute_evidence", "has", "log_prior")
@dataclass(frozen=True)
class AttributeEvidence:
    """From the attributes' logits z to each class's score, by ln p(a | x) = a·z − softplus(z)."""

    has: Tensor  # (classes, attributes), 0 or 1
    log_prior: Tensor

    def __call__(self, logits: Tensor) -> Tensor:
        return logits @ self.has.T - softplus(logits).sum(1, keepdim=True) - self.log_prior
