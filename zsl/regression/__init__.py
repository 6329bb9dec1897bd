"""Regressors for unseen tasks, from their conditions."""

from zsl.regression.combined.estimator import ZeroShotRegressor
from zsl.regression.conditions import ExtrapolationWarning
from zsl.regression.estimator import HyperProcessModel
from zsl.regression.heads import MLP, GaussianProcess, Polynomial, RadialBasis
from zsl.regression.predicted import PredictedModel

__all__ = [
    "MLP",
    "ExtrapolationWarning",
    "GaussianProcess",
    "HyperProcessModel",
    "Polynomial",
    "PredictedModel",
    "RadialBasis",
    "ZeroShotRegressor",
]
