import json
import zlib

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn.functional import normalize

from zsl.features.text.tower import TextTower
from zsl.features.text.words import words_of


@pytest.fixture(scope="session")
def word_tower(tmp_path_factory):
    """Makes a checkpoint's folder whose tower sums the `looks` of a text's words, and knows no other word."""
    towers, embed = {}, TextTower.embed

    def make(looks, scale=20.0):
        folder, width = tmp_path_factory.mktemp("tower").resolve(), len(next(iter(looks.values())))
        (folder / "config.json").write_text(json.dumps({"model_type": "siglip"}))
        tensors = {"text_model.head.weight": torch.eye(width), "logit_scale": torch.tensor([scale]).log()}
        save_file(tensors | {"logit_bias": torch.tensor([-0.9 * scale])}, folder / "model.safetensors")
        towers[str(folder)] = looks, width
        return str(folder)

    def embed_words(tower, texts, device="cpu"):
        if tower.model not in towers:
            return embed(tower, texts, device)
        looks, width = towers[tower.model]

        def look(word):
            noise = np.random.default_rng(zlib.crc32(word.encode())).normal(0, 0.2, width)
            return looks.get(word, noise)

        rows = [sum(map(look, ["", *words_of(text)])) for text in texts]
        return normalize(torch.tensor(np.array(rows), dtype=torch.float32))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TextTower, "embed", embed_words)
        yield make
