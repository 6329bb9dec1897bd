"""A cache of one row of numbers an image, keyed by the image's content and the extractor's settings."""

import hashlib
import json
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image
from tqdm import tqdm

from zsl.distributed import gather, rank, shard
from zsl.errors import ZslError, ZslWarning
from zsl.features.images.base import ImageSource, Prepare, prepared_batches, require_some
from zsl.files import cache_dir

Compute: TypeAlias = Callable[[np.ndarray], np.ndarray]

FORMAT_VERSION = 2


def check_batch_size(batch_size: int | None) -> None:
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise ZslError(f"The batch size must be a whole number from 1, not {batch_size}.")


def content_key(image: ImageSource) -> str:
    """A digest of a file's bytes or an image's pixels: a moved file is a hit, an edited one a miss."""
    if isinstance(image, Image.Image):
        header = repr((image.mode, image.size, image.getpalette(), image.info.get("transparency")))
        return hashlib.sha256(header.encode() + image.getexif().tobytes() + image.tobytes()).hexdigest()
    try:
        return hashlib.sha256(Path(image).read_bytes()).hexdigest()
    except OSError as error:
        raise ZslError(f"Cannot read the image {image}: {error.strerror}. Check the path.") from error


class FeatureCache:
    """The rows computed so far under some settings, in a folder of their own.

    Each row is a file, named by its key. So a look-up costs the same however many there are, and runs that
    share the folder need no lock: at worst both compute a row.
    """

    def __init__(self, name: str, settings: Mapping[str, object]) -> None:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        self.name, self.writable = name, True
        self.folder = cache_dir() / f"features-v{FORMAT_VERSION}" / f"{name}-{digest[:16]}"

    def rows(
        self, images: Sequence[ImageSource], prepare: Prepare, compute: Compute, batch_size: int
    ) -> np.ndarray:
        """One float32 row an image, in order. Those not cached are prepared, and computed in batches.

        The processes of a distributed run take a share of the images each, and all get every row.
        """
        require_some(images)
        own = list(images)[shard(len(images))]
        keys = [content_key(image) for image in own]
        found = {key: row for key in set(keys) if (row := self._stored(key)) is not None}
        missing = {key: image for key, image in zip(keys, own, strict=True) if key not in found}
        with (
            closing(prepared_batches(list(missing.values()), prepare, batch_size)) as batches,
            tqdm(
                missing, self.name, unit="image", delay=2, mininterval=1, leave=False, disable=rank() > 0
            ) as progress,
        ):
            for key, row in zip(progress, chain.from_iterable(map(compute, batches)), strict=True):
                found[key] = row
                self._store(key, row)
        shares = gather([found[key] for key in keys])
        return np.stack([row for share in shares for row in share], dtype=np.float32)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:]}.npz"

    def _stored(self, key: str) -> np.ndarray | None:
        """A file that is damaged, or is still being written, fails its zip checksum and counts as absent."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as stored:
                return stored["row"]
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def _store(self, key: str, row: np.ndarray) -> None:
        if not self.writable:
            return
        try:
            self._path(key).parent.mkdir(parents=True, exist_ok=True)
            np.savez(self._path(key), row=row)
        except OSError as error:
            self.writable = False
            advice = "The run goes on without it; set ZSL_CACHE_DIR to a folder with room."
            warnings.warn(f"Cannot write to {self.folder}: {error.strerror}. {advice}", ZslWarning, 1)
