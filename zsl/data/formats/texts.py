"""Text files."""

from pathlib import Path

from zsl.data.formats.sizes import require_file
from zsl.errors import LimitError, UnreadableFileError

MAX_FILE_BYTES = 1_000_000_000


def require_small_file(path: Path) -> None:
    require_file(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LimitError(
            f"{path} has more than {MAX_FILE_BYTES:,} bytes, the limit for a table or text file."
        )


def read_text(path: Path) -> str:
    require_small_file(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableFileError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error


def filled_lines(path: Path) -> dict[int, str]:
    """By their numbers from 1, without the space or the empty cells at their ends."""
    lines = enumerate(read_text(path).split("\n"), start=1)
    return {
        number: text
        for number, line in lines
        if (text := line.strip().rstrip(",; \t")) and not text.startswith("```")
    }
