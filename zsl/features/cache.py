"""The cache of image features, text embeddings and facts about checkpoints: one SQLite file.

It uses SQLite's rollback journal, since a write-ahead log needs shared memory, which network file systems
lack. Each entry carries a checksum, so one that a power cut or a failed lock has damaged is a miss.
"""

import hashlib
import json
import sqlite3
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np

from zsl.errors import ZslWarning
from zsl.files import cache_dir

FILE_NAME = "features-v3.sqlite"
KEYS_A_QUERY = 500


def key_of(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).digest()


class Cache:
    """Bytes by key, for one piece of work, from any thread. A fault costs time and one warning, no more."""

    def __init__(self, warn: bool = True) -> None:
        self.path, self.warn = cache_dir() / FILE_NAME, warn
        self.failed: set[str] = set()

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found = {}
        with self._tolerant("read"):
            if keys and "read" not in self.failed and self.path.is_file():
                with self._connection() as database:
                    for start in range(0, len(keys), KEYS_A_QUERY):
                        some = keys[start : start + KEYS_A_QUERY]
                        query = (
                            f"SELECT key, crc, value FROM entries WHERE key IN ({','.join('?' * len(some))})"
                        )
                        for key, crc, value in database.execute(query, some).fetchall():
                            if isinstance(value, bytes) and crc == _crc(key, value):
                                found[key] = value
        return found

    def write(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """All in one transaction."""
        rows = [(key, _crc(key, value), value) for key, value in entries]
        with self._tolerant("write"):
            if rows and not self.failed:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if not self.path.exists():
                    self.path.touch()  # SQLite would ignore a umask that lets a group write
                with self._connection() as database:
                    database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level="IMMEDIATE")) as database:
            database.executescript(
                "PRAGMA page_size = 8192; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, crc INTEGER, value BLOB)"
            )
            with database:
                yield database

    @contextmanager
    def _tolerant(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            # The file is damaged, so start again. SQLite's message may quote the damaged bytes.
            if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError):
                with suppress(OSError):
                    self.path.unlink(missing_ok=True)
                    return
            first = not self.failed
            self.failed.add(action)
            if first and self.warn:
                advice = "The run goes on without it. Set ZSL_CACHE_DIR to a local folder with room."
                warnings.warn(f"Cannot {action} the cache {self.path} ({error}). {advice}", ZslWarning, 1)


def _crc(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def remembered(question: object, answer: Callable[[], Any]) -> Any:
    """What `answer` returns, as JSON would give it back. It is called only if `question` is new."""
    cache, key = Cache(warn=False), key_of(repr(question))
    if (value := cache.read([key]).get(key)) is None:
        cache.write([(key, value := json.dumps(answer()).encode())])
    return json.loads(value)


def cached_embeddings(
    settings: str, texts: Sequence[str], encode: Callable[[list[str]], np.ndarray], batch_size: int
) -> np.ndarray:
    """(n, d) in float32. `encode` gets the texts that are not cached, in batches of like lengths."""
    from tqdm import tqdm

    cache, keys = Cache(), {text: key_of(settings, text) for text in texts}
    found = cache.read(list(keys.values()))
    missing = sorted((text for text in keys if keys[text] not in found), key=lambda text: (len(text), text))
    with tqdm(total=len(missing), desc="embedding", unit="text", delay=5, leave=False, disable=None) as bar:
        for start in range(0, len(missing), batch_size):
            batch = missing[start : start + batch_size]
            new = {keys[text]: row.tobytes() for text, row in zip(batch, encode(batch), strict=True)}
            cache.write(new.items())
            found |= new
            bar.update(len(batch))
    return np.stack([np.frombuffer(found[keys[text]], np.float32) for text in texts])
