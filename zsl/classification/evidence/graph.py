"""Smoothing over each image's nearest neighbours, as in label spreading (Zhou et al., 2004)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.storage import stored

NEIGHBOURS = 6
SPREAD = 0.6  # the most that an image takes from its neighbours
OWN_WEIGHT = 0.3  # of an image, where a link weighs its cosine cubed. So an outlier stays as it is.
ONE_WAY = 0.1  # the weight of a link that the neighbour would not return
STEPS = 3
SAME_IMAGE = 0.9999  # a cosine


@dataclass(frozen=True, eq=False)
class Links:
    """Some images' nearest anchors, and the share that each image takes from them."""

    anchors: Tensor  # (n, k)
    shares: Tensor  # (n, k)

    def step(self, own: Tensor, of_anchors: Tensor) -> Tensor:
        """Mix each image's values with its neighbours'."""
        mixed = (1 - self.shares.sum(1, keepdim=True)) * own
        for at in range(self.anchors.shape[1]):
            mixed = mixed + self.shares[:, at, None] * of_anchors[self.anchors[:, at]]
        return mixed

    def settled(self, values: Tensor) -> Tensor:
        """The anchors' values after `STEPS`, where these are the anchors' own links."""
        smoothed = values
        for _ in range(STEPS):
            smoothed = self.step(values, smoothed)
        return smoothed

    def __getitem__(self, rows: slice) -> "Links":
        return Links(self.anchors[rows], self.shares[rows])


@stored("evidence_graph", "anchors", "reach")
@dataclass(frozen=True, eq=False)
class Graph:
    """Links any image to its nearest anchors: a sample of the images, so that the cost grows linearly."""

    anchors: Tensor  # (m, d), at unit length
    reach: Tensor  # (m,): the cosine to each one's furthest neighbour

    @staticmethod
    def fit(anchors: Tensor) -> tuple["Graph", Links]:
        """The graph, and the anchors' own links."""
        cosines, nearest = _nearest(anchors, anchors)
        graph = Graph(anchors, cosines[:, -1].clone())
        return graph, graph._links(cosines, nearest)

    def links(self, points: Tensor) -> Links:
        return self._links(*_nearest(points, self.anchors))

    def _links(self, cosines: Tensor, nearest: Tensor) -> Links:
        weights = _weights(cosines, self.reach[nearest])
        return Links(nearest, SPREAD * weights / (weights.sum(1, keepdim=True) + OWN_WEIGHT))


def _nearest(points: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
    cosines, nearest = (points @ anchors.T).topk(min(NEIGHBOURS + 1, len(anchors)))
    if len(anchors) > 1:  # an anchor is not its own neighbour
        is_anchor = cosines[:, :1] > SAME_IMAGE
        cosines, nearest = (torch.where(is_anchor, each[:, 1:], each[:, :-1]) for each in (cosines, nearest))
    return cosines, nearest


def _weights(cosines: Tensor, reach: Tensor) -> Tensor:
    # A ramp, so that rounding cannot tip a link that is just within reach.
    return cosines.clamp_min(0) ** 3 * (1 + 100 * (cosines - reach)).clamp(ONE_WAY, 1.0)
