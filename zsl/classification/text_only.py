"""The odds of classes that have only a text, beside classes that have labelled images.

With no unlabelled images to show where such a class lies, the evidence alone would give it next to nothing.
So it keeps the method's odds against the classes that the method was fitted on, unless the labels contradict
them: on an image that is all but labelled, and near a labelled image that it would take.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from zsl.classification.evidence.process import Regression, kernel
from zsl.classification.evidence.scorer import Scorer
from zsl.storage import stored

MOST_LIFT = 18.0  # over the evidence's own logits, before their calibration
MOST_TAKEN_BACK = 0.99


@stored("text_only_odds", "fitted", "text_only", "weights")
@dataclass(frozen=True, eq=False)
class TextOnlyOdds:
    fitted: Tensor  # (classes,) bool: those that the method was fitted on
    text_only: Tensor  # (classes,) bool
    weights: Tensor | None = None  # (the process's centres, 1): give the share that the labels take back

    def corrected(self, scorer: Scorer, positions: Tensor, logits: Tensor) -> "TextOnlyOdds":
        """Learn where these odds are wrong, from the labelled images and the `logits` that they get."""
        # A ramp, so that rounding cannot tip an image that is only just taken.
        wrong = (4 * self._log_odds(logits).sigmoid() - 1.5).clamp(0, 1)
        if scorer.process is None or not wrong.any():
            return self
        regression = Regression(scorer.layout.space(positions), scorer.process.centres)
        return replace(self, weights=regression.weights(wrong))

    def __call__(self, scorer: Scorer, positions: Tensor, logits: Tensor, method: Tensor) -> Tensor:
        """The posterior's `logits`, with those of the text-only classes from the `method`'s."""
        lifted = method - _total(method, self.fitted) + _total(logits, self.fitted)
        lift = _total(lifted, self.text_only) - _total(logits, self.text_only)
        logits = torch.where(self.text_only, lifted - (lift - MOST_LIFT * scorer.scale).clamp_min(0), logits)
        if self.weights is None or scorer.process is None:
            return logits
        near = kernel(scorer.layout.space(positions), scorer.process.centres) @ self.weights
        share = (3 * near - 0.75).clamp(1e-30, MOST_TAKEN_BACK)  # without the kernel's wide tails
        gained = softplus(share.log() + self._log_odds(logits))
        return logits + torch.where(self.text_only, (1 - share).log(), gained)

    def _log_odds(self, logits: Tensor) -> Tensor:
        return _total(logits, self.text_only) - _total(logits, ~self.text_only)


def _total(logits: Tensor, among: Tensor) -> Tensor:
    return logits.masked_fill(~among, -1e9).logsumexp(1, keepdim=True)
