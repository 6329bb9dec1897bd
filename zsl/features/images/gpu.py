"""Feeding a GPU: pinned buffers, copies beside the arithmetic, and JPEG decoding on the device."""

import io
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from PIL import ExifTags, Image
from torch import Tensor

from zsl.data.formats.images import decode_image
from zsl.features.images.preprocessing import as_tensor

LEAST_FOR_JPEG = 2048  # fewer images do not repay the import of torchvision and the trial
TRIAL_IMAGES = 32


def stacked(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """For a GPU, in pinned memory, from which it copies without the host waiting."""
    if device.type != "cuda":
        return torch.from_numpy(np.stack(arrays))
    dtype = torch.from_numpy(np.empty(0, arrays[0].dtype)).dtype
    batch = torch.empty((len(arrays), *arrays[0].shape), dtype=dtype, pin_memory=True)
    np.stack(arrays, out=batch.numpy())
    return batch


def uploaded(tensor: Tensor, device: torch.device) -> Tensor:
    """The copy runs on a stream of its own, while the GPU still works on the batch before."""
    if device.type != "cuda":
        return tensor.to(device)
    copying, computing = _copy_stream(device), torch.cuda.current_stream(device)
    with torch.cuda.stream(copying):
        tensor = tensor.to(device, non_blocking=True)
    computing.wait_stream(copying)
    tensor.record_stream(computing)
    return tensor


def downloading(tensor: Tensor) -> Callable[[], np.ndarray]:
    """Start the copy to the host. Only calling the result waits for it."""
    if not tensor.is_cuda:
        return tensor.cpu().numpy
    host, arrived = tensor.to("cpu", non_blocking=True), torch.cuda.Event()
    arrived.record(torch.cuda.current_stream(tensor.device))

    def wait() -> np.ndarray:
        arrived.synchronize()
        return host.numpy()

    return wait


@cache
def _copy_stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device)


class JpegDecoder:
    """Decodes and crops JPEGs on the device, if a trial finds that quicker than the workers, and as right."""

    def __init__(
        self, device: torch.device, crops: Sequence[Callable[[Tensor], Tensor]], least_side: int, workers: int
    ) -> None:
        self.device, self.croppers, self.least_side, self.workers = device, crops, least_side, workers
        self.stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self.lock = Lock()
        self.wins: bool | None = None

    def takes(self, content: Any) -> bool:
        if self.wins is False or not is_plain_jpeg(content, self.least_side):
            return False
        if self.wins is None:
            with self.lock:
                self.wins = self._trial(content) if self.wins is None else self.wins
        return self.wins

    def crops(self, files: Sequence[Any]) -> list[Tensor] | None:
        """A batch for each network. After a damaged file or a want of memory, it takes no more files."""
        try:
            with self.lock:
                return self._on_device(files)
        except RuntimeError:
            self.wins = False
            return None

    def _on_device(self, files: Sequence[bytes]) -> list[Tensor]:
        from torchvision.io import ImageReadMode, decode_jpeg

        encoded = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in files]
        with torch.cuda.stream(self.stream):
            images = decode_jpeg(encoded, ImageReadMode.RGB, device=self.device)
            batches = [torch.stack([crop(image) for image in images]) for crop in self.croppers]
        if self.stream is not None:
            self.stream.synchronize()  # only this worker waits
        return batches

    def _on_host(self, files: Sequence[bytes]) -> list[Tensor]:
        images = (as_tensor(decode_image(data, self.least_side)) for data in files)
        crops = [[crop(image).numpy() for crop in self.croppers] for image in images]
        return [stacked(each, self.device) for each in zip(*crops, strict=True)]

    def _trial(self, data: bytes) -> bool:
        files = [data] * TRIAL_IMAGES
        start = time.thread_time()
        expected = self._on_host(files)
        on_host = (time.thread_time() - start) / self.workers
        with suppress(ImportError, RuntimeError):  # this torchvision may have no decoder for the device
            found = self._on_device(files)
            start = time.perf_counter()
            self._on_device(files)
            quicker = time.perf_counter() - start < on_host
            errors = (
                (ours.cpu().float() - theirs).abs().mean()
                for ours, theirs in zip(found, expected, strict=True)
            )
            return quicker and bool(max(errors) < 1)
        return False


def is_plain_jpeg(content: Any, least_side: int) -> bool:
    """Whole, upright, in RGB with no profile, and too small for reduced decoding, which the device lacks."""
    if not (isinstance(content, bytes) and content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")):
        return False
    with (
        suppress(Exception),
        Image.open(io.BytesIO(content), formats=["JPEG"]) as image,
    ):  # the workers say why
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        small = min(image.size) < 2 * least_side and max(image.size) < 4 * least_side
        return upright and small and image.mode == "RGB" and not image.info.get("icc_profile")
    return False
