"""An explanation as a picture."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill, shorten
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from zsl.errors import DataError, ZslError, ZslWarning
from zsl.features.images.base import decoded

MOST_SHOWN = 8
LONGEST_LABEL = 40


def draw(explanation: Any, training_images: Sequence[Any] | None) -> Figure:
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    figure.suptitle(shorten(explanation.title, 100), parse_math=False)
    above, below = figure.subfigures(2, height_ratios=(2, 3))  # type: ignore[misc]
    *words, classes = above.subplots(1, 1 if explanation.by_likeness else 2, squeeze=False)[0]
    if words:
        _bars(words[0], "Words", "fall in the score without it", explanation.words)
    _bars(classes, "Seen classes", "share of the support", explanation.seen_classes)
    shown = explanation.images[:MOST_SHOWN]
    pictures = _pictures(explanation, [image.row for image in shown], training_images)
    files = {row: Path(file).name for row, file in explanation.image_files.items()}
    if not pictures:
        rows = [
            (f"{files.get(row, f'row {row}')}, {label}", weight) for row, label, weight in explanation.images
        ]
        unit = "deviations above the mean" if explanation.by_likeness else "term in the score"
        _bars(below.subplots(), "Training images", unit, rows)
        return figure
    below.suptitle("Training images")
    for axes, (row, label, weight) in zip(
        below.subplots(1, len(shown), squeeze=False)[0], shown, strict=True
    ):
        if row in pictures:
            axes.imshow(ImageOps.fit(pictures[row], (160, 160)))
        axes.set_title(f"{fill(_label(label), 28)}\n{weight:.2g}", fontsize=8, parse_math=False)
        axes.set_xlabel(fill(_label(files.get(row, "")), 20), fontsize=7, parse_math=False)
        axes.set(xticks=[], yticks=[], aspect="equal")
    return figure


def _pictures(explanation: Any, rows: list[int], given: Sequence[Any] | None) -> dict[int, Image.Image]:
    """By row. A file that the model remembers may have gone since, which is no fault."""
    if given is not None:
        if max(rows, default=-1) >= len(given):
            raise DataError(f"These {len(given)} images are not all that the model was trained on.")
        return {row: decoded(given[row]) for row in rows}
    pictures = {}
    for row in set(rows) & set(explanation.image_files):
        try:
            pictures[row] = decoded(explanation.image_files[row])
        except ZslError as error:
            warnings.warn(f"Not shown. {error}", ZslWarning, stacklevel=4)
    return pictures


def _bars(axes: Axes, title: str, unit: str, items: Sequence[tuple[Any, float]]) -> None:
    axes.barh(range(len(items)), [weight for _, weight in items])
    axes.set_yticks(range(len(items)), [_label(name) for name, _ in items], parse_math=False)
    axes.set(title=title, xlabel=unit)
    axes.invert_yaxis()


def _label(name: Any) -> str:
    return str(name) if len(str(name)) <= LONGEST_LABEL else f"{str(name)[: LONGEST_LABEL - 1]}…"
