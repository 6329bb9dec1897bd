"""TransCLIP: a Gaussian mixture of the unlabelled images, held to the text classifier and to a graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.methods.few_shot.base import BLOCK, NearestText, ScoreClassifier, best_of, one_hot

GAMMAS = 0.002, 0.01, 0.02, 0.2
TEMPERATURE = 50  # the authors divide the log-likelihood by it, and multiply γ
MOST_CONFIDENT = 8  # images that start a class's mean where it has no label
SAME_IMAGE = 1 - 1e-5  # a cosine


@dataclass(kw_only=True)
class TransCLIP(NearestText):
    """Alternates between the images' soft assignments z, and the mixture's means and diagonal covariance.

    z_i ∝ ŷ_i^λ exp(log p_i / 50 + Σ_j (w_ij + w_ji) z_j / 2k), where ŷ is the text classifier's softmax, p
    the Gaussians' density, and w the cosines to the k nearest images. λ is 1, or ½ with labelled images.
    Their weight γ in the mixture is searched on the validation images.

    The paper classifies only the unlabelled images. Any other image takes one such step from its nearest.

    Args:
        neighbours: k.
        rounds: updates of the mixture.
        steps: updates of z before each.
        gamma: the value to use where there is no validation image.

    References:
        Zanella et al., Boosting Vision-Language Models with Transduction, https://arxiv.org/abs/2406.01837
    """

    neighbours: int = 3
    rounds: int = 10
    steps: int = 5
    gamma: float = 0.02

    def predict_classifiers(
        self, descriptions: Mapping[str, Any], *, unlabelled: Any = None
    ) -> ScoreClassifier:
        names = list(descriptions)
        pile = self.x_[:0] if unlabelled is None else self.embed(unlabelled)
        # The labelled images count only where every class has some.
        labelled = np.isin(self.labels_, names) & np.isin(names, self.labels_).all()
        shots, targets = self.x_[torch.from_numpy(labelled)], one_hot(self.labels_[labelled], names, pile)
        validated = len(shots) and self.validation_
        gammas = GAMMAS if validated else (self.gamma,)
        solved = [self._solve(self.scorer(names), pile, shots, targets, gamma) for gamma in gammas]
        best = 0
        if validated:
            x, labels = validated
            best = best_of((each(x) for each in solved), one_hot(labels, names, x))
        self.gamma_ = gammas[best]
        return ScoreClassifier(np.array(names), self.embed, solved[best])

    def _solve(
        self, text: Callable[[Tensor], Tensor], pile: Tensor, shots: Tensor, targets: Tensor, gamma: float
    ) -> Callable[[Tensor], Tensor]:
        if not len(pile) + len(shots):
            return text
        z, power = text(pile).softmax(1), 0.5 if len(shots) else 1.0
        if len(shots):
            means = normalize(targets.T @ shots)
        else:
            confident = text(pile).log_softmax(1).topk(min(MOST_CONFIDENT, len(pile)), dim=0)
            means = normalize((confident.values.softmax(0)[..., None] * pile[confident.indices]).sum(0))
        variance = torch.full_like(means[0], 1 / self.width_)

        def own_terms(x: Tensor) -> Tensor:
            """All but the graph's. Terms that are the same for every class are left out."""
            likelihood = (x / variance) @ means.T - 0.5 * (means**2 / variance).sum(1)
            return power * text(x) + likelihood / TEMPERATURE

        if not len(pile):
            return own_terms
        images = torch.cat([pile, shots])
        cosines, nearest = self._nearest(pile, pile, skip=1)
        shot_cosines, shot_nearest = self._nearest(shots, pile)
        from_shots = _sent(shot_cosines, shot_nearest, targets, len(pile))
        for done in range(self.rounds + 1):
            fixed = own_terms(pile)
            for _ in range(self.steps):
                votes = (cosines[..., None] * z[nearest]).sum(1) + _sent(cosines, nearest, z, len(pile))
                logits = fixed + (votes + from_shots) / (2 * self.neighbours)
                z = logits.softmax(1)
            if done < self.rounds:
                weights = torch.cat([z / len(pile), targets * TEMPERATURE * gamma / max(len(shots), 1)])
                sums = weights.T @ images
                means = normalize(sums)
                squares = weights.sum(1) @ images**2 - 2 * (sums * means).sum(0) + weights.sum(0) @ means**2
                variance = (squares / weights.sum()).clamp_min(1e-8)

        def scores(x: Tensor) -> Tensor:
            cosines, nearest = self._nearest(x, pile)
            stepped = own_terms(x) + (cosines[..., None] * z[nearest]).sum(1) / self.neighbours
            return torch.where(cosines[:, :1] > SAME_IMAGE, logits[nearest[:, 0]], stepped).log_softmax(1)

        return scores

    def _nearest(self, x: Tensor, pile: Tensor, skip: int = 0) -> tuple[Tensor, Tensor]:
        """The cosines to each image's nearest in the pile, and their rows."""
        found = [(block @ pile.T).topk(min(self.neighbours + skip, len(pile))) for block in x.split(BLOCK)]
        cosines, rows = (torch.cat(column)[:, skip:] for column in zip(*found, strict=True))
        return cosines, rows


def _sent(cosines: Tensor, nearest: Tensor, z: Tensor, count: int) -> Tensor:
    """Σ_j w_ji z_j: what each of `count` images gets from those that have it among their nearest."""
    votes = (cosines[..., None] * z[:, None]).flatten(0, 1)
    return z.new_zeros(count, z.shape[1]).index_add(0, nearest.flatten(), votes)
