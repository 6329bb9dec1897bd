"""Putting seen and new classifiers on one scale, that of log-probabilities, with seen data alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.classification.feature_rows import FeatureRows
from zsl.classification.kernel_classifier import KernelClassifier, class_array
from zsl.classification.transductive import MOST_IMAGES, adaptation
from zsl.storage import stored

SCALE_PRIOR = (
    10.0  # the deviation of each scale's prior, which keeps it finite where nothing is misclassified
)


@stored("calibrated_classifier", "classes_", "coefficients", "centres", "image_kernel")
@dataclass(frozen=True, eq=False, repr=False)
class CalibratedClassifier(KernelClassifier):
    """A `KernelClassifier` whose scores are log-probabilities, up to a constant for each image."""

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, d) -> (n, classes), in the order of `classes_`. Each row sums to 1."""
        return softmax(self.decision_function(features).astype(np.float64), axis=1)

    def adapted_to(self, features: Any) -> "CalibratedClassifier":
        """Transductive: a classifier that has learned from these unlabelled images.

        It assumes that they show each of its classes, about equally often, and nothing else.
        """
        rows = FeatureRows(features, self.centres.device, self.centres.shape[1])
        drawn = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_IMAGES])
        images = rows[drawn] if len(rows) else self.centres[:0]
        logits = torch.from_numpy(self.decision_function(images)).to(images)
        weights, bias = adaptation(logits, images, self.image_kernel)
        own = self.coefficients
        coefficients = torch.cat([own[:, :-1], weights, own[:, -1:] + bias[:, None]], 1)
        centres = torch.cat([self.centres, images])
        return CalibratedClassifier(self.classes_, coefficients, centres, self.image_kernel)


class Rehearsal(NamedTuple):
    """The scores of a model trained without some seen classes, on images that it was not trained on."""

    seen: Tensor  # (images, the classes kept)
    new: Tensor  # (images, the classes held out)
    targets: Tensor  # columns of the two side by side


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
    def fit(rehearsals: Sequence[Rehearsal]) -> "Calibration":
        """By maximum likelihood. The seen and the new classes weigh half each, and alike among themselves."""
        (seen_spread, seen_mean), (new_spread, new_mean) = (
            _spread_and_mean([rehearsal[side] for rehearsal in rehearsals]) for side in (0, 1)
        )
        images = sum(len(rehearsal.targets) for rehearsal in rehearsals)
        free = torch.zeros(3, dtype=torch.float64, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [free], max_iter=50, tolerance_change=1e-12, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            scales = free[:2].exp()
            total = (scales / SCALE_PRIOR).square().sum() / (2 * images)
            for seen, new, targets in rehearsals:
                seen = (seen.double() - seen_mean) / seen_spread * scales[0]
                new = (new.double() - new_mean) / new_spread * scales[1] + free[2]
                weights = _class_weights(targets, seen.shape[1], new.shape[1])
                total = total + cross_entropy(torch.cat([seen, new], 1), targets, weights) / len(rehearsals)
            total.backward()
            return total

        optimiser.step(loss)
        seen_scale, new_scale = free[0].exp().item() / seen_spread, free[1].exp().item() / new_spread
        return Calibration(
            seen_scale, new_scale, free[2].item() - new_scale * new_mean + seen_scale * seen_mean
        )

    @staticmethod
    def guess(new_scores: Tensor) -> "Calibration":
        """For when nothing can be held out: an image's best new score is put at the SVMs' boundary."""
        scale = 1 / _spread_and_mean([new_scores])[0]
        return Calibration(2.0, scale, -scale * float(new_scores.amax(1).mean()))

    def classifier(self, seen: KernelClassifier | None, new: KernelClassifier | None) -> CalibratedClassifier:
        """One classifier of the seen classes, then the new ones. Both must have the same centres."""
        sides = (seen, self.seen_scale, 0.0), (new, self.new_scale, self.offset)
        parts = [(part, scale, offset) for part, scale, offset in sides if part is not None]
        rows = []
        for part, scale, offset in parts:
            rows.append(part.coefficients * scale)
            rows[-1][:, -1] += offset
        classes = class_array([name for part, _, _ in parts for name in part.classes_.tolist()])
        return CalibratedClassifier(classes, torch.cat(rows), part.centres, part.image_kernel)


def _spread_and_mean(scores: Sequence[Tensor]) -> tuple[float, float]:
    spread, mean = torch.std_mean(torch.cat([each.flatten() for each in scores]).double(), correction=0)
    return float(spread) or 1.0, float(mean)


def _class_weights(targets: Tensor, seen: int, new: int) -> Tensor:
    weights = (1 / targets.bincount(minlength=seen + new).double()).nan_to_num(posinf=0)
    return torch.cat([side / side.count_nonzero() for side in weights.split([seen, new])])
