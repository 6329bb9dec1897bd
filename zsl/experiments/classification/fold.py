"""One split: fit on its seen classes, and score every method on its unseen ones."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.classification import SVMDT, ZeroShotClassifier, ZeroShotClassifierCV
from zsl.classification.base import ZeroShotEstimator
from zsl.classification.explanation.evidence import Explanation
from zsl.data.dataset import ImageData, Split
from zsl.data.selected_rows import select_rows
from zsl.errors import ZslError
from zsl.experiments.classification.scoring import MethodScores, Scorer
from zsl.memo import Memo

ANCHORED_ZETA = 0.5
TUNED = "tuned"
TRANSDUCTIVE = "transductive"


@dataclass(frozen=True)
class Extras:
    """What a run does besides scoring. `explain` is a number of unseen classes."""

    generalised: bool = True
    transductive: bool = False
    explain: int = 0


@dataclass(frozen=True)
class FoldResult:
    split: Split
    methods: dict[str, MethodScores]
    history: list[dict[str, float]]  # of the loss of T
    tuning: dict[str, Any] | None
    explanations: list[Explanation]


def method_name(adjust: SVMDT | None) -> str:
    return "dt" if adjust is None else "svm_dt_anchored" if adjust.anchored else "svm_dt"


def own_method(model: ZeroShotEstimator) -> str:
    """The name of the method that the model is, as it is set."""
    return TUNED if isinstance(model, ZeroShotClassifierCV) else method_name(model.adjustment())


def adjustments(model: ZeroShotEstimator) -> dict[str, SVMDT | None]:
    """All three forms of prediction at their defaults, and the model's own as it is set or tuned."""
    forms = None, SVMDT(), SVMDT(zeta=ANCHORED_ZETA, anchored=True)
    return {method_name(adjust): adjust for adjust in forms} | {own_method(model): model.adjustment()}


def run_fold(
    model: ZeroShotEstimator,
    baselines: Mapping[str, Any],
    data: ImageData,
    features: np.ndarray,
    split: Split,
    memo: Memo,
    extras: Extras,
) -> FoldResult:
    labels = data.labels[split.train]
    seen = {name: data.descriptions[name] for name in np.unique(labels).tolist()}
    unseen = {name: data.descriptions[name] for name in split.unseen_classes}
    train, fitted, settings = select_rows(features, split.train), clone(model), model.get_params(deep=False)
    if isinstance(fitted, ZeroShotClassifier):
        fitted.set_params(cache_dir=fitted.cache_dir or memo.folder)
    fitted.fit(train, labels, seen)
    scorer = cache(lambda: Scorer(features, data.labels, split, fitted.seen_classifier_))

    def ours(adjust: SVMDT | None) -> MethodScores:
        form = fitted.with_adjustment(adjust)
        calibration = form.calibration() if extras.generalised and len(split.test_seen) else None
        return scorer()(form.predict_classifiers(unseen, strict=False), calibration)

    def other(baseline: Any) -> MethodScores:
        trained = deepcopy(baseline).fit(np.asarray(train), labels, seen)
        return scorer()(trained.predict_classifiers(unseen))

    methods = {}
    for name, adjust in adjustments(fitted).items():
        key = memo.given(split, settings | {"adjust": None}, extras.generalised, repr(adjust))
        methods[name] = key.recall("scores", partial(ours, adjust))
    if extras.transductive:
        new = fitted.calibration().classifier(None, fitted.predict_classifiers(unseen, strict=False))
        methods[f"{own_method(model)}_{TRANSDUCTIVE}"] = scorer().transductive(new)
    for name, baseline in baselines.items():
        # The seen SVMs are part of every method's recall.
        key = memo.given(split, baseline, fitted.seen_classifier_.coefficients)
        methods[name] = key.recall("scores", partial(other, baseline))
    history = fitted.transfer_.history if isinstance(fitted, ZeroShotClassifier) else []
    return FoldResult(split, methods, history, tuning_of(fitted), _explain(fitted, unseen, extras.explain))


def tuning_of(fitted: ZeroShotEstimator) -> dict[str, Any] | None:
    if not isinstance(fitted, ZeroShotClassifierCV):
        return None
    return {"choice": fitted.best_params_, "estimate": fitted.best_score_, "report": fitted.tuning_report()}


def _explain(fitted: ZeroShotEstimator, unseen: Mapping[str, Any], count: int) -> list[Explanation]:
    explanations = []
    for name in list(unseen)[:count]:
        with suppress(ZslError):  # a description with no known word, of which scoring has warned
            explanations.append(fitted.add_classes({name: unseen[name]}).explain(name))
    return explanations
