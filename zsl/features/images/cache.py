"""A cache of one row of numbers an image, keyed by the image's content and the extractor's settings."""

import hashlib
import json
import uuid
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image
from tqdm import tqdm

from zsl.distributed import gather, rank, shard
from zsl.errors import ZslError, ZslWarning
from zsl.features.images.base import ImageSource
from zsl.files import atomic_write, cache_dir

Compute: TypeAlias = Callable[[Sequence[ImageSource]], np.ndarray]

# Rows to a file: the most work that a kill can lose.
CHUNK = 128
FORMAT_VERSION = 1


def check_batch_size(batch_size: int | None) -> None:
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise ZslError(f"The batch size must be a whole number from 1, not {batch_size}.")


def content_key(image: ImageSource) -> str:
    """A digest of a file's bytes or an image's pixels: a moved file is a hit, an edited one a miss."""
    if isinstance(image, Image.Image):
        # "as seen" sets these apart from rows that were cached before such images were turned upright.
        header = repr(("as seen", image.mode, image.size, image.getpalette(), image.info.get("transparency")))
        return hashlib.sha256(header.encode() + image.getexif().tobytes() + image.tobytes()).hexdigest()
    try:
        return hashlib.sha256(Path(image).read_bytes()).hexdigest()
    except OSError as error:
        raise ZslError(f"Cannot read the image {image}: {error.strerror}. Check the path.") from error


class FeatureCache:
    """The rows computed so far under some settings, in a folder of their own.

    Files are written whole, under a random name, and never changed. So a kill loses one chunk at most, and
    runs that share the folder need no lock: at worst both compute a row.
    """

    def __init__(self, name: str, settings: Mapping[str, object]) -> None:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        self.name = name
        self.folder = cache_dir() / f"features-v{FORMAT_VERSION}" / f"{name}-{digest[:16]}"

    def rows(self, images: Sequence[ImageSource], compute: Compute, batch_size: int) -> np.ndarray:
        """One float32 row an image, in order. `compute` gets the images that are not cached, in batches.

        The processes of a distributed run take a share of the images each, and all get every row.
        """
        if len(images) == 0:
            raise ZslError("There are no images to extract features from. Give at least one.")
        shares = gather(self._rows(list(images)[shard(len(images))], compute, batch_size))
        return np.stack([row for share in shares for row in share], dtype=np.float32)

    def _rows(self, images: Sequence[ImageSource], compute: Compute, batch_size: int) -> list[np.ndarray]:
        keys = [content_key(image) for image in images]
        missing = dict(zip(keys, images, strict=True))
        found: dict[str, np.ndarray] = {}
        for key, row in self._stored(missing):
            found[key] = row
            del missing[key]
        if missing:
            found.update(self._computed(missing, compute, batch_size))
        return [found[key] for key in keys]

    def _stored(self, wanted: Mapping[str, object]) -> Iterator[tuple[str, np.ndarray]]:
        for path in sorted(self.folder.glob("[!.]*.npz")):
            try:
                with path.open("rb") as file, np.load(file) as chunk:
                    hits = {key: at for at, key in enumerate(chunk["keys"].tolist()) if key in wanted}
                    rows = chunk["rows"][list(hits.values())] if hits else ()
            except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
                continue  # A damaged file only costs its rows, which are computed again.
            yield from zip(hits, rows, strict=True)

    def _computed(
        self, missing: Mapping[str, ImageSource], compute: Compute, batch_size: int
    ) -> dict[str, np.ndarray]:
        keys, images = list(missing), list(missing.values())
        found: dict[str, np.ndarray] = {}
        chunk_size = max(CHUNK // batch_size, 1) * batch_size
        with tqdm(
            total=len(keys), desc=self.name, unit="image", delay=2, mininterval=1, disable=rank() > 0
        ) as progress:
            for start in range(0, len(keys), chunk_size):
                chunk_keys, chunk = keys[start : start + chunk_size], images[start : start + chunk_size]
                batches = []
                for at in range(0, len(chunk), batch_size):
                    batches.append(compute(chunk[at : at + batch_size]))
                    progress.update(len(batches[-1]))
                rows = np.concatenate(batches)
                self._store(chunk_keys, rows)
                found.update(zip(chunk_keys, rows, strict=True))
        return found

    def _store(self, keys: list[str], rows: np.ndarray) -> None:
        try:
            with atomic_write(self.folder / f"{uuid.uuid4().hex}.npz") as path:
                np.savez(path, keys=np.array(keys), rows=rows)
        except OSError as error:
            advice = "The run goes on without it; set ZSL_CACHE_DIR to a folder with room."
            warnings.warn(f"Cannot write to {self.folder}: {error.strerror}. {advice}", ZslWarning, 1)
