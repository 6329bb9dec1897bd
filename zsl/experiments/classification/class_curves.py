"""The paper's Figure 2: how well each unseen class is told from the seen ones."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from zsl.experiments.classification.fold import FoldResult

BEST_SHOWN = 10


def class_curves(folds: Sequence[FoldResult], method: str) -> Figure:
    """The ROC curves of the ten classes with the highest AUC, above the AUC of every class."""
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
