"""Regressors for unseen tasks, from their conditions."""

from zsl.regression.domain import NewTaskWarning
from zsl.regression.hpm.conditions import ExtrapolationWarning
from zsl.regression.hpm.estimator import HyperProcessModel
from zsl.regression.hpm.heads import MLP, GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.predicted import PredictedModel
from zsl.regression.regressor import ZeroShotRegressor

__all__ = [
    "MLP",
    "ExtrapolationWarning",
    "GaussianProcess",
    "HyperProcessModel",
    "NewTaskWarning",
    "Polynomial",
    "PredictedModel",
    "RadialBasis",
    "ZeroShotRegressor",
]
