"""Photographs a second, beside the loop that one would write with `transformers`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

from zsl.arrays import resolve_device
from zsl.benchmark.measure import Measurement, measure, require_agreement
from zsl.benchmark.pictures import CAMERA, write_photographs, write_tiny_dinov2
from zsl.features import DINOv2, SigLIP

PEERS_BATCH = 16
Extract = Callable[[Sequence[Path]], np.ndarray]


def run(quick: bool) -> list[Measurement]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = write_photographs(folder / "small", 3 if quick else 48)
        large = write_photographs(folder / "large", 2 if quick else 16, (5, 5) if quick else CAMERA)
        backbones: dict[str, DINOv2 | SigLIP] = (
            {"a tiny DINOv2": DINOv2(write_tiny_dinov2(folder / "tiny"))}
            if quick
            else {"DINOv2-small": DINOv2(), "SigLIP-base": SigLIP()}
        )
        rows = []
        for name, backbone in backbones.items():
            ours, theirs = _uncached(backbone.extract, folder), _transformers_loop(backbone)
            ours(small[:2]), theirs(small[:2])  # neither side's loading is timed
            for photographs in small, large:
                rows += _compared(name, ours, theirs, photographs)
        return rows


def _compared(name: str, ours: Extract, theirs: Extract, photographs: list[Path]) -> list[Measurement]:
    count = len(photographs)
    with Image.open(photographs[0]) as first:
        work = f"{name}, {count} JPEGs of {first.width:,} × {first.height:,}"
    own, features = measure(work, lambda: ours(photographs))
    peer, expected = measure(f"– transformers in float32, {PEERS_BATCH} a batch", lambda: theirs(photographs))
    cosine = float(torch.cosine_similarity(torch.from_numpy(features), torch.from_numpy(expected)).min())
    require_agreement("the directions of the features", 1 - cosine, 0.01)
    return [
        replace(
            own, note=f"{count / own.seconds:.1f} a second; {peer.seconds / own.seconds:.1f} times as fast"
        ),
        replace(peer, note=f"{count / peer.seconds:.1f} a second; the least cosine is {cosine:.4f}"),
    ]


def _uncached(extract: Extract, folder: Path) -> Extract:
    def with_an_empty_cache(photographs: Sequence[Path]) -> np.ndarray:
        with patch.dict(os.environ, ZSL_CACHE_DIR=mkdtemp(dir=folder)):
            return extract(photographs)

    return with_an_empty_cache


def _transformers_loop(backbone: DINOv2 | SigLIP) -> Extract:
    from transformers import AutoModel, BitImageProcessor, SiglipImageProcessor

    device, steps = resolve_device("auto"), backbone.preprocessing()
    network = AutoModel.from_pretrained(backbone.files().folder).eval()
    if isinstance(backbone, SigLIP):
        network, processor = network.vision_model, SiglipImageProcessor()
    else:  # as the model's preprocessor_config.json has it
        processor = BitImageProcessor(
            size={"shortest_edge": steps.resize}, image_mean=steps.mean, image_std=steps.std
        )
    network.to(device)

    @torch.inference_mode()
    def extract(photographs: Sequence[Path]) -> np.ndarray:
        batches = []
        for start in range(0, len(photographs), PEERS_BATCH):
            images = [Image.open(path).convert("RGB") for path in photographs[start : start + PEERS_BATCH]]
            batches.append(network(**processor(images, return_tensors="pt").to(device)).pooler_output.cpu())
        return torch.cat(batches).numpy()

    return extract
