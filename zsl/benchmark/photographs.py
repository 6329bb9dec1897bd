"""Where a photograph's time goes with the default backbones, on a GPU if there is one. It needs no data."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from PIL import Image
from torch.utils.data import DataLoader

from zsl.arrays import resolve_device
from zsl.benchmark.measure import Measurement, measure, require_agreement
from zsl.benchmark.pictures import CAMERA, WEB, write_photographs, write_tiny_dinov2
from zsl.features import Backbone, Concatenated, DINOv2, SigLIP
from zsl.features.cache import Cache, key_of
from zsl.features.images.extraction import Extractor, Plan, usable_cores

WIDTHS = 768, 384


def run(quick: bool) -> list[Measurement]:
    device = resolve_device("auto")
    counts = (4, 2) if quick else (16, 8) if device.type == "cpu" else (8192, 256)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        web = write_photographs(folder / "web", max(counts[0], 8 if quick else 512), WEB)
        large = write_photographs(folder / "large", counts[1], (5, 5) if quick else CAMERA)
        backbones = [DINOv2(write_tiny_dinov2(folder / "tiny"))] * 2 if quick else [SigLIP(), DINOv2()]
        return [
            *without_networks(backbones, web[:512], 100 if quick else 100_000),
            *_with_networks(backbones, device, web[: counts[0]], large),
        ]


@dataclass
class _NoNetwork(Extractor):
    """All of a backbone's work but its network."""

    backbone: Backbone
    width: int

    def plan(self) -> Plan:
        (stage,) = replace(self.backbone, device="cpu").plan().stages
        ones = torch.ones(stage.batch_size, self.width)
        settings = f"{stage.settings} {self.width}"
        return Plan([stage._replace(settings=settings, compute=lambda crops: ones[: len(crops)])])


def without_networks(backbones: Sequence[Backbone], files: list[Path], earlier: int) -> list[Measurement]:
    """CPU time over all threads, with a cache that already holds `earlier` photographs."""
    ours = Concatenated([_NoNetwork(*pair) for pair in zip(backbones, WIDTHS, strict=True)])
    with _empty_cache() as folder:
        for start in range(0, earlier, 1000):
            numbers = range(start, min(start + 1000, earlier))
            Cache().write((key_of(f"{n} {width}"), bytes(4 * width)) for n in numbers for width in WIDTHS)
        ours.extract(Image.new("RGB", (8, 8)))  # the weights' checksums
        plain, _ = _cpu_time("one reduced decoding and two scalings, in Pillow", _decode_and_scale, files)
        first, share = _cpu_time("– our pass without the networks", ours.extract, files)
        turns = [  # these two are so short that one run of each would be mostly noise
            (
                _cpu_time("reading and hashing the files", _read_and_hash, files)[0],
                _cpu_time("– our pass over cached photographs", ours.extract, files)[0],
            )
            for _ in range(5)
        ]
        hashing, cached = (min(runs, key=lambda each: each.seconds) for runs in zip(*turns, strict=True))
        count = sum(path.is_file() for path in folder.rglob("*"))
    main = f"the main thread has {share:.2%}"
    held = f"files in the cache for {earlier + len(files):,} photographs: {count}"
    return [
        plain,
        replace(first, note=f"{first.note}; {first.seconds / plain.seconds:.2f} times that; {main}"),
        hashing,
        replace(cached, note=f"{cached.note}; {cached.seconds / hashing.seconds:.2f} times that; {held}"),
    ]


def _cpu_time(
    name: str, work: Callable[[list[Path]], object], files: list[Path]
) -> tuple[Measurement, float]:
    """The row, and the main thread's share of its time."""
    peak = measure(name, lambda: None)[0].peak_gib  # apart, since watching the memory costs CPU time
    whole, main = time.process_time(), time.thread_time()
    work(files)
    main, whole = time.thread_time() - main, max(time.process_time() - whole, 1e-9)
    note = f"{1000 * whole / len(files):.2f} ms of CPU for each of {len(files)} JPEGs of 896 × 672"
    return Measurement(name, whole, peak, note), main / whole


def _decode_and_scale(files: list[Path]) -> None:
    for file in files:
        with Image.open(file) as image:
            image.draft(None, (256, 256))
            for size in (224, 224), (341, 256):
                image.resize(size, Image.Resampling.BICUBIC)


def _read_and_hash(files: list[Path]) -> None:
    for file in files:
        hashlib.sha256(file.read_bytes()).digest()


def _with_networks(
    backbones: Sequence[Backbone], device: torch.device, *sets: list[Path]
) -> list[Measurement]:
    ours, theirs = Concatenated(backbones), _Transformers(backbones, device)
    with _empty_cache():
        ours.extract(sets[0][:2]), theirs.extract(sets[0][:2])  # neither side's loading is timed
    rows = [_networks_alone(ours, len(sets[0]))]
    for files in sets:
        with Image.open(files[0]) as first, _empty_cache():
            ours.plan()
            name = f"{len(files):,} JPEGs of {first.width:,} × {first.height:,}, from file to features"
            own, features = measure(name, partial(ours.extract, files))
        peer, expected = measure(
            f"– a DataLoader and transformers in {theirs.dtype}",
            partial(theirs.extract, files),
            repeats=1 if device.type == "cpu" else 2,  # a GPU chooses its kernels at a batch's first size
        )
        blocks = torch.from_numpy(features).split([each.shape[1] for each in expected], 1)
        cosine = min(
            float(torch.cosine_similarity(*pair).min()) for pair in zip(blocks, expected, strict=True)
        )
        require_agreement("the directions of the features", 1 - cosine, 0.01)
        rows += [
            replace(own, note=f"{_rate(files, own)}; {peer.seconds / own.seconds:.1f} times as fast"),
            replace(peer, note=f"{_rate(files, peer)}; the least cosine is {cosine:.4f}"),
        ]
    return rows


def _networks_alone(extractor: Concatenated, count: int) -> Measurement:
    stages = extractor.plan().stages
    crops = torch.randint(256, (min(count, stages[0].batch_size), 224, 224, 3), dtype=torch.uint8)
    crops, batches = crops.to(stages[0].device), count // len(crops)

    @torch.inference_mode()
    def work(times: int) -> None:
        for stage in times * list(stages):
            stage.compute(crops)

    work(1)
    row, _ = measure("the networks alone, on pixels that are on the device", partial(work, batches))
    return replace(row, note=_rate(range(batches * len(crops)), row))


class _Transformers:
    """What one would write: workers on all cores run each checkpoint's processor. A GPU runs in bfloat16."""

    def __init__(self, backbones: Sequence[Backbone], device: torch.device) -> None:
        from transformers import AutoImageProcessor, AutoModel

        folders = [backbone.files().folder for backbone in backbones]
        self.device, self.dtype = device, torch.bfloat16 if device.type == "cuda" else torch.float32
        self.processors = [AutoImageProcessor.from_pretrained(folder) for folder in folders]
        networks = [AutoModel.from_pretrained(folder).to(device, self.dtype) for folder in folders]
        self.networks = [getattr(network, "vision_model", network) for network in networks]

    @torch.inference_mode()
    def extract(self, files: Any) -> list[torch.Tensor]:
        on_gpu = self.device.type == "cuda"
        loader = DataLoader(
            files,
            batch_size=min(128, max(1, len(files) // usable_cores())) if on_gpu else 16,
            num_workers=usable_cores() if on_gpu else 0,  # on a CPU, the network has the cores
            collate_fn=partial(_processed, self.processors),
            pin_memory=on_gpu,
        )
        outputs: list[list[torch.Tensor]] = [[] for _ in self.networks]
        for batches in loader:
            for network, pixels, found in zip(self.networks, batches, outputs, strict=True):
                found.append(network(pixels.to(self.device, non_blocking=True).to(self.dtype)).pooler_output)
        return [torch.cat(found).float().cpu() for found in outputs]


def _processed(processors: list[Any], files: list[Path]) -> list[torch.Tensor]:
    images = [Image.open(file).convert("RGB") for file in files]
    return [processor(images, return_tensors="pt").pixel_values for processor in processors]


def _rate(items: Sequence[object], row: Measurement) -> str:
    return f"{len(items) / row.seconds:,.1f} a second"


@contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, ZSL_CACHE_DIR=folder):
        yield Path(folder)
