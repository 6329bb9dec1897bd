"""An explanation as a picture."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from zsl.data.formats.images import open_image
from zsl.errors import ZslError

MOST_SHOWN = 8
LONGEST_LABEL = 40


def draw(explanation: Any, training_images: Sequence[Any] | None) -> Figure:
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    figure.suptitle(f"What weighs most for {_label(explanation.name)}", parse_math=False)
    above, below = figure.subfigures(2)  # type: ignore[misc]
    words, classes = above.subplots(1, 2)
    _bars(words, "Words", "fall in the score without it", explanation.words)
    _bars(classes, "Seen classes", "share of the support", explanation.seen_classes)
    shown = explanation.images[:MOST_SHOWN]
    if training_images is None or not shown:
        rows = [(f"row {row}, {label}", weight) for row, label, weight in explanation.images]
        _bars(below.subplots(), "Training images", "term in the score", rows)
        return figure
    if max(image.row for image in shown) >= len(training_images):
        raise ZslError(f"These {len(training_images)} images are not all that the model was trained on.")
    below.suptitle("Training images")
    for axes, (row, label, weight) in zip(
        below.subplots(1, len(shown), squeeze=False)[0], shown, strict=True
    ):
        source = training_images[row]
        image = source.convert("RGB") if isinstance(source, Image.Image) else open_image(source)
        axes.imshow(ImageOps.fit(image, (160, 160)))
        axes.set_title(f"{fill(_label(label), 28)}\n{weight:.2g}", fontsize=8, parse_math=False)
        axes.set_axis_off()
    return figure


def _bars(axes: Axes, title: str, unit: str, items: Sequence[tuple[Any, float]]) -> None:
    axes.barh(range(len(items)), [weight for _, weight in items])
    axes.set_yticks(range(len(items)), [_label(name) for name, _ in items], parse_math=False)
    axes.set(title=title, xlabel=unit)
    axes.invert_yaxis()


def _label(name: Any) -> str:
    return str(name) if len(str(name)) <= LONGEST_LABEL else f"{str(name)[: LONGEST_LABEL - 1]}…"
