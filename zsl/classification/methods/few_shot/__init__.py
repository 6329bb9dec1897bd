"""The usual few-shot baselines on a vision-language model.

They are plain classes with `fit` and `predict_classifiers`, as a researcher's own method is.
"""

from zsl.classification.methods.few_shot.base import NearestText
from zsl.classification.methods.few_shot.coop import CoOp
from zsl.classification.methods.few_shot.gda import GDA
from zsl.classification.methods.few_shot.linear_probe import LinearProbe
from zsl.classification.methods.few_shot.tip_adapter import TipAdapter
from zsl.classification.methods.few_shot.transclip import TransCLIP

__all__ = ["GDA", "CoOp", "LinearProbe", "NearestText", "TipAdapter", "TransCLIP"]
