"""A cache on disk of one embedding a text."""

import hashlib
import sqlite3
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from zsl.errors import ZslWarning
from zsl.files import cache_dir

CACHE_VERSION = 1


def cached_rows(
    name: str, texts: Sequence[str], encode: Callable[[list[str]], np.ndarray], size: int
) -> Tensor:
    """(n, d) in float32. `encode` gets the texts that the cache `name` lacks, in batches of like lengths."""
    cache = cache_dir() / f"sentences-v{CACHE_VERSION}" / f"{name}.sqlite"
    found = _exchange(cache, wanted=texts)
    missing = sorted(set(texts) - set(found), key=lambda text: (len(text), text))
    with tqdm(total=len(missing), desc="embedding", unit="text", delay=5, leave=False, disable=None) as bar:
        for at in range(0, len(missing), size):
            batch = missing[at : at + size]
            computed = dict(zip(batch, encode(batch), strict=True))
            _exchange(cache, new=computed)
            found |= computed
            bar.update(len(batch))
    return torch.from_numpy(np.stack([found[text] for text in texts]))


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
