"""What each part of the self-tuning classifier is worth."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean, pstdev
from typing import Any

import joblib
import numpy as np
import torch
from sklearn.base import clone
from tqdm import tqdm

from zsl.classification import ZeroShotClassifier, ZeroShotClassifierCV
from zsl.classification.baselines import ESZSL
from zsl.classification.methods.prototypes.search import FIRST_ZETA
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.data.dataset import ImageData, Split
from zsl.data.splits import choose_splits
from zsl.experiments.classification.report import describe_features, describe_vectors
from zsl.experiments.formatting import formatted, markdown_table
from zsl.experiments.run import Run
from zsl.features import ImageFeatures, features_of
from zsl.kernels import DSKernel
from zsl.metrics import MAU

ROWS = {
    "eszsl": "ESZSL, tuned",
    "dt": "`ZeroShotClassifier()`: Eq. 4 on TF-IDF",
    "words": "Class means in the whitened kernel space, from the `words` view",
    "lead": "+ `lead`",
    "opening": "+ `opening`",
    "appearance": "+ `appearance`",
    "pairs": "+ `pairs`",
    "embedding": "+ `embedding`",
    "name": "+ `name`",
    "hubness": "+ the hubness correction: the defaults, untuned",
    "ds": "The defaults with the DS kernel as one more view",
    "no_encoder": "The defaults with `encoder=None`",
    "tuned": "**`ZeroShotClassifierCV()`: the defaults, then tuned**",
    "adjusted": f"Tuned, then anchored SVM-DT at ζ = {FIRST_ZETA:g}",
    "through_qp": "Tuned, then ζ and the mix learned through the QP layer",
    "transductive": "Tuned, then adapted to the test images (**transductive**)",
}


def run_ablation(
    run: Run,
    data: ImageData,
    image_features: ImageFeatures | None,
    model: ZeroShotClassifierCV,
    split: str = "folds",
    fold: int | None = None,
    seed: int = 0,
) -> float:
    """Returns the tuned model's MAU."""
    splits = choose_splits(data, split, fold, seed)
    # The DS row is not worth a 3 GB download.
    ds = DSKernel() if os.environ.get("ZSL_WORD_VECTORS") else None
    clone(model).set_params(text_kernels={"ds": ds} if ds else None).check(data.descriptions)
    vectors = describe_vectors(ds, {name: (data.descriptions[name],) for name in data.classes})
    features = features_of(data, image_features)
    inputs = joblib.hash((features, data.labels, data.descriptions, vectors), coerce_mmap=True)
    folds = {
        each.name: run.checkpointed(each.name, inputs, partial(_fold, model, ds, data, features, each))
        for each in tqdm(splits, "folds", unit="fold", leave=False)
    }
    by_row = {row: [each[row] for each in folds.values()] for row in ROWS if row in folds[splits[0].name]}
    report: dict[str, Any] = {
        "selected": "tuned",
        "methods": {row: {"mau": fmean(values)} for row, values in by_row.items()},
        "deviations": {row: {"mau": pstdev(values)} for row, values in by_row.items()},
        "folds": folds,
        "data": {"name": data.name, **data.about},
        "split": {"name": split, "folds": list(folds), "seed": seed},
        "features": describe_features(image_features, data),
        "vectors": vectors,
        "encoder": model.encoder,
    }
    run.say(ablation_table([report]))
    run.finish(report, {f"mean_mau/{row}": fmean(values) for row, values in by_row.items()})
    return fmean(by_row["tuned"])


def ablation_table(reports: Sequence[Mapping[str, Any]]) -> str:
    """Markdown: a column for each report, and a line on how they were measured."""

    def cell(report: Mapping[str, Any], row: str) -> str:
        deviation = report["deviations"][row]["mau"] if len(report["folds"]) > 1 else None
        return formatted("mau", report["methods"][row]["mau"], deviation)

    first = reports[0]
    rows = [[ROWS[row], *(cell(report, row) for report in reports)] for row in first["methods"]]
    notes = [
        f"MAU % on `split={first['split']['name']}` ({', '.join(first['folds'])}), mean ± deviation",
        *(f"{report['data']['name']}: {report['data'].get('edition', 'as given')}" for report in reports),
        f"features: {first['features']}",
        f"encoder: {first['encoder']}",
        *([f"word vectors: {first['vectors']['file']}"] if first["vectors"] else []),
    ]
    table = markdown_table(["model", *(report["data"]["name"] for report in reports)], rows)
    return f"{table}\n\n{'; '.join(notes)}."


def _fold(
    model: ZeroShotClassifierCV, ds: DSKernel | None, data: ImageData, features: np.ndarray, split: Split
) -> dict[str, float]:
    labels, images = data.labels[split.train], features[split.test_unseen]
    seen = {name: data.descriptions[name] for name in np.unique(labels).tolist()}
    unseen = {name: data.descriptions[name] for name in split.unseen_classes}
    targets = torch.tensor([split.unseen_classes.index(name) for name in data.labels[split.test_unseen]])
    training = features[split.train], labels, seen

    def mau(classifier: Any) -> float:
        return float(MAU()(torch.as_tensor(classifier.decision_function(images)), targets))

    shared: dict[str, Any] = {"device": model.device, "random_state": model.random_state}
    figures = {"eszsl": mau(ESZSL(deal_by="names", **shared).fit(*training).predict_classifiers(unseen))}
    figures["dt"] = mau(ZeroShotClassifier(**shared).fit(*training).predict_classifiers(unseen, strict=False))
    for row, variant in _variants(model, ds, training):
        classifier = variant.predict_classifiers(unseen, strict=False)
        figures[row] = mau(classifier)
        if row == "tuned":
            figures["transductive"] = mau(variant.calibration().of_new(classifier).adapted_to(images))
    return figures


def _variants(
    model: ZeroShotClassifierCV, ds: DSKernel | None, training: tuple[Any, Any, Any]
) -> Iterator[tuple[str, ZeroShotClassifierCV]]:
    untuned = clone(model).set_params(repeats=0, text_kernels={"ds": ds} if ds else None).fit(*training)
    hubness, mix = untuned.best_params_["hubness"], {}
    for view, weight in untuned.best_params_["mix"].items():
        if view != "ds":
            mix[view] = weight
            yield view, untuned.remixed(mix, hubness=0)
    yield "hubness", untuned.remixed(mix, hubness)
    if ds:
        yield "ds", untuned
    yield "no_encoder", clone(model).set_params(repeats=0, encoder=None).fit(*training)
    tuned = clone(model).fit(*training)
    yield "tuned", tuned
    yield "adjusted", tuned.with_adjustment(SVMDT(zeta=FIRST_ZETA, anchored=True))
    settings = tuned.best_params_ | {"zeta": FIRST_ZETA, "through_qp": True, "repeats": 1}
    yield "through_qp", clone(model).set_params(**settings).fit(*training)
