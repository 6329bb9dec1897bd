"""The labelled images or features that `zsl fit` and `zsl evaluate` are given."""

import argparse
from pathlib import Path
from typing import Any

from zsl.data.formats.feature_files import FEATURE_SUFFIXES


def sources_of(path: Path, args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `load_own` for this path, and for the flags of `options.add_labels`."""
    kind = "features" if path.suffix.lower() in FEATURE_SUFFIXES and not path.is_dir() else "images"
    return {kind: path, "labels": args.labels}
