"""Show what the cache holds, or clear it."""

import argparse
import shutil
from pathlib import Path

from zsl.errors import OutputError
from zsl.files import cache_dir

# What can be computed again, by the patterns of its names. Those of earlier releases match too.
CLEARED = {
    "features and text embeddings": ("features-v[0-9]*", "sentences-v[0-9]*"),
    "converted word vectors": ("vectors/v1-*",),
}
# Downloads are slow to get again, and saved models show the unpacked images.
KEPT = {"data sets (not cleared)": ("data",), "images from Parquet files (not cleared)": ("images",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show", help="default: show")
    parser.add_argument("--clear", action="store_true", help="the same as the action clear")


def run(args: argparse.Namespace) -> None:
    print(f"The cache is {cache_dir()}. Set ZSL_CACHE_DIR to move it.")
    if args.clear or args.action == "clear":
        paths = _matching([pattern for patterns in CLEARED.values() for pattern in patterns])
        size = _size_of(paths)
        try:
            for path in paths:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot remove {error.filename} ({error.strerror}).") from error
        print(f"Cleared {size}.")
        return
    for name, patterns in (CLEARED | KEPT).items():
        print(f"{name}: {_size_of(_matching(list(patterns)))}")


def _matching(patterns: list[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in cache_dir().glob(pattern))


def _size_of(paths: list[Path]) -> str:
    sizes = [file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return f"{sum(sizes) / 1e6:,.1f} MB in {len(sizes):,} {'file' if len(sizes) == 1 else 'files'}"
