"""Refusing a file by the size that it claims, before any of it is unpacked."""

import zipfile
from pathlib import Path

from zsl.errors import LimitError, UnreadableFileError
from zsl.memory import available_memory

# No real data of that size pack so well: measured numbers halve, and a sheet's XML shrinks about tenfold.
SUSPECT_BYTES, SUSPECT_RATIO = 2**26, 200


def require_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise UnreadableFileError(f"There is no file at {path}: check the path.")


def require_room(path: Path, claimed: int, copies: float = 3, advice: str = "Give a smaller file.") -> None:
    """`claimed` is the size unpacked, and reading takes `copies` times as much memory."""
    if claimed > max(SUSPECT_BYTES, SUSPECT_RATIO * path.stat().st_size):
        raise LimitError(
            f"{path} has {path.stat().st_size:,} bytes, and claims to hold {claimed:,}: too large to unpack. "
            "If it is not damaged, save it without compression."
        )
    if copies * claimed > (free := available_memory()):
        raise LimitError(
            f"{path} is too large to unpack: it needs {copies * claimed / 2**30:,.1f} GiB of memory, "
            f"and {free / 2**30:,.1f} GiB is free. {advice}"
        )


def unpacked_size(path: Path) -> int:
    """Of a zip archive. Python never unpacks more of a member than is claimed here."""
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
