"""Regressors for unseen tasks, from their conditions."""

from zsl.regression.regressor import ZeroShotRegressor
from zsl.regression.hpm.conditions import ExtrapolationWarning
from zsl.regression.hpm.estimator import HyperProcessModel
from zsl.regression.hpm.heads import MLP, GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.predicted import PredictedModel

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
