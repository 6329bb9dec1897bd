"""Plain tables for the terminal, which are never cut to its width."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

Rows = Sequence[Sequence[str]]


def print_columns(header: Sequence[str], rows: Rows) -> None:
    print_blocks(header, [rows])


def print_blocks(header: Sequence[str], blocks: Iterable[Rows]) -> None:
    """One table, of which each block is printed as it comes. A column widens when a block needs it to."""
    widths = [0] * len(header)
    try:
        for at, rows in enumerate(blocks):
            lines = [[printable(cell) for cell in line] for line in (rows if at else (header, *rows))]
            widths = [max([width, *(cell_len(line[i]) for line in lines)]) for i, width in enumerate(widths)]
            for line in lines:
                padded = (
                    cell + " " * (size - cell_len(cell)) for cell, size in zip(line, widths, strict=True)
                )
                print("  ".join(padded).rstrip())
            sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(*lines: object) -> None:
    """Print lines that may hold users' names."""
    for line in lines:
        print(*map(printable, str(line).split("\n")), sep="\n", flush=True)


def printable(text: str) -> str:
    """`text` with control characters, which could command the terminal, and any it cannot show, spelt out."""
    inert = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return inert.encode(encoding, "backslashreplace").decode(encoding)
