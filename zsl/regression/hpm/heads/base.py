"""What a head is: a regressor from a few tasks' conditions to their shape parameters."""

from typing import Any

import torch
from sklearn.base import BaseEstimator, clone
from torch import Tensor

from zsl.regression.gaussian_process import KernelRegression, monomials

MOST_FOLDS = 30
KERNEL_HEAD_FIELDS = (
    *("centres_", "terms_", "nugget_", "trend_solver_"),
    *("factor_", "well_posed_", "weights_", "coefficients_"),
)


def fold_of_each(tasks: int, device: torch.device) -> Tensor:
    """One task a fold, until that would take more than `MOST_FOLDS` fits."""
    # Shuffled, because every thirtieth task of a grid can be a whole level.
    order = torch.randperm(tasks, generator=torch.Generator().manual_seed(0))
    return (order % MOST_FOLDS).to(device)


class Head(BaseEstimator):
    """Maps float64 tensors x (tasks, conditions), scaled to about [−1, 1], to y (tasks, parameters)."""

    def fit(self, x: Tensor, y: Tensor) -> Any:
        raise NotImplementedError

    def predict(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def tasks_needed(self, x: Tensor) -> int:
        """The fewest tasks that determine this head."""
        return 2

    def held_out(self, x: Tensor, y: Tensor) -> Tensor:
        """Each row of y, as predicted by a head that was fitted without it."""
        folds, predicted = fold_of_each(len(x), x.device), torch.empty_like(y)
        for fold in folds.unique():
            out = folds == fold
            predicted[out] = clone(self).fit(x[~out], y[~out]).predict(x[out])
        return predicted


class KernelHead(KernelRegression, Head):
    """A head that leaves tasks out in closed form: a polynomial, a radial basis or a Gaussian process."""

    def tasks_needed(self, x: Tensor) -> int:
        return len(monomials(x, self.trend_degree()))

    def held_out(self, x: Tensor, y: Tensor) -> Tensor:
        missed, _ = clone(self).fit(x, y).leave_one_out()
        return y - missed if missed.isfinite().all() else super().held_out(x, y)
