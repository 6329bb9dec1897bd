"""The pictures of a classification run."""

from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from torchmetrics.functional.classification import multiclass_confusion_matrix

from zsl.data.dataset import ImageData
from zsl.data.formats.images import open_image
from zsl.experiments.classification.fold import FoldResult
from zsl.experiments.classification.scoring import MethodScores
from zsl.experiments.run import Run

MOST_NAMED_CLASSES = 60
BEST_SHOWN = 10
EXAMPLES = 3, 8  # rows and columns


def draw_figures(run: Run, data: ImageData, folds: Sequence[FoldResult], selected: str) -> None:
    if tested := [fold for fold in folds if len(fold.methods[selected].false_positive_rates)]:
        run.save_figure("roc", roc_curves(tested))
        run.save_figure("class_auc", class_curves(tested, selected))
    run.save_figure("confusion", confusion_matrix(data, folds[0], selected))
    if data.images is not None:
        run.save_figure("predictions", examples(data, folds[0], selected))


def draw_explanations(run: Run, data: ImageData, fold: FoldResult) -> None:
    training_images = None if data.images is None else [data.images[row] for row in fold.split.train]
    for number, explanation in enumerate(fold.explanations):
        run.say(str(explanation))
        run.save_figure(f"explanation{number}", explanation.figure(training_images))


def mean_roc(scores: MethodScores, rates: torch.Tensor) -> torch.Tensor:
    """The true positive rate at each false positive rate, as a mean over the unseen classes."""
    counts = scores.targets.bincount()
    return (
        (scores.false_positive_rates <= rates[:, None]).float()
        @ (1 / counts[scores.targets])
        / counts.count_nonzero()
    )


def roc_curves(folds: Sequence[FoldResult]) -> Figure:
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes, rates = figure.subplots(), torch.linspace(0, 1, 201)
    for method in (name for name, scores in folds[0].methods.items() if "auc" in scores.metrics):
        curve = torch.stack([mean_roc(fold.methods[method], rates) for fold in folds]).mean(0)
        auc = np.mean([fold.methods[method].metrics["auc"] for fold in folds])
        axes.plot(rates, curve, label=f"{method} (AUC {auc:.3f})")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(
        title="Mean ROC of the unseen classes", xlabel="seen images accepted", ylabel="own images accepted"
    )
    axes.legend(loc="lower right")
    return figure


def class_curves(folds: Sequence[FoldResult], method: str) -> Figure:
    """The paper's Figure 2: the ROC curves of the ten best classes, above the AUC of every class."""
    rates = {}
    for fold in folds:
        scores = fold.methods[method]
        for place, name in enumerate(fold.split.unseen_classes):
            if len(own := scores.false_positive_rates[scores.targets == place]):
                rates[name] = np.sort(own.numpy())
    ranked = sorted(rates, key=lambda name: rates[name].mean())
    areas = [1 - rates[name].mean() for name in ranked]

    figure = Figure(figsize=(8, 7))
    top, bottom = figure.subplots(2, height_ratios=(3, 2), gridspec_kw={"hspace": 0.3, "top": 0.95})
    for name, area in zip(ranked[:BEST_SHOWN], areas, strict=False):
        accepted = np.linspace(0, 1, len(rates[name]) + 1)
        top.step([0, *rates[name], 1], [*accepted, 1], where="post", label=f"{name[:30]} ({area:.3f})")
    top.plot([0, 1], [0, 1], ":", color="grey")
    top.set(title=f"{method}: the best unseen classes", xlabel="seen images accepted")
    top.set_ylabel("own images accepted")
    for text in top.legend(loc="lower right", fontsize=8).get_texts():
        text.set_parse_math(False)
    bottom.stairs(areas, fill=True)
    bottom.axhline(0.5, linestyle=":", color="black")
    bottom.set(xlabel=f"the {len(ranked)} unseen classes, best first", ylabel="AUC", ylim=(0, 1))
    return figure


def confusion_matrix(data: ImageData, fold: FoldResult, method: str) -> Figure:
    scores, names = fold.methods[method], [_short(name, 28) for name in _tested(data, fold)[0]]
    shares = multiclass_confusion_matrix(
        scores.predictions, scores.targets, max(len(names), 2), normalize="true"
    )
    figure = Figure(figsize=(9, 8))
    axes = figure.add_axes((0.2, 0.22, 0.76, 0.72))
    figure.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class's images"
    )
    axes.set(title=f"{method}, {fold.split.name}", xlabel="predicted", ylabel="true")
    if len(names) <= MOST_NAMED_CLASSES:
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7, parse_math=False)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    return figure


def examples(data: ImageData, fold: FoldResult, method: str) -> Figure:
    """Images drawn at random, not picked, with the wrong predictions in red."""
    assert data.images is not None
    scores, (names, rows) = fold.methods[method], _tested(data, fold)
    size = 15 if max(map(len, names)) <= 3 else 6.5
    figure = Figure(figsize=(9.6, 4.6))
    unseen = "Images of unseen classes, and the class predicted from descriptions alone"
    figure.suptitle(unseen if fold.split.unseen_classes else "Test images, and their predicted classes")
    cells = figure.subplots(
        *EXAMPLES, gridspec_kw={"left": 0.01, "right": 0.99, "top": 0.85, "bottom": 0.02, "hspace": 0.4}
    )
    for axes in cells.flat:
        axes.set_axis_off()
    for axes, at in zip(cells.flat, np.random.default_rng(0).permutation(len(scores.targets)), strict=False):
        source = data.images[rows[at]]
        image = source.convert("RGB") if isinstance(source, Image.Image) else open_image(source)
        predicted, true = (_short(names[places[at]], 20) for places in (scores.predictions, scores.targets))
        right = bool(scores.predictions[at] == scores.targets[at])
        title = predicted if right else f"{predicted}{' ' if size > 10 else chr(10)}(is {true})"
        axes.imshow(ImageOps.fit(image, (128, 128)))
        axes.set_title(title, color="darkgreen" if right else "firebrick", fontsize=size, parse_math=False)
    return figure


def _tested(data: ImageData, fold: FoldResult) -> tuple[list[str], np.ndarray]:
    """The classes and rows of a method's predictions: the unseen ones, where there are any."""
    split = fold.split
    return (
        (split.unseen_classes, split.test_unseen) if split.unseen_classes else (data.classes, split.test_seen)
    )


def _short(name: str, length: int) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"
