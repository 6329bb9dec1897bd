"""Linear domain transfer (Kulis, Saenko and Darrell, 2011)."""

from torch import Tensor

from zsl.classification.methods.baselines.base import BASELINE_FIELDS, Baseline, Settings
from zsl.classification.methods.baselines.linear_models import linear_transfer
from zsl.classification.methods.baselines.seen import Scorer, SeenData
from zsl.storage import stored

STRENGTHS = (0.01, 0.001, 0.1)


@stored("linear_dt", *BASELINE_FIELDS)
class LinearDT(Baseline):
    """The score is tᵀWx, where W meets Eq. 4's hinge constraints, with weight `strength` and no λ₂ term."""

    stages = ({"strength": STRENGTHS},)

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        return Scorer(transferred(seen, vectors, settings["strength"]))


def transferred(seen: SeenData, vectors: Tensor, strength: float) -> Tensor:
    """Wᵀt for each description t, as columns."""
    transform = seen.recall(
        ("W", strength), lambda: linear_transfer(seen.axes, seen.labels, seen.gram, strength)
    )
    return transform @ seen.cosines(vectors).T
