"""Where images lie, with the prior's logits of them, once both are smoothed over the graph."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.evidence.graph import Graph, Links
from zsl.classification.evidence.images import BLOCK, sketch
from zsl.classification.evidence.space import Space
from zsl.storage import stored

MOST_ANCHORS = 3_072


@stored("evidence_layout", "space", "graph", "points", "prior")
@dataclass(frozen=True, eq=False)
class Layout:
    """Places a later image by the same step that placed those of the evidence."""

    space: Space
    graph: Graph | None  # there is none without unlabelled images
    points: Tensor | None = None  # the anchors', smoothed
    prior: Tensor | None = None

    def __call__(self, features: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
        points = self.space(features)
        if self.graph is None or self.points is None or self.prior is None:
            return points, prior
        links = self.graph.links(points)
        return normalize(links.step(points, self.points)), links.step(prior, self.prior)


@dataclass(frozen=True, eq=False)
class PlacedImages:
    """The evidence's images in their layout. No label or name enters it, so it outlasts a change of those."""

    prints: Tensor  # ascending
    space: Space
    points: Tensor
    sketches: Tensor  # of the points before they were smoothed
    graph: Graph | None = None
    links: Links | None = None
    settled: Tensor | None = None  # the anchors' points, smoothed

    @staticmethod
    def of(
        sources: tuple[Tensor, Tensor], rows: Tensor, prints: Tensor, split: int | None, smooth: bool
    ) -> "PlacedImages":
        """Place these `rows` of both sources. They come by their prints, so the first are a sample."""
        sample = rows_of(sources, rows[:MOST_ANCHORS])
        space = Space.fit(sample, split)
        points = sample.new_empty(len(rows), sample.shape[1], dtype=torch.float32)
        for block, out in zip(rows.split(BLOCK), points.split(BLOCK), strict=True):
            out.copy_(space(rows_of(sources, block)))
        sketches = sketch(points)
        if not smooth:
            return PlacedImages(prints, space, points, sketches)
        graph, own = Graph.fit(points[:MOST_ANCHORS].clone())
        settled = own.settled(graph.anchors)
        parts = [own, *(graph.links(block) for block in points[MOST_ANCHORS:].split(BLOCK))]
        links = Links(torch.cat([each.anchors for each in parts]), torch.cat([each.shares for each in parts]))
        for at, block in enumerate(points.split(BLOCK)):
            block.copy_(normalize(links[at * BLOCK : (at + 1) * BLOCK].step(block, settled)))
        return PlacedImages(prints, space, points, sketches, graph, links, settled)

    def layout(self, prior: Tensor) -> tuple[Layout, Tensor]:
        """The layout for this prior of the images, and that prior smoothed."""
        if self.links is None:
            return Layout(self.space, None), prior
        settled = self.links[:MOST_ANCHORS].settled(prior[:MOST_ANCHORS])
        return Layout(self.space, self.graph, self.settled, settled), self.links.step(prior, settled)


def rows_of(sources: tuple[Tensor, Tensor], rows: Tensor) -> Tensor:
    """Rows of two tensors as if they were one, without the memory for that."""
    first, second = sources
    if not len(first) or not len(second):
        return (first if len(first) else second)[rows]
    inside = (rows < len(first))[:, None]
    return torch.where(
        inside, first[rows.clamp_max(len(first) - 1)], second[(rows - len(first)).clamp_min(0)]
    )
