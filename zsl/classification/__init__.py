"""Classifiers from descriptions."""

from zsl.classification.classifiers.kernel import KernelClassifier
from zsl.classification.own_method import ZeroShotModel
from zsl.classification.prototypes.estimator import ZeroShotClassifierCV
from zsl.classification.svm.mkl import MKL
from zsl.classification.svm.svm_dt import SVMDT
from zsl.classification.transfer.bregman import Bregman
from zsl.classification.transfer.estimator import ZeroShotClassifier
from zsl.classification.transfer.lbfgs import LBFGS
from zsl.classification.vision_language.estimator import VisionLanguageClassifier

__all__ = [
    "LBFGS",
    "MKL",
    "SVMDT",
    "Bregman",
    "KernelClassifier",
    "VisionLanguageClassifier",
    "ZeroShotClassifier",
    "ZeroShotClassifierCV",
    "ZeroShotModel",
]
