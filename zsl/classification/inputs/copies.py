"""Recognising an image by its features, which differ in their last digits from one extraction to the next."""

import numpy as np
import torch
from torch import Tensor

SKETCH_WIDTH = 16
# Of the rows' spread. bfloat16 and float32 differ by up to 0.03, and two photographs by 0.11 or more.
SAME_WITHIN = 0.05
FULL_WIDTH = 256  # narrower features come close by chance, so they must agree to more digits
LEAST_FOR_SPREAD = 8  # fewer rows may all be copies, so half their length stands in for their spread


def sketch(rows: Tensor) -> np.ndarray:
    """A random projection, in which a search tree finds copies quickly. It roughly keeps distances."""
    axes = torch.from_numpy(np.random.default_rng(0).normal(size=(rows.shape[1], SKETCH_WIDTH)))
    return torch.cat([block.cpu().double() @ axes for block in rows.split(2048)]).numpy()


def first_copies(sketches: np.ndarray, width: int) -> np.ndarray:
    """For each row, the first row that shows the same image. `width` is that of the features."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # Without exact copies, a thousand blank frames do not make a million pairs.
    distinct, places = np.unique(sketches, axis=0, return_inverse=True)
    radius = _radius(distinct, width)
    # Listing pairs is slow in so many dimensions, so it is left to the few rows that have a copy.
    nearest = KDTree(distinct).query(distinct, [2], distance_upper_bound=radius)[0][:, 0]
    copied = np.flatnonzero(np.isfinite(nearest))
    pairs = copied[KDTree(distinct[copied]).query_pairs(radius, output_type="ndarray")]
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(distinct),) * 2)
    groups = connected_components(links, directed=False)[1][places.ravel()]
    return np.unique(groups, return_index=True)[1][groups]


def find_copies(sketches: np.ndarray, among: np.ndarray, width: int) -> np.ndarray:
    """For each row, the row of `among` that shows the same image, or −1."""
    from scipy.spatial import KDTree

    if not len(sketches) or not len(among):
        return np.full(len(sketches), -1)
    radius = _radius(np.concatenate([among, sketches]), width)
    distances, rows = KDTree(among).query(sketches, distance_upper_bound=radius)
    return np.where(np.isfinite(distances), rows, -1)


def first_and_last(sketches: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The row at which each image first comes, ascending, and the row at which it last does."""
    first, last = first_copies(sketches, width), np.zeros(len(sketches), np.int64)
    np.maximum.at(last, first, np.arange(len(first)))
    return np.unique(first), last[np.unique(first)]


def _radius(sketches: np.ndarray, width: int) -> float:
    offsets = sketches - sketches.mean(0) if len(sketches) >= LEAST_FOR_SPREAD else sketches / 2
    spread = float(np.median(np.linalg.norm(offsets, axis=1)))
    return max(SAME_WITHIN * min(1.0, width / FULL_WIDTH) ** 2, 1e-5) * spread + 1e-12
