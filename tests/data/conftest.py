import struct
import zlib
from pathlib import Path

import pytest


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Write empty files, and texts by their names, in a new working folder. `|` starts a line."""
    monkeypatch.chdir(tmp_path)

    def write(empty="", texts=None):
        for name, text in (dict.fromkeys(empty.split(), "") | (texts or {})).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text.replace("|", "\n"), "utf-8")

    return write


def deep_png(values):
    """The bytes of a 16-bit PNG of two to four bands, which Pillow cannot write."""

    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    height, width, bands = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[bands], 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in values.astype(">u2"))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )
