"""The solver that the polynomial, radial-basis and Gaussian-process heads share."""

from itertools import combinations_with_replacement
from math import comb
from typing import Any

import torch
from sklearn.base import clone
from torch import Tensor

from zsl.errors import ZslError
from zsl.regression.hpm.heads.base import Head

# Added to a Gram matrix's diagonal, per row and per unit of its largest entry: just above rounding.
JITTER = 2e-13
MOST_MONOMIALS = 20_000
KERNEL_HEAD_FIELDS = (
    *("centres_", "terms_", "nugget_", "trend_solver_"),
    *("factor_", "well_posed_", "weights_", "coefficients_"),
)


def distances(x: Tensor, y: Tensor) -> Tensor:
    # The matrix-product shortcut loses the small distances that an interpolant rests on.
    return torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist")


def monomials(x: Tensor, degree: int) -> list[list[int]]:
    """Each term as a list of columns to multiply. A column with n values determines powers below n only."""
    rows = x.reshape(-1, *x.shape[-2:])[0]
    if comb(rows.shape[1] + degree, degree) > MOST_MONOMIALS:
        raise ZslError(f"Degree {degree} in {rows.shape[1]} variables has too many terms: lower the degree.")
    levels = [len(column.unique()) for column in rows.T]
    return [
        list(term)
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(len(levels)), order)
        if all(term.count(column) < levels[column] for column in term)
    ]


class KernelHead(Head):
    """f(x) = Σ aᵢ k(x, xᵢ) + p(x), where p is a polynomial, (K + νI) a + p(X) = y and a ⟂ every such p.

    With Q the projection off the polynomials, a = A y for A = Q (Q (K + νI) Q + I − Q)⁻¹ Q. Leaving out the
    tasks I then misses them by A_II⁻¹ a_I (Rippa), with no refit. x and y may have leading batch dimensions.
    """

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError

    def trend_degree(self) -> int:
        raise NotImplementedError

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        """Settle the kernel's parameters, and return ν."""
        raise NotImplementedError

    def tasks_needed(self, x: Tensor) -> int:
        return len(monomials(x, self.trend_degree()))

    def fit(self, x: Tensor, y: Tensor) -> Any:
        self.centres_, self.terms_ = x, monomials(x, self.trend_degree())
        nugget = self.tune(x, y)
        gram, eye = self.kernel(x, x), torch.eye(x.shape[-2]).to(x)
        self.nugget_ = (nugget + JITTER * len(eye) * gram.abs().amax((-2, -1)))[..., None, None]
        gram = gram + self.nugget_ * eye

        left, singular, right = torch.linalg.svd(self._trend(x), full_matrices=False)
        kept = (singular > 1e-9 * singular[..., :1])[..., None, :]
        self.basis_ = left * kept
        self.trend_solver_ = (right.mT * torch.where(kept, 1 / singular[..., None, :], 0)) @ left.mT
        system = self._off_trend(self._off_trend(gram).mT) + self.basis_ @ self.basis_.mT
        self.factor_, failure = torch.linalg.cholesky_ex(system)
        self.well_posed_ = (failure == 0) & (kept.sum((-2, -1)) == len(self.terms_))

        self.weights_ = self._solve(y)
        self.coefficients_ = self.trend_solver_ @ (y - gram @ self.weights_)
        return self

    def predict(self, x: Tensor) -> Tensor:
        return self.kernel(x, self.centres_) @ self.weights_ + self._trend(x) @ self.coefficients_

    def residuals(self, groups: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """What is missed, and its `variance`, when each row of task numbers is left out in turn.

        A group (sets, size) gives (..., sets·size, parameters) and (..., sets·size). The misses are NaN
        where the remaining tasks do not determine the polynomial.
        """
        precision = self._solve(torch.eye(self.centres_.shape[-2]).to(self.centres_))
        found = []
        for sets in groups:
            basis, eye = self.basis_[..., sets, :], torch.eye(sets.shape[1]).to(precision)
            lost = torch.linalg.cholesky_ex((1 - 1e-8) * eye - basis @ basis.mT).info > 0
            factor, failure = torch.linalg.cholesky_ex(precision[..., sets[:, :, None], sets[:, None, :]])
            lost = (lost | (failure > 0))[..., None, None]
            covariance = torch.cholesky_inverse(torch.where(lost, eye, factor)).masked_fill(lost, torch.nan)
            missed = covariance @ self.weights_[..., sets, :]
            found.append((missed.flatten(-3, -2), covariance.diagonal(dim1=-2, dim2=-1).flatten(-2)))
        return found

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        singles = torch.arange(self.centres_.shape[-2], device=self.centres_.device)[:, None]
        return self.residuals([singles])[0]

    def held_out(self, x: Tensor, y: Tensor) -> Tensor:
        missed, _ = clone(self).fit(x, y).leave_one_out()
        return y - missed if missed.isfinite().all() else super().held_out(x, y)

    def variance(self, x: Tensor) -> Tensor:
        """The kriging variance at x (n, conditions), up to a factor. It grows away from the tasks."""
        trend = (self._trend(x) @ self.trend_solver_).mT
        near = self.kernel(self.centres_, x)
        rest = near - self.kernel(self.centres_, self.centres_) @ trend - self.nugget_ * trend
        explained = torch.linalg.solve_triangular(self.factor_, self._off_trend(rest), upper=False)
        unexplained = self.kernel(x, x).diagonal() - (trend * (near + rest) + explained.square()).sum(0)
        return unexplained.clamp(min=0) + self.nugget_[0]

    def _trend(self, x: Tensor) -> Tensor:
        return torch.stack([x[..., term].prod(-1) for term in self.terms_], -1)

    def _off_trend(self, values: Tensor) -> Tensor:
        return values - self.basis_ @ (self.basis_.mT @ values)

    def _solve(self, values: Tensor) -> Tensor:
        return self._off_trend(torch.cholesky_solve(self._off_trend(values), self.factor_))
