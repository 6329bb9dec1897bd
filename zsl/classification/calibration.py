"""Calibration: seen and new classes' scores on the scale of log-probabilities, from seen data alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.classification.classifier import Classifier, WeightedColumns
from zsl.classification.holdout import HeldOutScores
from zsl.classification.pipeline import CalibratedClassifier
from zsl.priors import fit_map
from zsl.storage import stored

# The deviation of each scale's prior, which keeps it finite where nothing is misclassified.
SCALE_PRIOR = 10.0
OFFSET_PRIOR = 1_000.0  # all but flat


@stored("calibration", "seen_scale", "new_scale", "offset")
@dataclass(frozen=True)
class Calibration:
    """Logits: `seen_scale` × score for a seen class, `new_scale` × score + `offset` for a new one."""

    seen_scale: float
    new_scale: float
    offset: float

    @staticmethod
    @torch.inference_mode(False)
    def fit(trials: Sequence[HeldOutScores]) -> "Calibration":
        """By maximum likelihood. The seen and the new classes weigh half each, and alike among themselves."""
        (seen_spread, seen_mean), (new_spread, new_mean) = (
            _spread_and_mean([trial[side] for trial in trials]) for side in (0, 1)
        )
        images = sum(len(trial.targets) for trial in trials)
        # Autograd needs copies of tensors that were made in inference mode.
        cases = [
            (
                (seen.double() - seen_mean) / seen_spread,
                (new.double() - new_mean) / new_spread,
                targets.clone(),
            )
            for seen, new, targets in trials
        ]

        def negative_log_likelihood(weights: Tensor) -> Tensor:
            losses = [
                cross_entropy(
                    torch.cat([seen * weights[0], new * weights[1] + weights[2]], 1),
                    targets,
                    _class_weights(targets, seen.shape[1], new.shape[1]),
                )
                for seen, new, targets in cases
            ]
            return images * torch.stack(losses).mean()

        mean, lowest = torch.zeros(3, dtype=torch.float64), torch.tensor([1e-3, 1e-3, -torch.inf])
        deviation = torch.tensor([SCALE_PRIOR, SCALE_PRIOR, OFFSET_PRIOR])
        found = fit_map(
            negative_log_likelihood, mean, deviation, lowest=lowest, max_iter=200, tolerance=1e-13
        )
        seen_scale, new_scale = found[0].item() / seen_spread, found[1].item() / new_spread
        return Calibration(
            seen_scale, new_scale, found[2].item() - new_scale * new_mean + seen_scale * seen_mean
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
        columns = {name: at for at, name in enumerate(new.classes_.tolist())}
        side = new, columns, self.new_scale, self.offset
        return CalibratedClassifier.of(WeightedColumns.of(list(columns), [side], new.preparation, new.device))


def _spread_and_mean(scores: Sequence[Tensor]) -> tuple[float, float]:
    spread, mean = torch.std_mean(torch.cat([each.flatten() for each in scores]).double(), correction=0)
    return float(spread) or 1.0, float(mean)


def _class_weights(targets: Tensor, seen: int, new: int) -> Tensor:
    weights = (1 / targets.bincount(minlength=seen + new).double()).nan_to_num(posinf=0)
    return torch.cat([side / side.count_nonzero() for side in weights.split([seen, new])])
