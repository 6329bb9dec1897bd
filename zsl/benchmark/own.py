"""From a user's folder to a saved model, as whole commands with a cold feature cache."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from zsl.benchmark.measure import Measurement, measure
from zsl.data.checks import image_files
from zsl.data.downloads import find
from zsl.data.formats.tables import write_csv
from zsl.data.sets.birds import load_birds
from zsl.data.splits import place_in_class
from zsl.errors import ZslError

CLASSES, IMAGES_A_CLASS = 50, 20
_DATA = ("data.images=photos", "data.descriptions=texts.csv")


def run(quick: bool) -> list[Measurement]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        count = _write_noise(folder) if quick else _write_birds(folder)
        settings = ("image_features=pixels", "folds=0") if quick else ()
        train = ("train", "+experiment=own", *_DATA, *settings, "output_dir=run")
        commands = {"zsl --help": ("--help",), f"zsl train, {count:,} images to a saved model": train}
        if not quick:
            commands |= {
                f"zsl check, {count:,} images": ("check", *_DATA),
                "zsl add-class": ("add-class", "run", "new", "--text", "A blue, crested songbird."),
            }
        return [_timed(name, arguments, folder) for name, arguments in commands.items()]


def _timed(name: str, arguments: tuple[str, ...], folder: Path) -> Measurement:
    def command() -> int:
        """Returns the command's peak memory. This process's own says nothing about it."""
        log, peak = folder / "log.txt", 0
        environment = os.environ | {"ZSL_CACHE_DIR": str(folder / "cache")}
        with log.open("wb") as output:
            process = psutil.Popen(
                [sys.executable, "-m", "zsl", *arguments],
                cwd=folder,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=output,
            )
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        if process.returncode:
            raise ZslError(f"{name} failed: {log.read_text(errors='replace')[-300:]}")
        return peak

    measurement, peak = measure(name, command)
    return replace(measurement, peak_gib=peak / 2**30, note="a whole command, with its imports")


def _write_birds(folder: Path) -> int:
    if not (find("birds/images") or find("birds/CUB_200_2011")):
        raise ZslError("This stage needs the bird photographs. Set ZSL_DATA_DIR, or run birds_ds once.")
    birds = load_birds()
    files, place = image_files(birds), place_in_class(birds.labels)
    classes = birds.classes[:: len(birds.classes) // CLASSES]
    rows = np.flatnonzero(np.isin(birds.labels, classes) & (place < IMAGES_A_CLASS))
    for row in rows:
        (folder / "photos" / birds.labels[row]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(files[row], folder / "photos" / birds.labels[row] / files[row].name)
    write_csv(
        folder / "texts.csv", ["class", "description"], [(name, birds.descriptions[name]) for name in classes]
    )
    return len(rows)


def _write_noise(folder: Path) -> int:
    names, random = ("red", "green", "blue"), np.random.default_rng(0)
    for name in names:
        (folder / "photos" / name).mkdir(parents=True)
        for number in range(5):
            pixels = random.integers(0, 256, (8, 8, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / "photos" / name / f"{number}.png")
    write_csv(folder / "texts.csv", ["class", "description"], [(name, f"{name} noise") for name in names])
    return 5 * len(names)
