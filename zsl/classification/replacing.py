"""What a new model may replace. The classes and labels added to a saved one may be nowhere else."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from zsl.classification.model import ZeroShotEstimator
from zsl.data.names import match_names
from zsl.errors import OutputError, ZslError, listed
from zsl.outputs import check_output, is_model
from zsl.storage import load


def check_model_output(
    path: Path,
    descriptions: Mapping[Any, Any],
    *,
    inputs: Iterable[Path | None] = (),
    force: bool = False,
    flag: str = "--output",
) -> None:
    """Refuse to write a classifier over a file that holds something which the new one will lack.

    Args:
        path: where the new model goes.
        descriptions: each class of the new model, with its description or `()`.
        inputs: the files that the fit reads.
        force: the user has allowed the loss.
        flag: the option that named `path`, for the messages.
    """
    check_output(path, inputs=inputs, replaceable=is_model, force=force, flag=flag)
    if not force and is_model(path) and (lost := _lost(path, descriptions)):
        raise OutputError(
            f"A new fit would replace {path}, which holds {lost}. To keep that, add the new images "
            "with `zsl update`, or write the new model elsewhere. To drop it, add --force."
        )


def additions_lacking(earlier: ZeroShotEstimator, model: ZeroShotEstimator) -> set[tuple[str, int]]:
    """The added classes and examples of `earlier` that `model` lacks: the class, and the row or −1."""
    names = set(model._class_list.names)
    lacking = {(str(name), -1) for name in earlier.new_descriptions_ if name not in names}
    images = earlier._images
    if images is not None and len(rows := np.flatnonzero(images.is_example)):
        held = [None] * len(rows)
        with suppress(ZslError):  # its features may be of another kind
            held = model.labels_of(images.features(rows))
        pairs = zip(rows.tolist(), held, strict=True)
        lacking |= {(str(images.labels[row]), row) for row, label in pairs if label != images.labels[row]}
    return lacking


def _lost(path: Path, descriptions: Mapping[Any, Any]) -> str:
    try:
        earlier = load(path)
    except ZslError:
        return "a model that cannot be opened here"
    if not isinstance(earlier, ZeroShotEstimator):
        return f"a {type(earlier).__name__}"
    kept = match_names(earlier.new_descriptions_, descriptions)
    classes = [name for name in earlier.new_descriptions_ if name not in kept]
    texts = [
        name for name in kept if len(earlier.new_descriptions_[name]) and not len(descriptions[kept[name]])
    ]
    losses = {"the added classes": classes, "descriptions of": texts, "examples of": earlier.example_counts_}
    return " and ".join(f"{what} {listed(names)}" for what, names in losses.items() if names)
