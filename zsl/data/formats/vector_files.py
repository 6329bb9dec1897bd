"""Word vectors as word2vec, fastText and GloVe publish them: binary or text, and perhaps packed."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from zsl.data.formats import sizes
from zsl.data.formats.images import is_hidden
from zsl.data.formats.sizes import require_room
from zsl.errors import AmbiguousInputError, DataWarning, UnreadableFileError, ZslError, listed

_LONGEST_LINE = 2**20
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def file_holding(path: Path) -> Path | None:
    """The file itself, or the archive of a path such as `glove.6B.zip/glove.6B.300d.txt`."""
    archives = (parent for parent in path.parents if parent.suffix.lower() == ".zip")
    return next((file for file in (path, *archives) if file.is_file()), None)


def read_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    """The words, and a float32 row for each. Of a repeated word, the first row counts."""
    try:
        with _opened(path) as stream:
            start = stream.read(_LONGEST_LINE)
            stream.seek(0)
            count, width = _header(start.decode("utf-8-sig", "replace").splitlines()[0] if start else "")
            require_room(file_holding(path) or path, 4 * count * width, copies=1.5)
            read = _binary if width and _is_binary(path, start, width) else _text
            words, vectors = read(path, stream)
        if vectors.size == 0 or not np.isfinite(vectors.sum()):
            raise ValueError("no vectors, or NaN in them")
    except ZslError:
        raise
    except Exception as error:  # gensim and each kind of archive have errors of their own
        raise UnreadableFileError(
            f"Cannot read word vectors from {path} ({str(error)[:80]!r}). Give a whole word2vec binary, "
            "or a word2vec, fastText or GloVe text file."
        ) from error
    return words, vectors


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    file = file_holding(path) or path
    if file.suffix.lower() != ".zip":
        unpack = _UNPACKERS.get(file.suffix.lower(), nullcontext)
        with file.open("rb") as packed, unpack(packed) as stream:
            # Such a file does not say how much it holds, so its start stands for the whole.
            start = sum(len(stream.read(2**20)) for _ in range(sizes.SUSPECT_BYTES // 2**20 + 1))
            require_room(file, start * file.stat().st_size // max(packed.tell(), 1), copies=0)
            stream.seek(0)
            yield stream
        return
    with zipfile.ZipFile(file) as archive:
        member = _only_member(file, archive) if file == path else path.relative_to(file).as_posix()
        require_room(file, archive.getinfo(member).file_size, copies=0)
        with archive.open(member) as stream:
            yield stream


def _only_member(file: Path, archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not any(map(is_hidden, name.split("/")))]
    names = [name for name in names if not re.search(r"/$|readme|licen[cs]e|meta\.json", name, re.IGNORECASE)]
    # fastText's .bin, beside its .vec, is a whole model.
    if len(names := [name for name in names if name.lower().endswith(".vec")] or names) > 1:
        raise AmbiguousInputError(
            f"{file} holds {listed(names)}. Name one in the path of the vectors, as in {file / names[-1]}."
        )
    return names[0]


def _header(line: str) -> tuple[int, int]:
    """The count and the width that the first line gives, or zeros if it is a row like the others."""
    fields = line.split()
    return (int(fields[0]), int(fields[1])) if len(fields) == 2 and "".join(fields).isdecimal() else (0, 0)


def _is_binary(path: Path, start: bytes, width: int) -> bool:
    """The name may not tell: GoogleNews is published as plain `.gz`."""
    first_row = start.partition(b"\n")[2].lstrip()
    fields = first_row.partition(b"\n")[0].split()
    if len(fields) > width and all(map(_is_number, fields[-width:])):
        return False
    # Raw floats soon hold a byte that no text has, or one that is not UTF-8.
    floats = first_row.partition(b" ")[2][: 40 * width].decode("utf-8", "replace")[:-1]
    return ".bin" in map(str.lower, path.suffixes) or bool(re.search("[\x00-\x08\x0e-\x1f\ufffd]", floats))


def _binary(path: Path, stream: IO[bytes]) -> tuple[list[str], np.ndarray]:
    from gensim.models import KeyedVectors

    with TemporaryDirectory() as scratch:
        if isinstance(stream, zipfile.ZipExtFile):  # gensim opens every other kind of archive itself
            with (path := Path(scratch, "vectors.bin")).open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        loaded = KeyedVectors.load_word2vec_format(str(path), binary=True, unicode_errors="replace")
    return loaded.index_to_key, loaded.vectors


def _text(path: Path, stream: IO[bytes]) -> tuple[list[str], np.ndarray]:
    """Not gensim's reader: it spreads one number over a whole row, and fails on a token with spaces."""
    rows = _rows(stream)
    first = next(rows, (0, []))
    count, width = _header(" ".join(first[1]))
    if not width:
        rows, width = chain([first], rows), len(list(takewhile(_is_number, first[1][:0:-1])))
    if not width:
        raise ValueError("its first line is not a word and its numbers")
    words: dict[str, None] = {}
    values, seen = bytearray(), 0
    for seen, (number, fields) in enumerate(rows, start=1):
        if seen == count + 1 > 1:
            message = f"{path} says that it has {count:,} words, so those from row {number} on are left out."
            warnings.warn(message, DataWarning, stacklevel=2)
            break
        word, vector = _row(fields, width, f"{path}, row {number}")
        if word not in words:
            words[word] = None
            values += vector.tobytes()
            if len(values) % 2**26 < vector.nbytes:  # with no header, the size shows only as it is read
                require_room(file_holding(path) or path, len(values), copies=0.25)
    if seen < count:
        raise ValueError(f"it is cut short, with {seen} of its {count} words")
    return list(words), np.frombuffer(values, np.float32).reshape(len(words), width)


def _rows(stream: IO[bytes]) -> Iterator[tuple[int, list[str]]]:
    """Only spaces and tabs separate: a no-break space is a token of fastText's."""
    text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE or "\0" in line[:4]:
            raise ValueError(f"row {number} is not a line of UTF-8 text")
        if fields := list(filter(None, line.rstrip("\n").replace("\t", " ").split(" "))):
            yield number, fields


def _row(fields: list[str], width: int, place: str) -> tuple[str, np.ndarray]:
    token, numbers = fields[:-width], fields[-width:]
    with suppress(ValueError), np.errstate(over="ignore"):
        vector = np.array(numbers, np.float32)
        if token and not (len(token) > 1 and _is_number(token[-1])) and np.isfinite(vector).all():
            return " ".join(token), vector
    found = len(list(takewhile(_is_number, fields[:0:-1])))
    fault = "a value is not finite" if found == width else f"it should end in {width} numbers, not {found}"
    raise UnreadableFileError(f"{place} ({fields[0][:40]!r}): {fault}. Correct the row, or remove it.")


def _is_number(field: str | bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
