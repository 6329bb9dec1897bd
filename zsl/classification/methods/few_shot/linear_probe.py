"""Logistic regression on frozen features."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import normalize

from zsl.arrays import as_tensor
from zsl.classification.methods.few_shot.base import (
    EmbedNames,
    NearestText,
    ScoreClassifier,
    Validation,
    best_of,
    one_hot,
)


@dataclass(kw_only=True)
class LinearProbe:
    """Multinomial logistic regression by scikit-learn's L-BFGS, on all columns of the features.

    C is searched on the validation images: from 10⁻⁶ to 10⁶ in steps of two decades, and then in halved
    steps around the best, down to an eighth of a decade. Classes with no image are left to `NearestText`.

    Args:
        C: the inverse weight of the L2 penalty, where there is no validation image.
        first_width: the first backbone's columns. They and the rest are each scaled to unit length.

    References:
        Radford et al., Learning Transferable Visual Models From Natural Language Supervision,
        https://arxiv.org/abs/2103.00020, appendix A.3
    """

    C: float = 100.0
    first_width: int = 768

    def fit(
        self,
        features: Any,
        labels: Any,
        descriptions: Mapping[str, Any],
        *,
        embed_names: EmbedNames,
        validation: Validation | None = None,
    ) -> "LinearProbe":
        x, self.classes_, self.embed_names_ = self._embed(features), np.unique(labels).tolist(), embed_names
        if len(self.classes_) < 2:
            return self
        # The weights lie in the span of the images, which is far narrower than the features.
        basis = torch.linalg.qr(x.T).Q

        @cache
        def fitted(exponent: float) -> tuple[Tensor, Tensor]:
            # For two classes scikit-learn fits the difference of the weights, which halves the penalty.
            strength = 10**exponent * (2 if len(self.classes_) == 2 else 1)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # the paper stops at 1,000 steps too
                model = LogisticRegression(C=strength, max_iter=1000).fit((x @ basis).numpy(), labels)
            weights, bias = basis @ torch.from_numpy(model.coef_).T, torch.from_numpy(model.intercept_)
            sides = torch.tensor([-0.5, 0.5]) if len(bias) == 1 else 1
            return weights * sides, bias * sides

        best = float(np.log10(self.C))
        if validation:
            held, targets = self._embed(validation[0]), one_hot(np.asarray(validation[1]), self.classes_, x)
            exponents = [-6.0, -4.0, -2.0, 0.0, 2.0, 4.0, 6.0]
            for step in 1, 0.5, 0.25, 0.125, 0:
                best = exponents[best_of((held @ w + b for w, b in map(fitted, exponents)), targets)]
                exponents = [best, max(best - step, -6), min(best + step, 6)]
        self.C_, (self.weights_, self.bias_) = 10**best, fitted(best)
        return self

    def predict_classifiers(self, descriptions: Mapping[str, Any]) -> ScoreClassifier:
        names = list(descriptions)
        if len(self.classes_) < 2 or not set(names) <= set(self.classes_):
            none = np.empty((0, self.embed_names_(names).shape[1]))
            return (
                NearestText()
                .fit(none, [], descriptions, embed_names=self.embed_names_)
                .predict_classifiers(descriptions)
            )
        columns = [self.classes_.index(name) for name in names]
        return ScoreClassifier(
            np.array(names), self._embed, lambda x: (x @ self.weights_ + self.bias_)[:, columns]
        )

    def _embed(self, features: Any) -> Tensor:
        blocks = as_tensor(features, "The features", torch.float64).cpu().tensor_split([self.first_width], 1)
        return torch.cat([normalize(block) for block in blocks], 1)
