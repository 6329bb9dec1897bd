"""Replay `zsl label` on photographs whose classes are known, and compare its estimate with the truth.

Each source is a folder of class folders, or an .npz file with `features` and `labels`.
The model starts from the names, and is told the true class of whatever the page asks for.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import zsl
from zsl.data.layouts.folders import find_images
from zsl.server.labelling.simulation import accuracy_on_the_rest, label_truly, session_on


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--labels", nargs="+", type=int, default=[24, 50], help="where to report, rising")
    parser.add_argument("--sittings", type=int, default=3, help="for each source (default 3)")
    parser.add_argument("--prompt", help="such as 'a satellite photo of {}'")
    args = parser.parse_args()
    held: dict[int, list[bool]] = {count: [] for count in args.labels}
    for source in args.sources:
        model = zsl.VisionLanguageClassifier(prompt=args.prompt)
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
                    for before, count in zip([0, *args.labels], args.labels, strict=False):
                        said = label_truly(session, labels[rows], count - before)["status"]["curve"][-1]
                        true = accuracy_on_the_rest(session, labels[rows])
                        held[count].append(said["low"] <= true <= said["high"])
                        interval = f"{said['accuracy']:.0%} ({said['low']:.0%} to {said['high']:.0%})"
                        print(f"{source.stem}, sitting {seed}, {count} labels: {true:.1%}; said {interval}")
    for count, each in held.items():
        print(f"With {count} labels, the interval held the truth {sum(each)} times in {len(each)}.")


if __name__ == "__main__":
    main()
