"""Where zsl keeps its files, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """`ZSL_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("ZSL_CACHE_DIR") or user_cache_path("zsl")).expanduser()


def can_write(path: Path) -> bool:
    """Whether a file could be made at `path`, with any folders that it needs."""
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only once it is whole.

    A kill or a full disk leaves the earlier file as it was, and two writers never mix their bytes.
    The suffix is kept, for the libraries that choose a format by it, and so are the group and permissions.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    earlier = target.stat() if target.is_file() else None
    try:
        if earlier:  # before it holds anything
            partial.touch()
            _set_access(partial, earlier.st_gid, earlier.st_mode | 0o600)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if earlier:  # only now may it be read-only
            _set_access(partial, earlier.st_gid, earlier.st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _set_access(path: Path, group: int, mode: int) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # the user may not be in that group
            os.chown(path, -1, group)
    with suppress(OSError):  # some file systems have no permissions
        path.chmod(mode)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other process is rewriting `path`, and keep them waiting meanwhile.

    The system holds the lock, on a hidden file beside `path`, so it ends with the process.
    """
    from filelock import FileLock

    target = Path(path).resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield


def stamp_of(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file is written or replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
