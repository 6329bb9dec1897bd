"""The workers' half of an extraction: each file is read, hashed, looked up and decoded once."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import ExifTags, Image
from torch import Tensor

from zsl.data.formats.images import as_seen, decode_image
from zsl.errors import SettingError, UnreadableFileError, ZslError
from zsl.features.cache import Cache, key_of
from zsl.features.images import gpu
from zsl.features.images.base import ImageSource
from zsl.features.images.preprocessing import as_tensor

BYTES_A_LOOK_UP = 2**24  # a worker holds no more files than this while it asks the cache
LEAST_SHARED_SIDE = 512  # so that the usual networks get the same pixels alone as together


class Stage(NamedTuple):
    """One network's part in a pass over the images."""

    settings: str | None  # all that its rows depend on besides the image; None keeps them out of the cache
    prepare: Callable[[Image.Image], Sequence[np.ndarray]]  # in a worker
    compute: Callable[..., Tensor]  # from batches of those arrays on `device` to (n, d)
    device: torch.device = torch.device("cpu")
    batch_size: int = 256
    least_side: int | None = None  # a JPEG may be decoded reduced to this
    shares_decoding: bool = True  # or to a larger size that another stage needs
    crop_tensor: Callable[[Tensor], Tensor] | None = None  # `prepare`, for pixels on any device
    dtype: type = np.float32  # of what `compute` gives


class Batch(NamedTuple):
    """Images that one stage has to compute."""

    stage: int
    rows: np.ndarray  # in the chunk
    keys: list[bytes | None]
    inputs: list[Tensor]


@dataclass
class Chunk:
    """A run of images, as a worker hands it over."""

    places: list[int] = field(default_factory=list)  # of the readable ones
    digests: list[str] = field(default_factory=list)
    faults: dict[int, ZslError] = field(default_factory=dict)
    cached: list[tuple[int, np.ndarray, np.ndarray]] = field(default_factory=list)  # stage, rows, features
    batches: list[Batch] = field(default_factory=list)


class _File(NamedTuple):
    place: int
    name: str
    content: bytes | Image.Image
    digest: str
    keys: list[bytes | None]  # for each stage


class Reader:
    """Turns runs of `images` into chunks, from any number of threads."""

    def __init__(
        self, stages: Sequence[Stage], images: Sequence[ImageSource], cache: Cache, workers: int
    ) -> None:
        self.stages, self.images, self.cache = stages, images, cache
        shared = max([LEAST_SHARED_SIDE, *(each.least_side or 0 for each in stages if each.shares_decoding)])
        self.sides = [
            shared if each.least_side and each.shares_decoding else each.least_side for each in stages
        ]
        self.key_ends = [
            key_of(stage.settings, str(side))[:16] if stage.settings else None
            for stage, side in zip(stages, self.sides, strict=True)
        ]
        self.locks: dict[int, Lock] = {}
        crops = [each.crop_tensor for each in stages if each.crop_tensor and each.least_side]
        on_one_gpu = len({each.device for each in stages}) == 1 and stages[0].device.type == "cuda"
        worth_a_race = on_one_gpu and len(crops) == len(stages) and len(images) >= gpu.LEAST_FOR_JPEG
        self.jpegs = gpu.JpegDecoder(stages[0].device, crops, shared, workers) if worth_a_race else None

    def __call__(self, places: range) -> Chunk:
        chunk = Chunk()
        hits: list[dict[int, bytes]] = [{} for _ in self.stages]
        misses: list[dict[int, Sequence[np.ndarray]]] = [{} for _ in self.stages]
        keys, for_gpu = [], {}
        for file, cached in self._looked_up(places, chunk.faults):
            row, wanted = len(chunk.places), [at for at, value in enumerate(cached) if value is None]
            try:
                if len(wanted) == len(cached) and self.jpegs and self.jpegs.takes(file.content):
                    for_gpu[row] = file
                elif wanted:
                    for at, arrays in self._prepared(file, wanted).items():
                        misses[at][row] = arrays
            except ZslError as error:
                chunk.faults[file.place] = error
                continue
            for at, value in enumerate(cached):
                if value is not None:
                    hits[at][row] = value
            chunk.places.append(file.place)
            chunk.digests.append(file.digest)
            keys.append(file.keys)
        if self.jpegs and for_gpu:
            if (batches := self.jpegs.crops([file.content for file in for_gpu.values()])) is None:
                return self(places)  # on the host, which tells which file is at fault
            for at, crops in enumerate(batches):
                chunk.batches.append(Batch(at, np.array([*for_gpu]), [keys[r][at] for r in for_gpu], [crops]))
        for at, (stage, found, missing) in enumerate(zip(self.stages, hits, misses, strict=True)):
            if found:
                features: np.ndarray = np.frombuffer(b"".join(found.values()), stage.dtype)
                chunk.cached.append((at, np.array([*found]), features.reshape(len(found), -1)))
            if missing:
                inputs = [gpu.stacked(each, stage.device) for each in zip(*missing.values(), strict=True)]
                chunk.batches.append(Batch(at, np.array([*missing]), [keys[r][at] for r in missing], inputs))
        return chunk

    def _looked_up(
        self, places: range, faults: dict[int, ZslError]
    ) -> Iterator[tuple[_File, list[bytes | None]]]:
        """Each file that can be read, with each stage's entry in the cache."""
        files, size = [], 0
        for place in places:
            try:
                files.append(file := self._read(place))
                size += len(file.content) if isinstance(file.content, bytes) else 0
            except ZslError as error:
                faults[place] = error
            if size > BYTES_A_LOOK_UP or place == places[-1]:
                found: dict[Any, bytes] = self.cache.read([key for file in files for key in file.keys if key])
                yield from ((file, [found.get(key) for key in file.keys]) for file in files)
                files, size = [], 0

    def _read(self, place: int) -> _File:
        image = self.images[place]
        if isinstance(image, str | os.PathLike):
            name, content, digest = _content_of(image)
        else:
            with self.locks.setdefault(id(image), Lock()):  # an open file may be in the list twice
                name, content, digest = _content_of(image)
        kept = not hasattr(image, "read")  # uploads must not fill the disk
        start = bytes.fromhex(digest)  # so an image's entries lie side by side in the cache's index
        keys = [start + end if end and kept else None for end in self.key_ends]
        return _File(place, name, content, digest, keys)

    def _prepared(self, file: _File, wanted: list[int]) -> dict[int, Sequence[np.ndarray]]:
        prepared: dict[int, Sequence[np.ndarray]] = {}
        for side in {self.sides[at] for at in wanted}:
            content, pixels = file.content, None
            image = decode_image(content, side, file.name) if isinstance(content, bytes) else as_seen(content)
            for at in (at for at in wanted if self.sides[at] == side):
                if crop := self.stages[at].crop_tensor:
                    pixels = as_tensor(image) if pixels is None else pixels
                    prepared[at] = [crop(pixels).numpy()]
                else:
                    prepared[at] = self.stages[at].prepare(image)
        return prepared


def digest_of(image: ImageSource) -> str:
    """The SHA-256 of a file's bytes, or of a PIL image's pixels, in hexadecimal."""
    return _content_of(image)[2]


def _content_of(image: Any) -> tuple[str, bytes | Image.Image, str]:
    """The image's name for messages, its content, and that content's digest."""
    is_path = isinstance(image, str | os.PathLike)
    if not (is_path or isinstance(image, Image.Image) or hasattr(image, "read")):
        raise UnreadableFileError(
            f"An image is a path, a PIL image or an open file, not {type(image).__name__}."
        )
    name = str(image if is_path else getattr(image, "name", None) or getattr(image, "filename", "in memory"))
    try:
        if isinstance(image, Image.Image):
            pixels, turn = image.tobytes(), image.getexif().get(ExifTags.Base.Orientation)
            looks = image.getpalette(), image.info.get("transparency"), image.info.get("icc_profile"), turn
            return (
                name,
                image,
                hashlib.sha256(repr((image.mode, image.size, looks)).encode() + pixels).hexdigest(),
            )
        if not is_path:
            image.seek(0)
        data = Path(image).read_bytes() if is_path else image.read()
    except (OSError, MemoryError, ValueError) as error:
        cause = getattr(error, "strerror", None) or repr(error)
        raise UnreadableFileError(f"The image {name} cannot be read ({cause}): check the path.") from error
    return name, data, hashlib.sha256(data).hexdigest()


def check_batch_size(batch_size: int | None) -> None:
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise SettingError(f"The batch size must be a whole number from 1, not {batch_size}.")
