"""Replay `zsl label` on photographs whose classes are known, and compare its estimate with the truth.

Each source is a folder of class folders, or an .npz file with `features` and `labels`.
The model starts from the names, and is told the true class of whatever the page asks for.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import zsl
from zsl.data.layouts.folders import find_images
from zsl.server.labelling.simulation import accuracy_on_the_rest, label_truly, session_on


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--labels", nargs="+", type=int, default=[24, 50], help="where to report")
    parser.add_argument("--sittings", type=int, default=10, help="for each source (default 10)")
    parser.add_argument("--prompt", help="such as 'a satellite photo of {}'")
    args = parser.parse_args()
    found = pd.DataFrame([row for source in args.sources for row in sittings(source, args)])
    summary = found.groupby(["source", "labels"], sort=False).agg(
        accuracy=("true", "mean"),
        worst=("true", "min"),
        estimate=("accuracy", "mean"),
        low=("low", "mean"),
        high=("high", "mean"),
        held=("held", "sum"),
    )
    print(summary.to_string(float_format="{:.1%}".format))
    for count, held in found.groupby("labels")["held"]:
        print(f"With {count} labels, the interval held the accuracy in {held.sum()} of {len(held)} sittings.")


def sittings(source: Path, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """For each sitting and number of labels: the page's estimate, and the `true` accuracy on the rest."""
    model, counts = zsl.VisionLanguageClassifier(prompt=args.prompt), sorted(set(args.labels))
    if source.is_dir():
        paths = find_images(source)
        features, labels = model.extract(paths), np.array([path.parent.name for path in paths])
    else:
        with np.load(source) as stored:
            features, labels = stored["features"].astype(np.float32), stored["labels"]
    with tempfile.TemporaryDirectory() as folder:
        model.add_classes(np.unique(labels).tolist()).save(start := Path(folder, "names.pt"))
        for seed in range(args.sittings):
            copy = Path(shutil.copy(start, Path(folder, f"{seed}.pt")))
            with session_on(copy, features, seed) as (session, rows):
                for before, count in zip([0, *counts], counts, strict=False):
                    said = label_truly(session, labels[rows], count - before)["status"]["curve"][-1]
                    true = accuracy_on_the_rest(session, labels[rows])
                    held = said["low"] <= true <= said["high"]
                    yield said | {"source": source.stem, "labels": count, "true": true, "held": held}


if __name__ == "__main__":
    main()
