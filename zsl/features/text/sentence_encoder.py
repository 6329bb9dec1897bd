"""Sentence embeddings from a pretrained encoder, cached on disk."""

import hashlib
import sqlite3
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from zsl.arrays import resolve_device
from zsl.errors import ZslError, ZslWarning
from zsl.features.weights import MODEL_FILES, checksum_of, model_files
from zsl.files import cache_dir
from zsl.storage import stored

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = (*MODEL_FILES, "tokenizer.json")
MOST_TOKENS = 256
BATCH = 32
CACHE_VERSION = 1


@stored("sentence_encoder", "model", "checksum")
@dataclass(frozen=True)
class SentenceEncoder:
    """The mean of a transformer's token vectors, at unit length.

    `model` is a folder or a name on the Hugging Face hub. With a `checksum`, other weights are refused.
    """

    model: str = DEFAULT_ENCODER
    checksum: str | None = None

    def pinned(self) -> "SentenceEncoder":
        """A copy that accepts only the files that are there now, from any working folder."""
        folder = Path(self.model).expanduser()
        model = str(folder.resolve()) if folder.is_dir() else self.model
        return replace(self, model=model, checksum=self._files()[1])

    def embed(self, sentences: Sequence[str], device: str = "cpu") -> Tensor:
        """(n, d), on the CPU. The network is not even loaded when the cache has every sentence."""
        files, checksum = self._files()
        cache = cache_dir() / f"sentences-v{CACHE_VERSION}" / f"{checksum[:32]}.sqlite"
        found = _exchange(cache, wanted=sentences)
        missing = sorted(set(sentences) - set(found), key=lambda sentence: (len(sentence), sentence))
        chunks = [missing[at : at + 8 * BATCH] for at in range(0, len(missing), 8 * BATCH)]
        for chunk in tqdm(chunks, "embedding sentences", delay=5, leave=False, disable=None):
            computed = dict(zip(chunk, _encode(files, checksum, chunk, resolve_device(device)), strict=True))
            _exchange(cache, new=computed)
            found |= computed
        return torch.from_numpy(np.stack([found[sentence] for sentence in sentences]))

    def _files(self) -> tuple[tuple[Path, ...], str]:
        try:
            files = tuple(model_files(self.model, FILES))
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
    from safetensors.torch import load_file
    from tokenizers import Tokenizer
    from transformers import AutoConfig, AutoModel

    try:
        config = AutoConfig.from_pretrained(files[0].parent, trust_remote_code=False)
        with torch.random.fork_rng([]):  # the throwaway initial weights must not move the caller's generator
            network = AutoModel.from_config(config, trust_remote_code=False).float()
        prefix = f"{network.base_model_prefix}."
        weights = {name.removeprefix(prefix): value for name, value in load_file(files[1]).items()}
        absent = network.load_state_dict(weights, strict=False).missing_keys
        if absent := [name for name in absent if not name.startswith("pooler.")]:
            raise ValueError(f"it has no {absent[0]}")
        tokenizer = Tokenizer.from_file(str(files[2]))
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(MOST_TOKENS, config.max_position_embeddings - 2))
    except Exception as error:  # `tokenizers` raises the bare class
        cause = str(error).partition("\n")[0]
        raise ZslError(f"{files[0].parent} is damaged, or is no sentence encoder: {cause}") from error
    return tokenizer, network.eval().to(device)


@torch.no_grad()
def _encode(files: tuple[Path, ...], checksum: str, sentences: list[str], device: torch.device) -> np.ndarray:
    """A sentence too long for the network goes through it in pieces, so that every token counts."""
    tokenizer, network = _load(files, checksum, device)
    pieces = [
        (owner, piece.ids)
        for owner, encoding in enumerate(map(tokenizer.encode, sentences))
        for piece in (encoding, *encoding.overflowing)
    ]
    sums = torch.zeros(len(sentences), network.config.hidden_size, device=device)
    for at in range(0, len(pieces), BATCH):
        owners, ids = zip(*pieces[at : at + BATCH], strict=True)
        rows = [torch.tensor(row, dtype=torch.long) for row in ids]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        real = tokens >= 0
        states = network(input_ids=tokens.clamp_min(0), attention_mask=real.long()).last_hidden_state
        sums.index_add_(0, torch.tensor(owners, device=device), (states * real[..., None]).sum(1))
    return normalize(sums).cpu().numpy()


def _exchange(
    cache: Path, wanted: Sequence[str] = (), new: Mapping[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """Store `new` and look up `wanted`, in one transaction. A cache that fails only costs the time."""

    def key(sentence: str) -> bytes:
        return hashlib.sha256(sentence.encode()).digest()

    try:
        cache.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, row BLOB)")
            added = [(key(sentence), row.tobytes()) for sentence, row in (new or {}).items()]
            database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", added)
            return {
                sentence: np.frombuffer(row, np.float32)
                for sentence in set(wanted)
                for (row,) in database.execute("SELECT row FROM rows WHERE key = ?", (key(sentence),))
            }
    except (OSError, sqlite3.Error) as error:
        message = f"Going on without the cache {cache} ({error}). Remove it, or set ZSL_CACHE_DIR."
        warnings.warn(message, ZslWarning, stacklevel=3)
        return {}
