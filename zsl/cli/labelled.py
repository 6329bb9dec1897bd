"""The labelled images or features that `zsl fit` and `zsl evaluate` are given."""

import argparse
from pathlib import Path
from typing import Any

from zsl.data.layouts.feature_files import holds_features


def sources_of(path: Path, args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `load_own` for this path, and for the flags of `options.add_labels`."""
    return {
        "features" if holds_features(path) else "images": path,
        "labels": args.labels,
        "class_column": args.class_column,
        "class_names": args.class_names,
        "skip_unreadable": args.skip_unreadable,
    }
