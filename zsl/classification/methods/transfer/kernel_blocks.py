"""The kernel between many images and the centres, a block at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import free_memory
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.classification.inputs.sampling import choose_centres
from zsl.classification.inputs.training_set import TrainingSet
from zsl.classification.methods.transfer.problem import ImageSample
from zsl.distributed import shard
from zsl.kernels import Kernel

SAMPLE, SAMPLE_A_CLASS = 24_000, 150  # images that stand for all, where those are over twice as many
MOST_KEPT_ON_HOST = 2 * 2**30  # bytes


def blocks_and_sample(
    kernel: Kernel, data: TrainingSet, centres: Tensor, seed: int
) -> tuple["KernelBlocks", ImageSample | None]:
    """All the images' blocks and, where they are many, a sample's. The ones read at every step are kept."""
    room = free_memory(centres.device) // 2
    room = room if centres.is_cuda else min(room, MOST_KEPT_ON_HOST)
    count = max(SAMPLE, SAMPLE_A_CLASS * len(data.classes), 2 * len(centres))
    if len(data.images) <= 2 * count:
        return KernelBlocks(kernel, data.images, centres, room), None
    sampled = KernelBlocks(kernel, data.images, centres, room, choose_centres(data.codes, count, seed))
    return KernelBlocks(kernel, data.images, centres, 0), ImageSample(sampled, count / len(data.images))


class KernelBlocks:
    """This process's share of the images, or of the `chosen` ones, as (rows, block) pairs.

    Blocks are kept while they fit in `room` bytes. The rest are computed again on each pass.
    """

    def __init__(
        self,
        kernel: Kernel,
        images: FeatureRows,
        centres: Tensor,
        room: int,
        chosen: np.ndarray | None = None,
    ) -> None:
        self.kernel, self.images, self.centres, self.room, self.chosen = kernel, images, centres, room, chosen
        self.kept: dict[int, tuple[slice | Tensor, Tensor]] = {}

    def __iter__(self) -> Iterator[tuple[slice | Tensor, Tensor]]:
        count = len(self.images if self.chosen is None else self.chosen)
        for places in self.images.blocks(shard(count), "learning the transfer"):
            yield self.kept.get(places.start) or self._compute(places)

    def _compute(self, places: slice) -> tuple[slice | Tensor, Tensor]:
        rows = places if self.chosen is None else self.chosen[places]
        block = self.kernel(self.images[rows], self.centres).detach().to(self.centres)
        pair = rows if isinstance(rows, slice) else torch.from_numpy(rows).to(block.device), block
        if block.nbytes <= self.room:
            self.kept[places.start], self.room = pair, self.room - block.nbytes
        return pair
