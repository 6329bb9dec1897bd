"""Heads: regressors between a task's conditions and its shape parameters."""

from zsl.regression.hpm.heads.gaussian_process import GaussianProcess
from zsl.regression.hpm.heads.mlp import MLP
from zsl.regression.hpm.heads.polynomial import Polynomial
from zsl.regression.hpm.heads.radial_basis import RadialBasis

__all__ = ["MLP", "GaussianProcess", "Polynomial", "RadialBasis"]
