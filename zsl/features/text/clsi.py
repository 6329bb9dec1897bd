"""Clustered latent semantic indexing (Zeimpekis and Gallopoulos, 2005)."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.errors import SettingError, check_number
from zsl.features.text.base import TextFeatures, Texts
from zsl.features.text.tfidf import Tfidf
from zsl.storage import stored


@stored("clsi", "features", "n_clusters", "keep", "random_state", "projection_", fitted_features="features_")
@dataclass
class CLSI:
    """Least-squares coordinates in a basis of the leading singular vectors of each cluster of seen texts.

    `features` is TF-IDF by default. A cluster of k texts gives `keep` × k vectors, rounded up.
    """

    features: TextFeatures | None = None
    n_clusters: int = 4
    keep: float = 0.8
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("CLSI's n_clusters", self.n_clusters, least=1)
        check_number("CLSI's keep", self.keep, above=0)
        if self.keep > 1:
            raise SettingError(f"CLSI's keep is a share of each cluster's texts, up to 1, not {self.keep}.")

    def fit(self, descriptions: Sequence[Texts]) -> "CLSI":
        fitted = copy(self)
        fitted._learn(descriptions)
        return fitted

    def transform(self, descriptions: Sequence[Texts]) -> Tensor:
        return torch.as_tensor(self.features_.transform(descriptions)).to(self.projection_) @ self.projection_

    def _learn(self, descriptions: Sequence[Texts]) -> None:
        self.features_: TextFeatures = (Tfidf() if self.features is None else self.features).fit(descriptions)
        vectors = torch.as_tensor(self.features_.transform(descriptions)).double()
        clusters = self._clusters(vectors)
        basis = torch.cat([self._leading(vectors[clusters == cluster]) for cluster in clusters.unique()])
        self.projection_: Tensor = torch.linalg.pinv(basis, rtol=1e-6).float()

    def _clusters(self, vectors: Tensor) -> Tensor:
        from sklearn.cluster import KMeans

        # Sorted and without repeats, so that neither the classes' order nor identical texts disturb k-means.
        distinct, place = vectors.unique(dim=0, return_inverse=True)
        k_means = KMeans(min(int(self.n_clusters), len(distinct)), n_init=4, random_state=self.random_state)
        return torch.from_numpy(k_means.fit_predict(distinct.cpu().numpy())).to(vectors.device)[place]

    def _leading(self, vectors: Tensor) -> Tensor:
        _, values, directions = torch.linalg.svd(vectors, full_matrices=False)
        return directions[values > 1e-6 * values[0]][: math.ceil(self.keep * len(vectors))]
