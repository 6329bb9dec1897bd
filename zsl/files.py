"""Where zsl keeps its files, and how it writes them."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from platformdirs import user_cache_path

from zsl.errors import OutputError


def cache_dir() -> Path:
    """`ZSL_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("ZSL_CACHE_DIR") or user_cache_path("zsl")).expanduser()


def can_write(path: Path) -> bool:
    """Whether a file could be made at `path`, with any folders that it needs."""
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def refuse_read_only(path: Path) -> None:
    """Renaming over a file needs only the folder's permission, so the system would not protect it."""
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise OutputError(
            f"{path} is read-only, so it is not replaced. Make it writable, or write elsewhere."
        )


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only once it is whole.

    A kill or a full disk leaves the earlier file as it was, and two writers never mix their bytes.
    The suffix is kept, for the libraries that choose a format by it, and so are the group and permissions.
    """
    refuse_read_only(Path(path))
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    earlier = target.stat() if target.is_file() else None
    try:
        if earlier:  # before it holds anything
            partial.touch()
            _set_access(partial, earlier.st_gid, earlier.st_mode)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if earlier:  # a library may have made the file anew
            _set_access(partial, earlier.st_gid, earlier.st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file that appears once it is whole. Bytes that are no text are escaped."""
    with (
        naming_write_faults(path),
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        yield file


@contextmanager
def naming_write_faults(path: Path) -> Iterator[None]:
    """Report a full disk, or its like, under the name that the user gave."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"Could not write {path} ({error.strerror or error}).") from error


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files replace those of the same names in `path`: all of them, or none.

    Other files in `path` stay.
    """
    target = Path(path).resolve()
    is_new = not target.exists()
    work = target / f".partial-{uuid.uuid4().hex}"
    staged, earlier = work / "new", work / "earlier"
    staged.mkdir(parents=True)
    earlier.mkdir()
    try:
        yield staged
        _swap_in(staged, target, earlier)
    finally:
        shutil.rmtree(work)
        if is_new and not any(target.iterdir()):
            target.rmdir()


def _swap_in(staged: Path, target: Path, earlier: Path) -> None:
    names = [file.name for file in staged.iterdir()]
    for name in names:
        refuse_read_only(target / name)
        if (target / name).is_dir():
            raise OutputError(f"{target / name} is a folder, so it is not replaced.")
    # All old files leave before a new one comes, so that not even a kill leaves a mixture.
    moves = [(target / name, earlier / name) for name in names if (target / name).exists()]
    moves += [(staged / name, target / name) for name in names]
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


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
    target.parent.mkdir(parents=True, exist_ok=True)
    # It holds nothing, and whoever may write in the folder must be able to open it.
    with FileLock(target.with_name(f".{target.name}.lock"), mode=0o666):
        yield


def stamp_of(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file is written or replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
