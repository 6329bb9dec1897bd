"""Codebooks of patch descriptors, learned from synthetic images so that no class can leak into them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from zsl.features.images.match_kernels import MatchKernel

PYRAMID = (1, 2, 3, 4)
CELLS = sum(side**2 for side in PYRAMID)
_PATCHES_A_WORD, _SIDE, _LEAVES = 15, 96, 60


def dead_leaves(count: int) -> Tensor:
    """(count, 96, 96, 3) pictures of overlapping, shaded ellipses, with a photograph's statistics."""
    random = np.random.RandomState(0)  # NumPy promises that this generator's stream will never change
    place = np.mgrid[:_SIDE, :_SIDE].transpose(1, 2, 0)
    pictures = np.empty((count, _SIDE, _SIDE, 3))
    for picture in pictures:
        picture[:] = random.uniform(0, 255)
        for radius in np.geomspace(_SIDE, 3, _LEAVES):
            offset = place - random.uniform(0, _SIDE, 2)
            inside = np.square(offset @ random.normal(size=(2, 2))).sum(-1) < radius**2 / 2
            grey = random.uniform(0, 255)
            colour = grey + random.normal(size=3) * random.exponential(0.2) * (grey + 20)
            shading = offset[inside] @ random.normal(size=(2, 1)) * 0.5
            picture[inside] = colour + shading + random.normal(size=shading.shape) * random.exponential(8)
    blurred = avg_pool2d(torch.from_numpy(pictures).movedim(-1, 1), 3, 1, 1, count_include_pad=False)
    return blurred.movedim(1, -1).clamp(0, 255).round()


@dataclass(frozen=True)
class Codebook:
    words: Tensor  # (words, 200)
    temperature: float

    @classmethod
    def learn(cls, kind: str, pictures: Tensor, size: int, device: torch.device) -> "Codebook":
        """k-means in float64 from a fixed start, so that every machine finds the same words."""
        from sklearn.cluster import KMeans

        describe = MatchKernel.of(kind, torch.device("cpu"), torch.float64)
        patches = torch.cat([describe(picture[None]).flatten(0, 2) for picture in pictures]).numpy()
        start = patches[np.random.RandomState(0).permutation(len(patches))[:size]]
        clusters = KMeans(size, init=start, n_init=1, max_iter=6, tol=0).fit(patches)
        words = torch.from_numpy(clusters.cluster_centers_).to(device, torch.float32)
        return cls(words, clusters.inertia_ / len(patches) / 2)

    def pooled(self, descriptors: Tensor) -> Tensor:
        """(n, side, side, 200) -> (n, 30 × words), of unit length.

        Each patch shares one vote among the words, by exp(−distance² / temperature). The votes are summed
        in each cell of the pyramid, and the square root keeps a plain background from drowning the rest.
        """
        closeness = 2 * descriptors.flatten(1, 2) @ self.words.T - self.words.square().sum(1)
        votes = closeness.div_(self.temperature).softmax(-1)
        cells = _cells(descriptors.shape[1], votes.device)
        return (cells @ votes / cells.sum()).sqrt().flatten(1)


def pictures_for(words: int) -> Tensor:
    """Enough synthetic pictures to learn this many words. Each has 11 × 11 patches."""
    return dead_leaves(words * _PATCHES_A_WORD // 11**2 + 4)


def _cells(side: int, device: torch.device) -> Tensor:
    """(30, side²): 1 where a patch's centre lies in a cell."""
    centres = torch.arange(side, device=device) + 0.5
    bands = [torch.eye(count, device=device)[:, (centres * count / side).long()] for count in PYRAMID]
    return torch.cat([torch.kron(band.contiguous(), band.contiguous()) for band in bands])
