"""Learning from all the evidence: a prior from names or descriptions, labelled images and unlabelled ones."""

from zsl.classification.evidence.images import NONE_OF_THESE, Evidence, fingerprints
from zsl.classification.evidence.learning import learn
from zsl.classification.evidence.posterior import Posterior

__all__ = ["NONE_OF_THESE", "Evidence", "Posterior", "fingerprints", "learn"]
