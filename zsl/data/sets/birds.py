"""Caltech-UCSD Birds 200, in the 2010 or the 2011 edition, with Wikipedia articles or attributes."""

import re
from pathlib import Path

import numpy as np

from zsl.data.dataset import Description, ImageData, Split
from zsl.data.downloads import Source, fetch, find
from zsl.data.formats.images import images_under, open_image
from zsl.data.sets.precomputed import read_precomputed
from zsl.data.splits import split_classes
from zsl.errors import DataError, SettingError, UnreadableFileError, listed

CUB_2011 = Source(
    "the bird photographs (CUB-200-2011, 1.2 GB)",
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "birds/CUB_200_2011",
    "md5:97eceeb196236b17998738112f37df78",
    unpack="CUB_200_2011",
)
_ARTICLES_COMMIT = "1e3c2cd97bffdea356424fa7769367091a68ead5"
ARTICLES = Source(
    "the bird articles",
    f"https://github.com/miguelvalente/CUB_WIKI/archive/{_ARTICLES_COMMIT}.tar.gz",
    "birds/descriptions",
    unpack=f"CUB_WIKI-{_ARTICLES_COMMIT}/CUBird_WikiArticles",
)
_ATTRIBUTES = "class_attribute_labels_continuous.txt"
_EDITIONS = {6033: "CUB-200-2010", 11788: "CUB-200-2011"}
# The unseen class numbers of the published splits: easy is SCS, and hard is SCE.
_UNSEEN = {
    "easy": (
        *(1, 4, 6, 8, 9, 14, 23, 29, 31, 33, 34, 35, 36, 37, 38, 43, 49, 51, 53, 66, 72, 79, 83, 84, 86),
        *(91, 95, 96, 98, 101, 102, 103, 112, 114, 119, 121, 130, 135, 138, 147, 156, 163, 165, 166),
        *(180, 183, 185, 186, 187, 197),
    ),
    "hard": tuple(range(161, 201)),
}


def load_birds(
    descriptions: str = "articles", precomputed: str | None = None, prompt: str | None = None
) -> ImageData:
    """The birds, described by `"articles"` or `"attributes"`, and downloaded if they are absent.

    `precomputed` names a file in `birds/features/`. Its rows then stand in for the photographs.
    """
    if descriptions not in ("articles", "attributes"):
        raise SettingError(f"The birds' descriptions are 'articles' or 'attributes', not {descriptions!r}.")
    images = features = None
    if precomputed:
        features, labels = read_precomputed("birds", precomputed)
    else:
        folder = find("birds/images") or fetch(CUB_2011) / "images"
        images = images_under(folder)
        labels = [image.parent.name for image in images]
        if not images:
            raise DataError(
                f"{folder} holds no images. Put the class folders there, or remove it to download them."
            )
    classes = sorted(set(labels))
    if unnumbered := [name for name in classes if _number(name) is None]:
        raise DataError(
            f"A bird class is named like 001.Black_footed_Albatross: rename {listed(unnumbered)}."
        )
    return ImageData(
        name="birds",
        classes=classes,
        labels=np.array(labels),
        descriptions=_articles(classes) if descriptions == "articles" else _attributes(classes),
        images=images,
        features=features,
        splits=_published_splits(classes, np.array(labels)),
        about={"edition": _edition(len(labels), images), "descriptions": descriptions},
        prompt=prompt,
    )


def _number(name: str) -> int | None:
    match = re.match(r"(\d+)\.", name)
    return int(match[1]) if match else None


def _articles(classes: list[str]) -> dict[str, Description]:
    folder = fetch(ARTICLES)
    # The download's numbers are not padded.
    files = {_number(file.name): file for file in folder.glob("*.txt")}
    if missing := [name for name in classes if _number(name) not in files]:
        raise DataError(f"{folder} has no description of {listed(missing)}. Add each as <class>.txt.")
    # A stray byte in a published article is not worth a refusal.
    return {name: files[_number(name)].read_text("utf-8-sig", errors="replace") for name in classes}


def _attributes(classes: list[str]) -> dict[str, Description]:
    path = find(f"birds/{_ATTRIBUTES}") or fetch(CUB_2011) / "attributes" / _ATTRIBUTES
    try:
        rows: dict[int | None, np.ndarray] = dict(enumerate(np.loadtxt(path, ndmin=2), start=1))
    except ValueError as error:
        raise UnreadableFileError(
            f"{path} is not a table of numbers ({error}). Restore it from CUB-200-2011."
        ) from error
    if missing := [name for name in classes if _number(name) not in rows]:
        raise DataError(f"{path} has no row for {listed(missing)}. Restore it from CUB-200-2011.")
    return {name: rows[_number(name)] for name in classes}


def _published_splits(classes: list[str], labels: np.ndarray) -> dict[str, Split]:
    unseen = {
        split: [name for name in classes if _number(name) in numbers] for split, numbers in _UNSEEN.items()
    }
    return {split: split_classes(split, labels, names) for split, names in unseen.items() if names}


def _edition(count: int, images: list[Path] | None) -> str:
    edition = f"{_EDITIONS.get(count, 'CUB-200, edition unknown')}, {count:,} images"
    if images is None:  # the photographs, where they are at hand, still tell whether they were cropped
        images = images_under(folder) if (folder := find("birds/images")) else []
    sizes = {open_image(image).size for image in images[:: count // 8 + 1]} if len(images) == count else set()
    if len(sizes) == 1:
        edition += ", {}×{} crops, easier than full frames".format(*sizes.pop())
    return edition
