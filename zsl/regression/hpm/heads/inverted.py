"""The paper's direction: learn parameters → conditions, and invert that for a target."""

import torch
from sklearn.base import clone
from torch import Tensor

from zsl.regression.gaussian_process import distances
from zsl.regression.hpm.heads.base import Head
from zsl.storage import stored

MOST_STEPS = 20
DIFFERENCE = 1e-4
# The step lengths tried at once. With 0 among them, the distance never grows.
FRACTIONS = (0.0, 1.0, 0.5, 0.25, 0.1, 0.03)


@stored("inverted_head", "inner", "conditions_", "parameters_", "fitted_")
class Inverted(Head):
    """Fits h: b → c with `inner`, and predicts argmin_b ‖h(b) − c‖².

    With more parameters than conditions a whole surface of b fits. Gauss–Newton's shortest steps, from the
    nearest task's b, find a point of it near real shapes. Finite differences let any regressor serve as h.
    """

    def __init__(self, inner: Head) -> None:
        self.inner = inner

    def __str__(self) -> str:
        return f"{self.inner}, inverted"

    def fit(self, x: Tensor, y: Tensor) -> "Inverted":
        self.conditions_, self.parameters_ = x, y
        self.fitted_ = clone(self.inner).fit(y, x)
        return self

    def predict(self, x: Tensor) -> Tensor:
        found = self.parameters_[distances(x, self.conditions_).argmin(1)]
        nudges = DIFFERENCE * torch.eye(found.shape[1]).to(x)
        fractions, targets = x.new_tensor(FRACTIONS)[:, None], torch.arange(len(x), device=x.device)
        for _ in range(MOST_STEPS):
            up, down = self._conditions(found[:, None] + torch.cat([nudges, -nudges])).chunk(2, 1)
            jacobian = (up - down).mT / (2 * DIFFERENCE)
            step = torch.linalg.pinv(jacobian, rtol=1e-6) @ (x - self._conditions(found))[..., None]
            trials = found[:, None] + fractions * step.mT
            distance, best = (self._conditions(trials) - x[:, None]).norm(dim=-1).min(1)
            found = trials[targets, best]
            if ((best == 0) | (distance < 1e-8)).all():
                break
        return found

    def _conditions(self, parameters: Tensor) -> Tensor:
        return self.fitted_.predict(parameters.flatten(0, -2)).reshape(*parameters.shape[:-1], -1)
