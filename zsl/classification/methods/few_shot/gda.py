"""Gaussian discriminant analysis, added to the text classifier."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.methods.few_shot.base import NearestText, best_of, one_hot

ALPHAS = 1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0, 100.0


@dataclass(kw_only=True)
class GDA(NearestText):
    """The logits are 100 xWᵀ + α (x Σ⁻¹ μ − ½ μᵀ Σ⁻¹ μ), for class means μ and one shared covariance Σ.

    The precision is the ridge-type estimate d ((N − 1) Σ + tr(Σ) I)⁻¹. α is searched on the validation
    images. A class with no image borrows the labelled images that are nearest to its text embedding.

    Args:
        alpha: the value to use where there is no validation image.
        neighbours: how many images such a class borrows.

    References:
        Wang et al., A Hard-to-Beat Baseline for Training-free CLIP-based Adaptation,
        https://arxiv.org/abs/2402.04087
    """

    alpha: float = 0.1
    neighbours: int = 64

    def learn(self, names: list[str]) -> None:
        self.alpha_ = self.alpha
        if self.validation_:
            x, labels = self.validation_
            text, gaussian = super().scorer(names)(x), self._discriminant(names)(x)
            best = best_of((text + alpha * gaussian for alpha in ALPHAS), one_hot(labels, names, x))
            self.alpha_ = ALPHAS[best]

    def scorer(self, names: list[str]) -> Callable[[Tensor], Tensor]:
        text = super().scorer(names)
        if not len(self.x_):
            return text
        gaussian = self._discriminant(names)
        return lambda x: text(x) + self.alpha_ * gaussian(x)

    def _discriminant(self, names: list[str]) -> Callable[[Tensor], Tensor]:
        members = one_hot(self.labels_, names, self.x_)
        nearest = (self.x_ @ self.texts(names).T).topk(min(self.neighbours, len(self.x_)), dim=0).indices
        borrowed = torch.zeros_like(members).scatter(0, nearest, 1.0)
        rows, classes = torch.where(members.any(0), members, borrowed).nonzero().T
        x, width = self.x_[rows].double(), self.x_.shape[1]
        means = x.new_zeros(len(names), width).index_add(0, classes, x) / classes.bincount()[:, None]
        # One image a class shows no spread within classes, so that of all the images stands in for it.
        residuals = x - (means[classes] if len(x) > len(names) else x.mean(0))
        scatter = residuals.T @ residuals
        ridge = scatter.trace() / max(len(x) - 1, 1) + torch.finfo(torch.float32).eps
        weights = width * torch.linalg.solve(scatter + ridge * torch.eye(width).to(x), means.T)
        bias = -0.5 * (means.T * weights).sum(0)
        return lambda images: (images.double() @ weights + bias).float()
