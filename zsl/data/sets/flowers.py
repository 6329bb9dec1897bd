"""Oxford Flowers 102, with a Wikipedia article a class."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from torchvision.datasets import Flowers102

from zsl.data.checks import identical_descriptions, short_texts
from zsl.data.dataset import Description, ImageData
from zsl.data.downloads import Source, fetch
from zsl.data.sets.precomputed import read_precomputed
from zsl.errors import DataError, UnreadableFileError, ZslWarning, listed

# torchvision's addresses and checksums. Its own download can leave half a folder behind.
_OXFORD = "https://www.robots.ox.ac.uk/~vgg/data/flowers/102"
PHOTOGRAPHS = (
    Source(
        "the flower photographs",
        f"{_OXFORD}/102flowers.tgz",
        "flowers/flowers-102/jpg",
        "md5:52808999861908f626f3c1f4e79d11fa",
        unpack="jpg",
    ),
    Source(
        "the flower labels",
        f"{_OXFORD}/imagelabels.mat",
        "flowers/flowers-102/imagelabels.mat",
        "md5:e0620be6f572b9609742df49c70aed4d",
    ),
    Source(
        "the flower image lists",
        f"{_OXFORD}/setid.mat",
        "flowers/flowers-102/setid.mat",
        "md5:a5357ecc9cb78c4bef273ce3793fc85c",
    ),
)
ARTICLES = Source(
    "the flower articles",
    "https://raw.githubusercontent.com/lixiuyin/zero-shot-cnn-textual-description-reproduction/"
    "00a912400c542813d5b2b9aa00985135aa74f6a0/data/wikipedia/flowers.jsonl",
    "flowers/flowers.jsonl",
    "sha256:5a10a512a37592fbcd86aeaa30d752f1b2490cfea7dfbdb678e5aee7f7676536",
)
# Where the articles spell a class otherwise than torchvision does.
_ARTICLE_NAMES = {"pink-yellow dahlia?": "pink-yellow dahlia", "lotus": "lotus lotus"}
# By label, the published articles that are about another plant or topic, which no rule can detect.
_OFF_TOPIC = (8, 21, 27, 32, 52, 56, 58, 85, 89, 93, 96)
_STUB_WORDS = 40


def load_flowers(precomputed: str | None = None, prompt: str | None = None) -> ImageData:
    """The flowers, downloaded if they are absent. Faulty articles are kept, with a warning.

    `precomputed` names a file in `flowers/features/`. Its rows then stand in for the photographs.
    """
    names = [_ARTICLE_NAMES.get(name, name) for name in Flowers102.classes]
    images = features = parts = None
    if precomputed:
        features, labels = read_precomputed("flowers", precomputed)
    else:
        images, numbers, parts = _photographs()
        labels = [names[number] for number in numbers]
    if unknown := sorted(set(labels) - set(names)):
        raise DataError(
            f"The features have labels that are no flower's name: {listed(unknown)}. Correct them."
        )
    classes = sorted(set(labels), key=names.index)
    path = fetch(ARTICLES)
    articles = _read_articles(path, classes)
    published = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" == ARTICLES.checksum
    _warn_of_faults(articles, [names[label - 1] for label in _OFF_TOPIC] if published else [])
    return ImageData(
        name="flowers",
        classes=classes,
        labels=np.array(labels),
        descriptions=articles,
        images=images,
        features=features,
        about={"edition": f"Oxford Flowers 102, {len(labels):,} images", "descriptions": "articles"},
        parts=parts,
        prompt=prompt,
    )


def _photographs() -> tuple[list[Path], list[int], np.ndarray]:
    """The published training part has ten images a class, so the validation part joins it."""
    root = [fetch(source) for source in PHOTOGRAPHS][0].parents[1]  # noqa: RUF015
    try:
        parts = [Flowers102(root, split, loader=Path) for split in ("train", "val", "test")]
    except RuntimeError as error:
        raise UnreadableFileError(
            f"{root / 'flowers-102'} is damaged or incomplete. Remove it to download it again."
        ) from error
    named = zip(parts, ("train", "train", "test"), strict=True)
    rows: list[Any] = sorted((*part[row], name) for part, name in named for row in range(len(part)))
    return [row[0] for row in rows], [row[1] for row in rows], np.array([row[2] for row in rows])


def _read_articles(path: Path, classes: list[str]) -> dict[str, Description]:
    try:
        records = [json.loads(line) for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
        articles = {record["class_name"]: record["wikipedia_text"] for record in records}
    except (KeyError, TypeError, ValueError) as error:
        raise UnreadableFileError(
            f"{path} is damaged ({error!r}). Remove it to download it again."
        ) from error
    if missing := [name for name in classes if name not in articles]:
        raise DataError(f"{path} has no description of {listed(missing)}. Add a line for each.")
    return {name: articles[name] for name in classes}


def _warn_of_faults(articles: dict[str, Description], off_topic: list[str]) -> None:
    faults = {
        "are about another plant or topic": off_topic,
        f"have under {_STUB_WORDS} words": short_texts(articles, _STUB_WORDS),
        "are identical": [" = ".join(group) for group in identical_descriptions(articles)],
    }
    for fault, names in faults.items():
        if names:
            message = f"Some flower articles {fault}, and are used as they are: {listed(names, most=12)}."
            warnings.warn(message, ZslWarning, stacklevel=3)
