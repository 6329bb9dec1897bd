"""Simpler ways to predict a new task. Each has `fit(sources)` and `predict(condition, x) -> (n, outputs)`."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from scipy.optimize import linprog
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from zsl.data.sets.tasks import Source


class NearestTask(BaseEstimator):
    """The model of the task whose conditions are nearest, each measured in its own range."""

    def fit(self, sources: Sequence[Source]) -> Any:
        self.sources_ = list(sources)
        self.conditions_ = np.array([source.condition for source in sources])
        return self

    def predict(self, condition: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Bounds are blended too, and each model is read at the same share of its own range."""
        spans = np.ptp(self.conditions_, axis=0)
        weights = self._weights((self.conditions_ - condition)[:, spans > 0] / spans[spans > 0])
        low, high = np.tensordot(weights, [source.bounds for source in self.sources_], 1).T
        share = ((x - low) / (high - low)).clip(0, 1)
        total = np.zeros((len(x), self.sources_[0].y.shape[1]))
        for at in np.flatnonzero(weights):
            start, end = self.sources_[at].bounds.T
            total += weights[at] * self.sources_[at].model(start + share * (end - start)).reshape(len(x), -1)
        return total

    def _weights(self, offsets: np.ndarray) -> np.ndarray:
        return np.eye(len(offsets))[np.square(offsets).sum(1).argmin()]


class LinearInterpolation(NearestTask):
    """Multilinear on a full grid; else linear in a Delaunay simplex, or the nearest task outside them."""

    def _weights(self, offsets: np.ndarray) -> np.ndarray:
        levels = [np.unique(column) for column in offsets.T]
        if prod(map(len, levels)) == len(offsets):
            hats = [
                [np.interp(0, steps, steps == offset) for offset in column]
                for steps, column in zip(levels, offsets.T, strict=True)
            ]
            return np.prod(hats, axis=0)
        # The Delaunay simplex holds the tightest blend of tasks that reaches the target, in any dimension.
        reach = np.vstack([np.ones(len(offsets)), offsets.T])
        blend = linprog(np.square(offsets).sum(1), A_eq=reach, b_eq=np.eye(len(reach))[0])
        return blend.x if blend.success else super()._weights(offsets)


class HM(BaseEstimator):
    """Pollak and Link: a polynomial for each task, and one from the conditions to its coefficients."""

    def __init__(self, model_degree: int = 3, head_degree: int = 2) -> None:
        self.model_degree = model_degree
        self.head_degree = head_degree

    def fit(self, sources: Sequence[Source]) -> "HM":
        self.terms_ = _terms(self.model_degree).fit(np.vstack([source.x for source in sources]))
        coefficients = [
            np.linalg.lstsq(self.terms_.transform(source.x), source.y, rcond=None)[0].ravel()
            for source in sources
        ]
        self.head_ = make_pipeline(_terms(self.head_degree), LinearRegression())
        self.head_.fit([source.condition for source in sources], coefficients)
        return self

    def predict(self, condition: np.ndarray, x: np.ndarray) -> np.ndarray:
        terms = self.terms_.transform(x)
        return terms @ self.head_.predict([condition]).reshape(terms.shape[1], -1)


class Pooled(BaseEstimator):
    """One regressor an output (by default extra trees) on all rows, with the conditions as more inputs."""

    def __init__(self, regressor: Any = None, random_state: int = 0) -> None:
        self.regressor = regressor
        self.random_state = random_state

    def fit(self, sources: Sequence[Source]) -> "Pooled":
        rows = np.vstack([_beside(source.condition, source.x) for source in sources])
        trees = ExtraTreesRegressor(50, random_state=self.random_state)
        # Trees take values within 1e-7 of each other for equal, so both sides are scaled.
        scaled = make_pipeline(StandardScaler(), trees if self.regressor is None else self.regressor)
        self.fitted_ = TransformedTargetRegressor(MultiOutputRegressor(scaled), transformer=StandardScaler())
        self.fitted_.fit(rows, np.vstack([source.y for source in sources]))
        return self

    def predict(self, condition: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.fitted_.predict(_beside(condition, x))


def _terms(degree: int) -> Pipeline:
    return make_pipeline(StandardScaler(), PolynomialFeatures(degree))


def _beside(condition: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.hstack([np.tile(condition, (len(x), 1)), x])
