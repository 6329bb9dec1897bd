"""The usual data sets of few-shot papers, read and downloaded by torchvision's classes."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torchvision import datasets

from zsl.data.dataset import ImageData
from zsl.data.downloads import find
from zsl.errors import DownloadError, SettingError, UnreadableFileError, listed
from zsl.files import cache_dir, can_write

Row = tuple[Path, int, str, str]  # an image, its class's number and name, and its part or ""

# fmt: off
_EUROSAT = {
    "AnnualCrop": "annual crop land", "Forest": "forest", "Highway": "highway or road",
    "HerbaceousVegetation": "herbaceous vegetation land", "Industrial": "industrial buildings",
    "Pasture": "pasture land", "PermanentCrop": "permanent crop land", "Residential": "residential buildings",
    "River": "river", "SeaLake": "sea or lake",
}
_CALTECH = {"Faces": "face", "Leopards": "leopard", "Motorbikes": "motorbike", "airplanes": "airplane"}
_SIGNS = (
    *(f"speed limit {speed} km/h" for speed in (20, 30, 50, 60, 70, 80)), "end of speed limit 80 km/h",
    "speed limit 100 km/h", "speed limit 120 km/h", "no overtaking", "no overtaking by trucks",
    "priority at the next intersection", "priority road", "give way", "stop", "no vehicles", "no trucks",
    "no entry", "general danger", "bend to the left", "bend to the right", "double bend", "uneven road",
    "slippery road", "road narrows on the right", "road works", "traffic lights ahead", "pedestrians",
    "children crossing", "cyclists crossing", "ice or snow", "wild animals crossing",
    "end of all restrictions", "turn right ahead", "turn left ahead", "straight ahead only",
    "straight ahead or right", "straight ahead or left", "keep right", "keep left", "roundabout",
    "end of no overtaking", "end of no overtaking by trucks",
)
# fmt: on


def load_torchvision(
    name: str, root: str | os.PathLike[str] | None = None, prompt: str | None = None
) -> ImageData:
    """A data set by name, with readable class names and the parts that it was published with.

    `root` is the folder that torchvision's class takes. Without it, the data set is looked for in the data
    folders under its name, and downloaded there if it is absent.
    """
    if name not in READERS:
        raise SettingError(f"There is no data set {name!r}. Choose one of {listed(READERS, 20)}.")
    folder = (find(name) or _download(name)) if root is None else Path(str(root)).expanduser()
    try:
        rows = sorted(READERS[name]({"root": folder}), key=lambda row: (row[1], row[0]))
    except (IndexError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise UnreadableFileError(
            f"{folder} does not hold {name} as torchvision lays it out ({str(error).partition('. ')[0]}). "
            "Set data.root to a folder that does. It is downloaded if data.root is not set and there is no "
            "such folder."
        ) from error
    labels = np.array([label.replace("_", " ") for _, _, label, _ in rows])
    classes, parts = list(dict.fromkeys(labels.tolist())), np.array([row[3] for row in rows])
    return ImageData(
        name=name,
        classes=classes,
        labels=labels,
        descriptions=dict.fromkeys(classes, ()),
        images=[row[0] for row in rows],
        about={"edition": f"{len(classes)} classes, {len(rows):,} images", "descriptions": "names"},
        parts=parts if "test" in parts else None,
        prompt=prompt,
    )


def _download(name: str) -> Path:
    """torchvision takes a folder that exists for a whole one, so it gets its name only at the end."""
    preferred = Path(os.environ.get("ZSL_DATA_DIR") or cache_dir() / "data").expanduser() / name
    target = preferred if can_write(preferred) else cache_dir() / "data" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        try:
            list(READERS[name]({"root": Path(scratch, name), "download": True}))
        except (OSError, RuntimeError) as error:
            raise DownloadError(
                f"Could not download {name} ({error}). Try again, or set data.root to a copy of your own."
            ) from error
        if not target.exists():  # else another run finished the same download first
            Path(scratch, name).rename(target)
    return target


def _loaded(kind: Any, options: dict[str, Any], parts: Iterable[str] = ("",)) -> Iterator[Row]:
    """Of a class that takes a `loader`, and so hands out paths."""
    for part in parts:
        data = kind(**options, loader=Path, **({"split": part} if part else {}))
        for image, number in map(data.__getitem__, range(len(data))):
            yield image, number, data.classes[number], part


def _eurosat(options: dict[str, Any]) -> Iterator[Row]:
    for image, number, name, part in _loaded(datasets.EuroSAT, options):
        yield image, number, _EUROSAT[name], part


def _sun397(options: dict[str, Any]) -> Iterator[Row]:
    """`apartment_building/outdoor` is an outdoor apartment building."""
    for image, number, name, part in _loaded(datasets.SUN397, options):
        yield image, number, " ".join(reversed(name.split("/"))), part


def _pets(options: dict[str, Any]) -> Iterator[Row]:
    for split, part in ("trainval", "train"), ("test", "test"):
        data = datasets.OxfordIIITPet(**options, split=split)
        for image, number in zip(data._images, data._labels, strict=True):
            yield image, number, data.classes[number], part


def _caltech101(options: dict[str, Any]) -> Iterator[Row]:
    """Without `Faces_easy`, which crops the photographs of `Faces`."""
    data = datasets.Caltech101(**options)
    for number, index in zip(data.y, data.index, strict=True):
        if (name := data.categories[number]) != "Faces_easy":
            image = Path(data.root, "101_ObjectCategories", name, f"image_{index:04d}.jpg")
            yield image, number, _CALTECH.get(name, name), ""


def _gtsrb(options: dict[str, Any]) -> Iterator[Row]:
    for part in "train", "test":
        for image, number in datasets.GTSRB(**options, split=part)._samples:
            yield Path(image), number, _SIGNS[number], part


READERS: dict[str, Callable[[dict[str, Any]], Iterator[Row]]] = {
    "aircraft": lambda options: _loaded(datasets.FGVCAircraft, options, ("train", "val", "test")),
    "caltech101": _caltech101,
    "dtd": lambda options: _loaded(datasets.DTD, options, ("train", "val", "test")),
    "eurosat": _eurosat,
    "food101": lambda options: _loaded(datasets.Food101, options, ("train", "test")),
    "gtsrb": _gtsrb,
    "pets": _pets,
    "sun397": _sun397,
}
