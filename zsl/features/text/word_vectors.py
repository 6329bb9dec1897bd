"""Word vectors, and the sum of a text's."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.data.downloads import word_vectors_file
from zsl.data.formats.vector_files import file_holding, read_vectors
from zsl.errors import UnreadableFileError
from zsl.features.locations import located
from zsl.features.text.base import Texts, mean_direction
from zsl.features.text.words import count_words
from zsl.files import atomic_write, cache_dir

MAPPED_FROM_BYTES = 200 * 2**20


@dataclass(frozen=True, eq=False)
class WordVectors:
    checksum: str
    row_of: dict[str, int]
    vectors: np.ndarray

    def find(self, word: str) -> int | None:
        """GoogleNews is case-sensitive, and has many names only with a capital."""
        forms = word, word.capitalize(), word.upper()
        return next((self.row_of[form] for form in forms if form in self.row_of), None)

    def share_missing(self, texts: Sequence[str]) -> float:
        """Of the words that are not stop words, counting repeats."""
        counts = [item for text in texts for item in count_words(text).items()]
        return sum(count for word, count in counts if self.find(word) is None) / max(
            sum(n for _, n in counts), 1
        )

    def embed(self, descriptions: Sequence[Texts]) -> Tensor:
        return mean_direction(descriptions, lambda texts: torch.stack([_sum(self, text) for text in texts]))


@lru_cache(maxsize=2048)  # every fold, refit and run of a sweep meets the same texts
def _sum(known: WordVectors, text: str) -> Tensor:
    """FᵀV of Eq. 10: the words' unit vectors, each as often as it occurs."""
    found = [(row, n) for word, n in count_words(text).items() if (row := known.find(word)) is not None]
    vectors = normalize(torch.from_numpy(np.array(known.vectors[[row for row, _ in found]])))
    return torch.tensor([count for _, count in found], dtype=vectors.dtype) @ vectors


def word_vectors_path(path: str | os.PathLike[str] | None = None) -> Path:
    """With no `path`, the file that `ZSL_WORD_VECTORS` names, or else the GoogleNews download."""
    file = word_vectors_file() if path is None else located(path)
    if file_holding(file) is None:
        raise UnreadableFileError(
            f"There are no word vectors at {file}. Correct the path, or set ZSL_WORD_VECTORS."
        )
    return file.resolve()


def load_word_vectors(path: str | os.PathLike[str] | None = None) -> WordVectors:
    """A word2vec binary, or word2vec, fastText or GloVe text; in a `.gz` or `.zip` too."""
    file = word_vectors_path(path)
    stamp = (file_holding(file) or file).stat()
    return _load(file, stamp.st_size, stamp.st_mtime_ns)


@lru_cache(maxsize=2)
def _load(file: Path, size: int, modified: int) -> WordVectors:
    holder = file_holding(file) or file
    digest = hashlib.sha256(b"" if holder == file else file.relative_to(holder).as_posix().encode())
    with holder.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    words, vectors = _mapped(file, digest.hexdigest()) if size >= MAPPED_FROM_BYTES else read_vectors(file)
    return WordVectors(digest.hexdigest(), {word: row for row, word in enumerate(words)}, vectors)


def _mapped(file: Path, checksum: str) -> tuple[list[str], np.ndarray]:
    """Convert a large file once, and then read only the rows in use. gensim's own format is a pickle."""
    table = cache_dir() / "vectors" / f"v1-{checksum[:32]}.npy"
    index = table.with_suffix(".json")
    if not (table.exists() and index.exists()):
        words, vectors = read_vectors(file)
        with atomic_write(table) as partial_table, atomic_write(index) as partial_index:
            np.save(partial_table, vectors)
            partial_index.write_text(json.dumps(words), "ascii")
    return json.loads(index.read_bytes()), np.load(table, mmap_mode="r")
