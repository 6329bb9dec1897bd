"""A data set that is given as a folder of class folders, a CoOp split file, or a file of features."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zsl.data.dataset import ImageData
from zsl.data.layouts.parts import MissingPartError
from zsl.data.names import match_names, tidy
from zsl.data.sets.own import load_own
from zsl.errors import DataError, check_number, listed

Location = str | os.PathLike[str]


def load_folder(
    root: Location,
    split_file: Location | None = None,
    descriptions: Location | None = None,
    prompt: str | None = None,
) -> ImageData:
    """The images under `root` in any layout that zsl reads, with their training, validation and test parts.

    `split_file` is one of CoOp's, whose paths start at `root`. The classes then come in its order.
    """
    folder = Path(str(root)).expanduser()
    data = _all_parts(images=folder, labels=split_file, descriptions=descriptions)
    listing = (
        Path(str(split_file)).expanduser() if split_file else next(folder.glob("split_zhou*.json"), folder)
    )
    order = _coop_numbers(listing)
    classes = sorted(data.classes, key=lambda name: order.get(name, len(order)))
    return replace(data, name=folder.resolve().stem, classes=classes, prompt=prompt)


def load_features(
    file: Location,
    columns: int | None = None,
    descriptions: Location | None = None,
    prompt: str | None = None,
) -> ImageData:
    """Stored features with their labels, or only their first `columns`.

    An `.npz` file may hold the prompt as `template`, and each class's text embedding as `prompts`, in the
    order of the sorted labels. A `prompt` that is given here replaces both.
    """
    path = Path(str(file)).expanduser()
    data = _all_parts(features=path, descriptions=descriptions)
    if prompt is None and path.suffix == ".npz":
        with np.load(path) as arrays:
            prompt = str(arrays["template"]) if "template" in arrays else None
            if "prompts" in arrays and "labels" in arrays:
                data = replace(
                    data, text_embeddings=_by_class(arrays["prompts"], arrays["labels"], data, path)
                )
    if columns is not None and data.features is not None:
        check_number("data.columns", columns, least=1)
        data = replace(data, features=data.features[:, :columns], feature_names=None)
    return replace(data, name=path.stem, prompt=prompt)


def _by_class(
    embeddings: np.ndarray, labels: np.ndarray, data: ImageData, path: Path
) -> dict[str, np.ndarray]:
    names = [str(label) for label in np.unique(labels)]
    if embeddings.ndim != 2 or len(embeddings) != len(names):
        raise DataError(
            f"{path}: `prompts` needs a row for each of the {len(names)} classes. Or set data.prompt."
        )
    spelling = match_names(names, data.classes)
    return {spelling[name]: row for name, row in zip(names, embeddings, strict=True) if name in spelling}


def _all_parts(**source: Any) -> ImageData:
    train = load_own(**source, texts_optional=True)
    others = [each for part in ("val", "test") if train.part and (each := _part(source, part))]
    if not others:
        return train
    read = [train, *others]
    spelling = match_names({name for each in others for name in each.classes}, train.classes)
    labels = [spelling.get(label, label) for each in read for label in each.labels.tolist()]
    if strays := sorted(set(labels) - set(train.classes)):
        raise DataError(f"The training part has no image of {listed(strays)}. Add some, or remove the class.")
    # Where there is no test part, the validation part takes its place.
    names = ["train", "val", "test"] if len(others) == 2 else ["train", "test"]
    counts = ", ".join(f"{len(each.labels):,} {name}" for name, each in zip(names, read, strict=True))
    return replace(
        train,
        labels=np.array(labels),
        images=train.images and [image for each in read for image in each.images or ()],
        features=None if train.features is None else np.vstack([np.asarray(each.features) for each in read]),
        parts=np.repeat(names, [len(each.labels) for each in read]),
        about=train.about | {"edition": f"{source.get('images') or source['features']}, images: {counts}"},
        notes=[],
    )


def _part(source: dict[str, Any], part: str) -> ImageData | None:
    try:
        data = load_own(**source, texts_optional=True, part=part, needs_labels=False)
    except MissingPartError:
        return None
    return data if data.part == part and len(data.labels) else None


def _coop_numbers(path: Path) -> dict[str, int]:
    """Each class's number in a CoOp split file, and nothing for any other path."""
    content = json.loads(path.read_bytes()) if path.suffix.lower() == ".json" else None
    entries = content.get("train", []) if isinstance(content, dict) else []
    return {tidy(entry[2]): entry[1] for entry in entries if isinstance(entry, list)}
