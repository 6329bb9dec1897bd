"""Sentence embeddings from a pretrained encoder, cached on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.arrays import resolve_device
from zsl.errors import DownloadError
from zsl.features.cache import cached_embeddings
from zsl.features.libraries import loading
from zsl.features.text.pooling import checked_pooling, own_pooling, own_prompt, pooled
from zsl.features.weights import Pretrained
from zsl.storage import stored

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 256
BATCH = 32


@stored("sentence_encoder", "model", "checksum", "revision", "pooling", "prompt")
@dataclass(frozen=True)
class SentenceEncoder(Pretrained):
    """A transformer's token vectors, pooled into one of unit length.

    `model` is a folder or a name on the Hugging Face hub. With a `checksum`, other weights are refused.
    `pooling` and `prompt` are the encoder's own unless they are given.
    """

    model: str = DEFAULT_ENCODER
    checksum: str | None = None
    revision: str | None = None
    pooling: str | None = None
    prompt: str | None = None

    def pinned(self) -> "SentenceEncoder":
        """A copy that accepts only the files that are there now, and that names its pooling and prompt."""
        try:
            pinned, (pooling, prompt) = super().pinned(), self._usage()
        except DownloadError as error:
            if self.checksum is not None:
                raise
            raise DownloadError(f"{error} Or set encoder to None (null in a config).") from error
        return pinned._with(pooling=pooling, prompt=prompt)

    def embed(self, sentences: Sequence[str], device: str = "cpu") -> Tensor:
        """(n, d), on the CPU. The network is not even loaded when the cache has every sentence."""
        checksum, (pooling, prompt) = self.verified(), self._usage()

        def encode(batch: list[str]) -> np.ndarray:
            return _encode(batch, pooling, *_load(self.pinned(), resolve_device(device)))

        settings, prompted = repr(("sentences", checksum, pooling)), [prompt + each for each in sentences]
        return torch.from_numpy(cached_embeddings(settings, prompted, encode, BATCH))

    def _usage(self) -> tuple[str, str]:
        """The pooling and the prompt. Those of the default encoder are known, and need no further file."""
        pooling, prompt = ("mean", "") if self.model == DEFAULT_ENCODER else (None, None)
        pooling = checked_pooling(self.pooling or pooling or own_pooling(self.files()), self.model)
        prompt = prompt if self.prompt is None else self.prompt
        return pooling, own_prompt(self.files()) if prompt is None else prompt

    def _checked_files(self) -> list[Path]:
        return [*super()._checked_files(), *self.files().paths("tokenizer.json")]


@lru_cache(maxsize=1)
def _load(encoder: SentenceEncoder, device: torch.device) -> tuple[Any, Any]:
    # Not sentence-transformers: it adds 0.9 s and 58 MB to a start, and drops the end of a long sentence.
    from tokenizers import Tokenizer

    from zsl.features.libraries.from_transformers import network_of

    with loading(encoder.model):
        network = network_of(files := encoder.files())
        tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        tokenizer.enable_padding()
        tokenizer.enable_truncation(min(MOST_TOKENS, network.config.max_position_embeddings - 2))
    return tokenizer, network.to(device)


@torch.no_grad()
def _encode(sentences: list[str], pooling: str, tokenizer: Any, network: Any) -> np.ndarray:
    """A sentence too long for the network goes through it in pieces, so that every token counts."""
    pieces = [[encoding, *encoding.overflowing] for encoding in tokenizer.encode_batch(sentences)]
    rows = [(piece.ids, piece.attention_mask) for own in pieces for piece in own]
    tokens, real = torch.tensor(rows, device=network.device).unbind(1)
    states = network(input_ids=tokens, attention_mask=real).last_hidden_state
    sums = pooled(states, real, pooling) * real.sum(1, keepdim=True)  # a piece counts by its length
    return normalize(torch.stack([own.sum(0) for own in sums.split(list(map(len, pieces)))])).cpu().numpy()
