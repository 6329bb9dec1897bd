"""Sentence embeddings from a pretrained encoder, cached on disk."""

from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.arrays import resolve_device
from zsl.errors import ZslError
from zsl.features.text.cache import cached_rows
from zsl.features.text.pooling import checked_pooling, own_pooling, own_prompt, pooled
from zsl.features.weights import MODEL_FILES, checksum_of, model_files, revision_of
from zsl.storage import stored

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = (*MODEL_FILES, "tokenizer.json")
MOST_TOKENS = 256
BATCH = 32


@stored("sentence_encoder", "model", "checksum", "revision", "pooling", "prompt")
@dataclass(frozen=True)
class SentenceEncoder:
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
        """A copy that accepts only the files that are there now, from any working folder."""
        folder, (files, checksum) = Path(self.model).expanduser(), self._files()
        model = str(folder.resolve()) if folder.is_dir() else self.model
        revision = None if folder.is_dir() else revision_of(files)
        return SentenceEncoder(model, checksum, revision, *self._usage(files))

    def embed(self, sentences: Sequence[str], device: str = "cpu") -> Tensor:
        """(n, d), on the CPU. The network is not even loaded when the cache has every sentence."""
        files, checksum = self._files()
        pooling, prompt = self._usage(files)
        sentences = [prompt + sentence for sentence in sentences]
        name = checksum[:32] + ("" if pooling == "mean" else f"-{pooling}")

        def encode(batch: list[str]) -> np.ndarray:
            return _encode(batch, pooling, *_load(files, checksum, resolve_device(device)))

        return cached_rows(name, sentences, encode, BATCH)

    def _usage(self, files: Sequence[Path]) -> tuple[str, str]:
        """The pooling and the prompt. Those of the default encoder are known, and need no further file."""
        model, revision = self.model, revision_of(files)
        pooling, prompt = ("mean", "") if model == DEFAULT_ENCODER else (None, None)
        pooling = checked_pooling(self.pooling or pooling or own_pooling(model, revision), model)
        prompt = prompt if self.prompt is None else self.prompt
        return pooling, own_prompt(model, revision) if prompt is None else prompt

    def _files(self) -> tuple[tuple[Path, ...], str]:
        try:
            files = tuple(model_files(self.model, FILES, self.revision))
        except ZslError as error:
            advice = " Or set encoder to None (null in a config)." if self.checksum is None else ""
            raise ZslError(f"{error}{advice}") from error
        found = _checksum(files, tuple(file.stat().st_mtime_ns for file in files))
        if self.checksum not in (None, found):
            raise ZslError(
                f"The files of the encoder {self.model!r} (SHA-256 {found[:12]}) are not those that the "
                f"model was trained with ({str(self.checksum)[:12]}). Restore those, or train again."
            )
        return files, found


@lru_cache(maxsize=8)
def _checksum(files: tuple[Path, ...], modified: tuple[int, ...]) -> str:
    return checksum_of(files)


@lru_cache(maxsize=1)
def _load(files: tuple[Path, ...], checksum: str, device: torch.device) -> tuple[Any, Any]:
    # Not sentence-transformers: it adds 0.9 s and 58 MB to a start, and drops the end of a long sentence.
    from tokenizers import Tokenizer
    from transformers import AutoModel

    try:
        with torch.random.fork_rng([]), redirect_stderr(StringIO()):  # no bar, and the caller's seed stays
            network, report = AutoModel.from_pretrained(
                files[0].parent, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        if absent := [name for name in report["missing_keys"] if not name.startswith("pooler.")]:
            raise ValueError(f"it has no {absent[0]}")
        tokenizer = Tokenizer.from_file(str(files[2]))
        tokenizer.enable_padding()
        tokenizer.enable_truncation(min(MOST_TOKENS, network.config.max_position_embeddings - 2))
    except Exception as error:  # `tokenizers` raises the bare class
        cause = str(error).partition("\n")[0]
        raise ZslError(f"{files[0].parent} is damaged, or is no sentence encoder: {cause}") from error
    return tokenizer, network.float().to(device)


@torch.no_grad()
def _encode(sentences: list[str], pooling: str, tokenizer: Any, network: Any) -> np.ndarray:
    """A sentence too long for the network goes through it in pieces, so that every token counts."""
    pieces = [[encoding, *encoding.overflowing] for encoding in tokenizer.encode_batch(sentences)]
    rows = [(piece.ids, piece.attention_mask) for own in pieces for piece in own]
    tokens, real = torch.tensor(rows, device=network.device).unbind(1)
    states = network(input_ids=tokens, attention_mask=real).last_hidden_state
    sums = pooled(states, real, pooling) * real.sum(1, keepdim=True)  # a piece counts by its length
    return normalize(torch.stack([own.sum(0) for own in sums.split(list(map(len, pieces)))])).cpu().numpy()
