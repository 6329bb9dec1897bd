"""One split: fit on its seen classes, and score every method on its unseen ones."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.classification import SVMDT, VisionLanguageClassifier, ZeroShotClassifier, ZeroShotClassifierCV
from zsl.classification.calibration import Calibration
from zsl.classification.explanation.attribution import Explanation
from zsl.classification.holdout import quietly
from zsl.classification.methods.seen_class_mixture import SeenClassMixture
from zsl.classification.model import ZeroShotEstimator
from zsl.data.dataset import ImageData, Split
from zsl.data.selected_rows import select_rows
from zsl.distributed import rank
from zsl.errors import ZslError, ZslWarning
from zsl.experiments.classification.scoring import MethodScores, Scorer
from zsl.experiments.run import seed_generators
from zsl.features import ImageFeatures
from zsl.files import locked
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
    model_path: Path | None = None  # where to save the fitted model, with the unseen classes added
    extractor: ImageFeatures | None = None  # for that model
    seed: int = 0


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
    if isinstance(model, ZeroShotClassifier):
        return method_name(model.adjustment())
    if isinstance(model, VisionLanguageClassifier):
        return "vl"
    return TUNED if isinstance(model, ZeroShotClassifierCV) else "model"


def adjustments(model: ZeroShotEstimator) -> dict[str, SVMDT | None]:
    """The model as it is set or tuned and, where SVM-DT applies, all three forms at their defaults."""
    forms = (None, SVMDT(), SVMDT(zeta=ANCHORED_ZETA, anchored=True)) * isinstance(model, SeenClassMixture)
    return {method_name(adjust): adjust for adjust in forms} | {own_method(model): model.adjustment()}


def run_fold(
    model: ZeroShotEstimator,
    baselines: Mapping[str, ZeroShotEstimator],
    data: ImageData,
    features: np.ndarray,
    split: Split,
    memo: Memo,
    extras: Extras,
) -> FoldResult:
    seed_generators(extras.seed, split.name)
    fold = _Fold(model, data, features, split, memo, extras.generalised)
    fitted, settings = fold.fitted, model.get_params(deep=False) | {"adjust": None}
    methods = {}
    for name, adjust in adjustments(fitted).items():
        key = memo.given(split, settings, extras.generalised, repr(adjust))
        methods[name] = key.recall("scores", partial(fold.score_adjusted, adjust))
    if extras.transductive:
        new = fitted.calibration().of_new(fitted.predict_classifiers(fold.unseen, strict=False))
        methods[f"{own_method(model)}_{TRANSDUCTIVE}"] = fold.scorer.transductive(new)
    seen = fitted.seen_classifier_  # it is part of every method's figures
    for name, baseline in baselines.items():
        seed_generators(extras.seed, split.name)
        key = memo.given(split, baseline, extras.generalised, getattr(seen, "coefficients", settings))
        methods[name] = key.recall("scores", partial(fold.score_baseline, baseline))
    history = fitted.transfer_.history if isinstance(fitted, ZeroShotClassifier) else []
    explanations = _explain(fitted, fold.unseen, extras.explain)
    if extras.model_path is not None:
        fitted.set_params(image_features=extras.extractor)
        _save(fitted, fold.unseen, data.attribute_names, extras.model_path)
    return FoldResult(split, methods, history, tuning_of(fitted), explanations)


class _Fold:
    """The run's model, fitted on one split's seen classes, and the scores of any method beside it."""

    def __init__(
        self,
        model: ZeroShotEstimator,
        data: ImageData,
        features: np.ndarray,
        split: Split,
        memo: Memo,
        generalised: bool,
    ) -> None:
        self.train, self.labels = select_rows(features, split.train), data.labels[split.train]
        self.seen = {name: data.descriptions[name] for name in np.unique(self.labels).tolist()}
        self.unseen = {name: data.descriptions[name] for name in split.unseen_classes}
        self.generalised = generalised and len(split.test_seen) > 0
        self.scorer_beside = partial(Scorer, features, data.labels, split)
        self.fitted = clone(model)
        if isinstance(self.fitted, ZeroShotClassifier):
            self.fitted.set_params(cache_dir=self.fitted.cache_dir or memo.folder)
        self.fitted.fit(self.train, self.labels, self.seen)

    @cached_property
    def scorer(self) -> Scorer:
        return self.scorer_beside(self.fitted.seen_classifier_)

    def score_adjusted(self, adjust: SVMDT | None) -> MethodScores:
        return self._score(self.fitted.with_adjustment(adjust), self.scorer)

    def score_baseline(self, baseline: ZeroShotEstimator) -> MethodScores:
        """It stands beside the run's own seen SVMs, so that the methods differ in the new classes alone."""
        trained = clone(baseline).fit(self.train, self.labels, self.seen)
        if trained.is_calibrated or self.fitted.is_calibrated:  # such a method's two sides belong together
            return self._score(trained, self.scorer_beside(trained.seen_classifier_))
        calibration = self._calibration_beside(trained) if self.generalised else None
        return self.scorer(trained.predict_classifiers(self.unseen, strict=False), calibration)

    def _score(self, method: ZeroShotEstimator, scorer: Scorer) -> MethodScores:
        calibration = method.calibration() if self.generalised else None
        return scorer(method.predict_classifiers(self.unseen, strict=False), calibration)

    def _calibration_beside(self, baseline: ZeroShotEstimator) -> Calibration | None:
        """The baseline goes through the trials of the run's model, whose seen SVMs are at hand."""
        scores = []
        for trial in self.fitted.trials():
            trained, tested = (self.fitted.centre_rows_[each] for each in (trial.trained, trial.tested))
            with suppress(ZslError), quietly():
                refitted = baseline.refit_on(self._rows(trained), self.labels[trained], self.seen)
                scores.append(trial.scores(refitted, self._rows(tested)))
        scored = [each for each in scores if each is not None]
        return Calibration.fit(scored) if scored else None

    def _rows(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.train[rows])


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


def _save(fitted: ZeroShotEstimator, unseen: Mapping[str, Any], attributes: list[str], path: Path) -> None:
    fitted.attribute_names_ = attributes
    try:
        fitted.add_classes(unseen)
    except ZslError as error:  # the figures of a long run are worth more than that
        warnings.warn(f"{path} lacks unseen classes. {error}", ZslWarning, stacklevel=2)
    fitted.calibration()  # its refits need every process
    if rank() == 0:
        with locked(path):
            fitted.save(path)
