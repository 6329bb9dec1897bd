"""Kernel descriptors of every bird photograph, from an empty cache and then from a full one."""

import os
from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PIL import Image

from zsl.benchmark.measure import Measurement, measure
from zsl.data.sets.birds import load_birds
from zsl.features import KernelDescriptors
from zsl.features.images.base import ImageSource


def run(quick: bool) -> list[Measurement]:
    images: list[ImageSource]
    if quick:
        noise = np.random.default_rng(0).integers(256, size=(8, 64, 64, 3), dtype=np.uint8)
        images, extractor = [Image.fromarray(pixels) for pixels in noise], KernelDescriptors(words=8, size=64)
    else:
        images, extractor = list(load_birds().images or ()), KernelDescriptors()

    def fingerprint() -> np.ndarray:
        """A number a row, so that the first pass's features do not count towards the second's memory."""
        return extractor.extract(images) @ np.linspace(0, 1, sum(extractor.widths), dtype=np.float32)

    name = f"kernel descriptors, {len(images):,} images × {sum(extractor.widths):,}"
    with TemporaryDirectory() as folder, patch.dict(os.environ, ZSL_CACHE_DIR=folder):
        cold, computed = measure(name, fingerprint)
        warm, cached = measure(f"{name}, from the cache", fingerprint)
    return [
        replace(cold, note=f"{len(images) / cold.seconds:.1f} images/s, the codebooks included"),
        replace(warm, note=f"largest difference from the computed ones {abs(computed - cached).max():.1g}"),
    ]
