"""The experiment: its draws, its table and its picture."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial

import joblib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from tqdm import tqdm

from zsl.arrays import as_numpy
from zsl.classification import VisionLanguageClassifier
from zsl.classification.methods.few_shot.base import readable_name
from zsl.data.dataset import ImageData
from zsl.errors import DataWarning, SettingError, listed
from zsl.experiments.classification.few_shot import DEFAULT_PROMPT
from zsl.experiments.evidence import measures
from zsl.experiments.evidence.draws import Draw
from zsl.experiments.formatting import text_table
from zsl.experiments.run import Run
from zsl.features import ImageFeatures, features_of
from zsl.features.text.tower import TextTower

OURS, NAMES, LOGISTIC = "vision_language", "names_alone", "logistic_regression"
TITLES = {OURS: "zsl", NAMES: "names alone", LOGISTIC: "logistic regression"}
OTHER_ROWS = {
    "unequal": "no label, unequal pile",
    "some_labelled": "H: 70% of the classes have 8 labels, and the pile",
    "suggested": "2 labels a class as suggested, and the pile",
    "random": "as many at random",
    "absurd": "images that three absurd names take, with 4 labels a class and the pile",
    "absurd_no_pile": "the same with no pile",
    "wrong_cost": "accuracy lost to a tenth of wrong labels",
    "wrong_found": "wrong labels in the first fifth of label_errors",
    "sure_right": "answers over 0.9 that are right, with 8 labels a class and the pile",
    "interval_holds": "draws in which the estimate's interval holds the accuracy",
    "interval_width": "that interval's width",
    "listed_known": "is_known, with 70% of the classes listed and 8 labels of each: theirs kept",
    "unlisted_unknown": "the other classes' images turned away",
    "named_known": "those images kept, once their classes have names",
}


def run_evidence(
    run: Run,
    data: ImageData,
    image_features: ImageFeatures | None,
    model: VisionLanguageClassifier,
    shots: Sequence[int] | int,
    draws: int,
    seed: int,
) -> float:
    """Returns our accuracy with the pile, as a mean over the numbers of labels."""
    run.say(*data.notes)
    shots = _checked(shots, draws, model)
    prompt = model.prompt or data.prompt or DEFAULT_PROMPT
    described = {name: data.descriptions.get(name, ()) for name in data.classes}
    named = clone(model).set_params(prompt=prompt).add_classes(described)
    texts = data.text_embeddings if model.prompt is None else {}
    if len(texts) < len(data.classes):
        prompts = [prompt.replace("{}", readable_name(name)) for name in data.classes]
        texts = dict(zip(data.classes, as_numpy(TextTower(str(model.model)).embed(prompts)), strict=True))
    features = np.asarray(features_of(data, image_features), np.float32)
    methods = {
        OURS: partial(measures.ours, named),
        NAMES: partial(measures.names_alone, texts),
        LOGISTIC: partial(measures.logistic_regression, len(texts[data.classes[0]])),
    }

    def score(draw: Draw) -> dict[str, measures.Figures]:
        return {name: method(draw, shots) for name, method in methods.items()}

    chosen = [Draw.of(features, data.labels, seed + at) for at in range(draws)]
    _warn_of_small_classes(chosen[0], max(shots))
    inputs = joblib.hash((features, data.labels))
    results = [
        run.checkpointed(f"draw{at}", inputs, partial(score, draw))
        for at, draw in enumerate(tqdm(chosen, "draws", leave=False, disable=None))
    ]
    means = {name: pd.DataFrame([each[name] for each in results]).mean().to_dict() for name in methods}
    for figures in means.values():
        figures["accuracy"] = float(np.mean([figures[f"pile_{count}"] for count in shots]))

    run.say(
        f"{data.name}: {len(data.classes)} classes, in percent, the mean of {draws} draws",
        table(means, shots),
    )
    run.save_figure("labels", accuracy_curves(data.name, means, shots))
    about = {"name": data.name, "classes": len(data.classes), "images": len(features), "prompt": prompt}
    report = {"selected": OURS, "headline": ["accuracy"], "data": about, "methods": means, "draws": results}
    run.finish(report, means[OURS])
    return means[OURS]["accuracy"]


def table(means: Mapping[str, measures.Figures], shots: Sequence[int]) -> str:
    def labels(count: int) -> str:
        return "no label" if not count else f"{count} label{'s' * (count > 1)} a class"

    rows = {f"labels_{count}": labels(count) for count in (0, *shots)}
    rows |= {f"pile_{count}": f"{labels(count)}, and the pile" for count in (0, *shots)} | OTHER_ROWS
    cells = [
        [title, *(f"{100 * each[key]:.1f}" if key in each else "" for each in means.values())]
        for key, title in rows.items()
    ]
    return text_table(["evidence", *(TITLES[name] for name in means)], cells)


def accuracy_curves(title: str, means: Mapping[str, measures.Figures], shots: Sequence[int]) -> Figure:
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, method, kind, style in (
        ("zsl, with the pile", OURS, "pile", "o-"),
        ("zsl, no pile", OURS, "labels", "s-"),
        (TITLES[LOGISTIC], LOGISTIC, "labels", "^--"),
        (TITLES[NAMES], NAMES, "labels", "k:"),
    ):
        counts = [count for count in (0, *shots) if f"{kind}_{count}" in means[method]]
        axes.plot(counts, [100 * means[method][f"{kind}_{count}"] for count in counts], style, label=label)
    axes.set_xscale("symlog", linthresh=1, base=2)
    axes.set_xticks([0, *shots], [str(count) for count in (0, *shots)])
    axes.set(xlabel="labels a class", ylabel="mean class accuracy, %")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _checked(shots: Sequence[int] | int, draws: int, model: object) -> list[int]:
    counts = list(shots) if isinstance(shots, Sequence) else [shots]
    if not any(counts) or any(type(count) is not int or count < 0 for count in counts):
        raise SettingError(f"shots must list numbers of labels a class, such as [1,4,12], not {shots!r}.")
    if type(draws) is not int or draws < 1:
        raise SettingError(f"draws must be a whole number from 1, not {draws!r}.")
    if not isinstance(model, VisionLanguageClassifier) or model.model is None:
        raise SettingError("This experiment starts from the classes' names, so it needs model=vl.")
    return sorted(set(counts) - {0})


def _warn_of_small_classes(draw: Draw, most: int) -> None:
    names, counts = np.unique(draw.labels[draw.pile], return_counts=True)
    if len(short := names[counts < most]):
        message = f"These classes have under {most} images in the pile, and give all: {listed(short)}."
        warnings.warn(message, DataWarning, stacklevel=3)
