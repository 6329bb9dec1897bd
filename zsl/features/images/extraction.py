"""One pass over the images for all of an extractor's networks. The main thread handles only whole batches."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from zsl.arrays import require_memory
from zsl.distributed import gather, rank, shard
from zsl.errors import DataError, LimitError, ZslError
from zsl.features.cache import Cache
from zsl.features.images import gpu
from zsl.features.images.base import ImageFeatures, Images, ImageSource, as_sequence
from zsl.features.images.reading import Batch, Chunk, Reader, Stage

IMAGES_A_CHUNK = 32
MOST_WORKERS = 16  # more would only queue for the interpreter
Combine = Callable[[list[np.ndarray], Sequence[ImageSource]], np.ndarray]
Pending = list[Callable[[], np.ndarray]]


class Plan(NamedTuple):
    """An extractor's stages, and how their rows for some images become its features."""

    stages: Sequence[Stage]
    combine: Combine = lambda rows, _: rows[0]


class Block(NamedTuple):
    """The features of a run of images."""

    places: list[int]  # of the readable ones, among all that were given
    features: np.ndarray
    digests: list[str]
    faults: dict[int, ZslError]  # why each of the others cannot be read


class Extractor:
    """The base of the extractors that can share a pass over the images."""

    def plan(self) -> Plan:
        raise NotImplementedError

    def extract(self, images: Images) -> np.ndarray:
        """(n, d) in float32, from file paths, PIL images or open binary files."""
        return _whole(self.plan, images)[0]


def plan_of(extractor: ImageFeatures) -> Plan:
    """A user's own `extract` is called as it is."""
    if isinstance(extractor, Extractor) and type(extractor).extract is Extractor.extract:
        return extractor.plan()
    return Plan([], lambda _, images: np.asarray(extractor.extract(list(images))))


def extract_with_digests(extractor: ImageFeatures, images: Images) -> tuple[np.ndarray, list[str]]:
    """The features, and each image's `digest_of`, from one reading."""
    return _whole(lambda: plan_of(extractor), images)


def extract_blocks(extractor: ImageFeatures, images: Images) -> Generator[Block, None, None]:
    """The features a block at a time and in order, with unreadable images reported and not raised."""
    return _blocks(plan_of(extractor), list(as_sequence(images)))


def _whole(planned: Callable[[], Plan], images: Images) -> tuple[np.ndarray, list[str]]:
    """The processes of a distributed run take a share of the images each, and all get every row."""
    if not (images := list(as_sequence(images))):
        raise DataError("There are no images to extract features from. Give at least one.")
    plan = planned()
    shared = any(stage.settings for stage in plan.stages)
    own = images[shard(len(images))] if shared else images
    features, digests = np.empty(0), list[str]()
    bar = tqdm(
        desc="features", total=len(own), unit="image", delay=2, mininterval=1, leave=False, disable=rank() > 0
    )
    with bar, closing(_blocks(plan, own)) as blocks:
        for block in blocks:
            if block.faults:
                raise block.faults[min(block.faults)]
            if not digests:
                what, needed = (
                    f"Holding the features of {len(own):,} images",
                    len(own) * block.features[0].nbytes,
                )
                require_memory(needed, torch.device("cpu"), what, "use fewer images or smaller features")
                features = np.empty((len(own), *block.features.shape[1:]), block.features.dtype)
            features[len(digests) : len(digests) + len(block.places)] = block.features
            digests += block.digests
            bar.update(len(block.places))
    shares = [share for share in gather((features, digests)) if share[1]] if shared else [(features, digests)]
    if len(shares) == 1:
        return shares[0]
    return np.concatenate([rows for rows, _ in shares]), [digest for _, some in shares for digest in some]


def _blocks(plan: Plan, images: Sequence[ImageSource]) -> Generator[Block, None, None]:
    """Worker threads read ahead, and another thread writes the cache."""
    stages = [stage._replace(device=_indexed(stage.device)) for stage in plan.stages]
    gpus = [stage for stage in stages if stage.device.type == "cuda"]
    workers = min(MOST_WORKERS, usable_cores()) if gpus else torch.get_num_threads()
    size = max([IMAGES_A_CHUNK, *(stage.batch_size for stage in gpus)])
    size = max(1, min(size, 4 * math.ceil(len(images) / workers / 4)))
    runs = (range(start, min(start + size, len(images))) for start in range(0, len(images), size))
    cache, batch_sizes = Cache(), [stage.batch_size for stage in stages]
    read = Reader(stages, images, cache, workers)
    pool = ThreadPoolExecutor(
        workers, initializer=(lambda: torch.cuda.set_device(gpus[0].device)) if gpus else None
    )
    writer, writes = ThreadPoolExecutor(1), deque[Future[None]]()

    def finished(chunk: Chunk, launched: list[Pending]) -> Block:
        computed = [np.concatenate([wait() for wait in pending]) for pending in launched]
        if computed:
            writes.append(writer.submit(_store, cache, [batch.keys for batch in chunk.batches], computed))
        while len(writes) > 8:
            writes.popleft().result()
        return _block(plan, images, chunk, computed)

    try:
        ahead = deque(pool.submit(read, run) for run in islice(runs, workers + 1))
        running: deque[tuple[Chunk, list[Pending]]] = deque()
        while ahead:
            chunk = ahead.popleft().result()
            ahead.extend(pool.submit(read, run) for run in islice(runs, 1))
            running.append(
                (chunk, [_launched(stages[each.stage], each, batch_sizes) for each in chunk.batches])
            )
            # A GPU has the next chunk in its queue before the host waits for this one.
            while len(running) > bool(gpus and ahead):
                yield finished(*running.popleft())
        for write in writes:
            write.result()
    finally:
        pool.shutdown(cancel_futures=True)
        writer.shutdown()


@torch.inference_mode()
def _launched(stage: Stage, batch: Batch, batch_sizes: list[int]) -> Pending:
    """Start the network on each part of the batch. Running out of memory halves the later parts."""
    pending, start = [], 0
    while start < len(batch.rows):
        size = min(batch_sizes[batch.stage], len(batch.rows) - start)
        try:
            inputs = (gpu.uploaded(each[start : start + size], stage.device) for each in batch.inputs)
            pending.append(gpu.downloading(stage.compute(*inputs)))
            start += size
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate memory" not in str(
                error
            ):
                raise
            if size == 1:
                raise LimitError(
                    f"{stage.device} has too little memory for the backbone. Choose a smaller one."
                ) from error
            batch_sizes[batch.stage] = size // 2
    return pending


def _block(plan: Plan, images: Sequence[ImageSource], chunk: Chunk, computed: list[np.ndarray]) -> Block:
    if not chunk.places:
        return Block([], np.empty((0, 0), np.float32), [], chunk.faults)
    new = [(batch.stage, batch.rows, values) for batch, values in zip(chunk.batches, computed, strict=True)]
    rows: dict[int, np.ndarray] = {}
    for stage, places, values in chunk.cached + new:
        rows.setdefault(stage, np.empty((len(chunk.places), values.shape[1]), np.float32))[places] = values
    features = plan.combine(
        [rows[stage] for stage in sorted(rows)], list(map(images.__getitem__, chunk.places))
    )
    return Block(chunk.places, features, chunk.digests, chunk.faults)


def _store(cache: Cache, keys: list[list[bytes | None]], computed: list[np.ndarray]) -> None:
    pairs = (pair for batch in zip(keys, computed, strict=True) for pair in zip(*batch, strict=True))
    cache.write((key, row.tobytes()) for key, row in pairs if key)


def _indexed(device: torch.device) -> torch.device:
    """A new thread does not know which GPU is this process's own."""
    return torch.device("cuda", torch.cuda.current_device()) if str(device) == "cuda" else device


def usable_cores() -> int:
    """The cores that this process may use, which in a container or a job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
