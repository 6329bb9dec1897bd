"""Putting seen and new classifiers on one scale, that of log-probabilities, with seen data alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.classification.classifier import Classifier
from zsl.classification.holdout import HeldOutScores
from zsl.classification.pipeline import CalibratedClassifier, Term
from zsl.storage import stored

# The deviation of each scale's prior, which keeps it finite where nothing is misclassified.
SCALE_PRIOR = 10.0


@stored("calibration", "seen_scale", "new_scale", "offset")
@dataclass(frozen=True)
class Calibration:
    """Logits: `seen_scale` × score for a seen class, `new_scale` × score + `offset` for a new one."""

    seen_scale: float
    new_scale: float
    offset: float

    @staticmethod
    @torch.inference_mode(False)
    @torch.enable_grad()
    def fit(trials: Sequence[HeldOutScores]) -> "Calibration":
        """By maximum likelihood. The seen and the new classes weigh half each, and alike among themselves."""
        (seen_spread, seen_mean), (new_spread, new_mean) = (
            _spread_and_mean([trial[side] for trial in trials]) for side in (0, 1)
        )
        images = sum(len(trial.targets) for trial in trials)
        free = torch.zeros(3, dtype=torch.float64, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [free], max_iter=50, tolerance_change=1e-12, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            scales = free[:2].exp()
            total = (scales / SCALE_PRIOR).square().sum() / (2 * images)
            for seen, new, targets in trials:
                seen = (seen.double() - seen_mean) / seen_spread * scales[0]
                new = (new.double() - new_mean) / new_spread * scales[1] + free[2]
                weights = class_weights(targets, seen.shape[1], new.shape[1])
                total = total + cross_entropy(torch.cat([seen, new], 1), targets, weights) / len(trials)
            total.backward()
            return total

        optimiser.step(loss)
        seen_scale, new_scale = free[0].exp().item() / seen_spread, free[1].exp().item() / new_spread
        return Calibration(
            seen_scale, new_scale, free[2].item() - new_scale * new_mean + seen_scale * seen_mean
        )

    @staticmethod
    def guess(scores: np.ndarray) -> "Calibration":
        """For when nothing can be held out: an image's best new score is put at the SVMs' boundary."""
        new_scores = torch.from_numpy(scores)
        scale = 1 / _spread_and_mean([new_scores])[0]
        return Calibration(2.0, scale, -scale * float(new_scores.amax(1).mean()))

    def logits(self, scores: HeldOutScores) -> Tensor:
        return torch.cat([self.seen_scale * scores.seen, self.new_scale * scores.new + self.offset], 1)

    def of_new(self, new: Classifier) -> CalibratedClassifier:
        """These classifiers of new classes, with probabilities."""
        names = new.classes_.tolist()
        return CalibratedClassifier.of(
            names, [Term.of(new, range(len(names)), self.new_scale)], [self.offset]
        )


def _spread_and_mean(scores: Sequence[Tensor]) -> tuple[float, float]:
    spread, mean = torch.std_mean(torch.cat([each.flatten() for each in scores]).double(), correction=0)
    return float(spread) or 1.0, float(mean)


def class_weights(targets: Tensor, seen: int, new: int) -> Tensor:
    weights = (1 / targets.bincount(minlength=seen + new).double()).nan_to_num(posinf=0)
    return torch.cat([side / side.count_nonzero() for side in weights.split([seen, new])])
