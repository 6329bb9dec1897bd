"""Finding the built-in experiments' files, and downloading those that are absent.

A file is looked for in `ZSL_DATA_DIR`, then in the cache folder's `data/`. A download goes to the first of
the two that can be written, and appears there only once it is whole and checked.
"""

import os
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from zsl.data.formats.vector_files import file_holding
from zsl.errors import DownloadError, SettingError
from zsl.files import cache_dir, can_write


@dataclass(frozen=True)
class Source:
    what: str
    url: str
    path: str  # its place in the data folder
    checksum: str | None = None  # None where the address pins a commit and no checksum is known
    unpack: str | None = None  # for a tar archive: the folder in it that becomes `path`


_GITHUB = "https://raw.githubusercontent.com"
# The file and checksum of gensim's catalogue. `gensim.downloader` would keep it in a folder of its own.
GOOGLE_NEWS = Source(
    "the GoogleNews word vectors (1.7 GB; ZSL_WORD_VECTORS names a file to use in their place)",
    "https://github.com/RaRe-Technologies/gensim-data/releases/download/"
    "word2vec-google-news-300/word2vec-google-news-300.gz",
    "vectors/word2vec-google-news-300.bin.gz",
    "md5:a5e5354d40acb95f9ec66d5977d140ef",
)
DEEP_DRAWING = Source(
    "the deep-drawing table",
    f"{_GITHUB}/jpcreis/Hyper-Process-Model/a1badae2b8a75889b83e8dc5783de46fac009658/deep_drawing_dataset.csv",
    "regression/deep_drawing_dataset.csv",
    "sha256:92fa879efcd8f1259beba0fad778d82215ae2190402c628dc8ae3d7e62e8c636",
)


def word_vectors_file() -> Path:
    """The file that `ZSL_WORD_VECTORS` names, or else the GoogleNews vectors."""
    if not os.environ.get("ZSL_WORD_VECTORS"):
        return fetch(GOOGLE_NEWS)
    path = Path(os.environ["ZSL_WORD_VECTORS"]).expanduser()
    if file_holding(path) is None:
        raise SettingError(
            f"ZSL_WORD_VECTORS names {path}, which is not a file. Correct it, "
            "or unset it to download GoogleNews."
        )
    return path


def deep_drawing_file() -> Path:
    return fetch(DEEP_DRAWING)


def find(path: str) -> Path | None:
    """Where `path` is among the data folders, if it is there."""
    return next((folder / path for folder in data_folders() if (folder / path).exists()), None)


def fetch(source: Source) -> Path:
    """The place of `source` on disk, after downloading it if need be."""
    if found := find(source.path):
        return found
    *preferred, fallback = data_folders()
    folder = next((folder for folder in preferred if can_write(folder / source.path)), fallback)
    target = folder / source.path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            _retrieve(source, Path(scratch)).replace(target)
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        if target.exists():  # another run finished the same download first
            return target
        by_hand = f"unpack its {source.unpack}/ as" if source.unpack else "save it as"
        raise DownloadError(
            f"Could not download {source.what}: {_cause(error)}. Try again, set ZSL_DATA_DIR to a folder "
            f"that has the data, or fetch {source.url} yourself and {by_hand} {target}"
        ) from error
    return target


def data_folders() -> list[Path]:
    if not os.environ.get("ZSL_DATA_DIR"):
        return [cache_dir() / "data"]
    folder = Path(os.environ["ZSL_DATA_DIR"]).expanduser()
    if not folder.is_dir():  # a typing slip must not start a download of gigabytes
        raise SettingError(
            f"ZSL_DATA_DIR names {folder}, which is not a folder. Correct it, create the folder to download "
            "the data there, or unset it to download to the cache."
        )
    return [folder, cache_dir() / "data"]


def _retrieve(source: Source, scratch: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # it would name the scratch folder
    file = pooch.retrieve(source.url, source.checksum, "download", scratch, progressbar=True)
    if source.unpack is None:
        return Path(file)
    with tarfile.open(file) as archive:  # before Python 3.12, pooch unpacks links as they are
        if any(
            os.path.normpath(each.name).startswith(source.unpack) and not (each.isfile() or each.isdir())
            for each in archive
        ):
            raise ValueError("the archive holds a link or a device")
    if not pooch.Untar([source.unpack], "unpacked")(file, "download", None):
        raise ValueError(f"the archive has no folder {source.unpack}")
    return scratch / "unpacked" / source.unpack


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection was cut"
    if isinstance(error, requests.RequestException):
        return f"the server cannot be reached ({type(error).__name__})"
    return "its checksum is wrong" if "does not match the known hash" in str(error) else str(error)
