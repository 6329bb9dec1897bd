"""The methods that the paper, and its readers, compare with. Each tunes itself on held-out seen classes."""

from zsl.classification.methods.baselines.conse import ConSE
from zsl.classification.methods.baselines.dap import DAP
from zsl.classification.methods.baselines.eszsl import ESZSL
from zsl.classification.methods.baselines.linear_2013 import Linear2013
from zsl.classification.methods.baselines.linear_dt import LinearDT

__all__ = ["DAP", "ESZSL", "ConSE", "Linear2013", "LinearDT"]
