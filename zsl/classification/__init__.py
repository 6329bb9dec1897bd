"""Classifiers from descriptions."""

from zsl.classification.classifier import KernelClassifier
from zsl.classification.inputs.held_images import NONE_OF_THESE
from zsl.classification.methods.own import ZeroShotModel
from zsl.classification.methods.prototypes.estimator import ZeroShotClassifierCV
from zsl.classification.methods.transfer.bregman import Bregman
from zsl.classification.methods.transfer.estimator import ZeroShotClassifier
from zsl.classification.methods.transfer.lbfgs import LBFGS
from zsl.classification.methods.transfer.svm.mkl import MKL
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.methods.vision_language.estimator import VisionLanguageClassifier

__all__ = [
    "LBFGS",
    "MKL",
    "NONE_OF_THESE",
    "SVMDT",
    "Bregman",
    "KernelClassifier",
    "VisionLanguageClassifier",
    "ZeroShotClassifier",
    "ZeroShotClassifierCV",
    "ZeroShotModel",
]
