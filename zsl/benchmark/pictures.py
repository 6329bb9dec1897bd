"""JPEG files and networks for the stages that read photographs."""

from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from zsl.data.downloads import find
from zsl.data.formats.images import images_under, open_image

TILE = 224
WEB = 4, 3  # 896 × 672 pixels
CAMERA = 18, 13  # tiles across and down: 4,032 × 2,912 pixels


def write_photographs(folder: Path, count: int, tiles: tuple[int, int] = (1, 1)) -> list[Path]:
    """Birds side by side, so that a large file has detail at every scale. Without the birds, blots."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    birds = images_under(found) if (found := find("birds/images")) else []
    chosen = [open_image(birds[at]) for at in random.permutation(len(birds))[:250]] or [
        Image.fromarray(pixels) for pixels in random.integers(256, size=(250, 28, 28, 3), dtype=np.uint8)
    ]
    pictures = cycle(picture.resize((TILE, TILE)) for picture in chosen)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path in paths:
        photograph = Image.new("RGB", (TILE * tiles[0], TILE * tiles[1]))
        for across, down in np.ndindex(tiles):
            photograph.paste(next(pictures), (TILE * across, TILE * down))
        photograph.save(path, quality=90, comment=path.name)  # no two files are the same to the cache
    return paths


def write_tiny_dinov2(folder: Path) -> str:
    """With random weights, for a quick run that downloads nothing."""
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    # With the usual, smaller weights, the features would hardly depend on the image.
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.1)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        Dinov2Model(config).save_pretrained(folder)
    BitImageProcessor(
        size={"shortest_edge": 256}, image_mean=[0.45] * 3, image_std=[0.225] * 3
    ).save_pretrained(folder)
    return str(folder)
