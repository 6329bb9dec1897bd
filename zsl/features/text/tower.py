"""The text half of a vision-language model, such as SigLIP or CLIP."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from zsl.arrays import resolve_device
from zsl.errors import UnsupportedError
from zsl.features.cache import cached_embeddings
from zsl.features.images.backbone import Backbone
from zsl.features.images.named import CLIP, SigLIP
from zsl.features.images.precision import has_bfloat16
from zsl.features.libraries import TextModel, library_of, loading
from zsl.features.weights import ModelFiles, Pretrained
from zsl.storage import stored


class Checkpoint(NamedTuple):
    kind: str  # the model's type, such as "siglip" or "clip"
    width: int  # of an embedding
    scale: float  # times a cosine, it gives the model's logit
    bias: float | None = None  # with it, a logit is the log-odds that a text fits an image. CLIP has none.


class TextNetwork(nn.Module):
    """A frozen text tower with its tokenizer, through which gradients reach the token embeddings."""

    def __init__(self, model: TextModel) -> None:
        super().__init__()
        self.network, self._tokenize, self.token_embedding = model
        self.eval().requires_grad_(False)

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        """(n, length) token numbers, on the network's device."""
        return self._tokenize(list(texts)).to(next(self.parameters()).device)

    @property
    def first_word(self) -> int:
        """The place of a text's first word among its tokens: 1 where a start token comes first."""
        one, other = self._tokenize(["a", "the"])
        return int((one != other).nonzero()[0])

    def forward(self, ids: Tensor, embeddings: Tensor | None = None) -> Tensor:
        """(n, d) at unit length. `embeddings`, (n, length, width), stand in for those of the tokens `ids`."""
        with self.token_embedding.register_forward_hook(lambda *_: embeddings):
            return normalize(self.network(ids).float())


@stored("text_tower", "model", "checksum", "revision")
@dataclass(frozen=True)
class TextTower(Pretrained):
    """Embeds texts where the same model embeds images.

    `model` is a folder or a name on the Hugging Face hub. With a `checksum`, other weights are refused.
    """

    model: str
    checksum: str | None = None
    revision: str | None = None

    def checkpoint(self) -> Checkpoint:
        """What the files say of the model. No network is loaded."""
        return _checkpoint(self.pinned())

    def backbone(self, device: str = "auto") -> Backbone:
        """The same model's image half."""
        kind = {"siglip": SigLIP, "clip": CLIP}.get(self.checkpoint().kind, Backbone)
        return kind(self.model, self.checksum, device=device, revision=self.revision)

    def network(self, device: str | torch.device = "cpu") -> TextNetwork:
        """A new copy in float32."""
        self.checkpoint()
        with loading(self.model):
            network = TextNetwork(library_of(self.files()).text_model(self.files()))
            return network.float().to(resolve_device(device))

    def embed(self, texts: Sequence[str], device: str = "cpu") -> Tensor:
        """(n, width) at unit length, on the CPU. The network is not loaded when the cache has every text."""
        place = resolve_device(device)

        @torch.no_grad()
        def encode(batch: list[str]) -> np.ndarray:
            network = _load(self.pinned(), place)
            return network(network.tokenize(batch)).cpu().numpy()

        settings = repr(("text tower", self.verified(), has_bfloat16(place)))
        return torch.from_numpy(
            cached_embeddings(settings, texts, encode, 16 if place.type == "cpu" else 256)
        )


def has_text_tower(files: ModelFiles) -> bool:
    config = files.config
    return (
        files.library == "open_clip"
        or "text_config" in config
        or config.get("model_type") in ("siglip", "clip")
    )


@lru_cache
def _checkpoint(tower: TextTower) -> Checkpoint:
    files = tower.files()
    if not has_text_tower(files):
        raise UnsupportedError(f"{tower.model!r} reads no text: it is no model of the CLIP or SigLIP kind.")
    with loading(tower.model):
        kind, bias = files.config.get("model_type", files.library), None
        if files.library == "open_clip":
            width = files.config["model_cfg"]["embed_dim"]
        elif kind.startswith("siglip"):
            width = len(files.tensor("text_model.head.weight"))
        else:
            width = len(files.tensor("text_projection.weight"))
        with suppress(KeyError):
            bias = files.tensor("logit_bias").item()
        return Checkpoint(kind, width, files.tensor("logit_scale").float().exp().item(), bias)


@lru_cache(maxsize=1)
def _load(tower: TextTower, device: torch.device) -> TextNetwork:
    return tower.network(device).to(torch.bfloat16 if has_bfloat16(device) else torch.float32)
