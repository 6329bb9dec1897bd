"""Gaussian-process regression with a polynomial trend, for the regressor and for the HPM's heads."""

from copy import copy
from itertools import combinations_with_replacement
from math import comb
from typing import Any, NamedTuple

import torch
from torch import Tensor

from zsl.errors import SettingError

# Added to a Gram matrix's diagonal, per row and per unit of its largest entry: just above rounding.
JITTER = 2e-13
MOST_MONOMIALS = 20_000


def distances(x: Tensor, y: Tensor) -> Tensor:
    # The matrix-product shortcut loses the small distances that an interpolant rests on.
    return torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist")


def matern(r: Tensor) -> tuple[Tensor, Tensor]:
    """The Matérn 5/2 covariance k(r), and −k′(r)/r."""
    r = 5**0.5 * r
    decay = r.neg().exp_()
    slope = decay.addcmul(r, decay)
    return slope.addcmul(r.square_(), decay, value=1 / 3), slope.mul_(5 / 3)


def restricted_precision(gram: Tensor) -> tuple[Tensor, Tensor]:
    """The precision of values whose constant mean is unknown, and its likelihood's log determinant.

    The determinant is infinite where `gram` is not positive definite.
    """
    factor, failure = torch.linalg.cholesky_ex(gram)
    factor.nan_to_num_(0).diagonal(0, -2, -1).masked_fill_(failure[..., None] > 0, 1)
    inverse = torch.cholesky_inverse(factor)
    ones = inverse.sum(-1, keepdim=True)
    total = ones.sum(-2, keepdim=True)
    log_determinant = 2 * factor.diagonal(0, -2, -1).log().sum(-1) + total[..., 0, 0].log()
    return inverse.addcmul_(ones / total, ones.mT, value=-1), log_determinant.masked_fill(
        failure > 0, torch.inf
    )


def monomials(x: Tensor, degree: int) -> list[list[int]]:
    """Each term as a list of columns to multiply. A column with n values determines powers below n only."""
    rows = x[(0,) * (x.ndim - 2)]
    if comb(rows.shape[1] + degree, degree) > MOST_MONOMIALS:
        raise SettingError(
            f"Degree {degree} in {rows.shape[1]} variables has too many terms: lower the degree."
        )
    levels = [len(column.unique()) for column in rows.T]
    return [
        list(term)
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(len(levels)), order)
        if all(term.count(column) < levels[column] for column in term)
    ]


class Projection(NamedTuple):
    """Points, and what a fitted process needs for its posterior there: each is (fitted points, points)."""

    x: Tensor
    trend: Tensor
    near: Tensor
    rest: Tensor
    explained: Tensor


class KernelRegression:
    """f(x) = Σ aᵢ k(x, xᵢ) + p(x), where p is a polynomial, (K + νI) a + p(X) = y and a ⟂ every such p.

    With Q the projection off the polynomials, a = A y for A = Q (Q (K + νI) Q + I − Q)⁻¹ Q. Leaving out the
    points I then misses them by A_II⁻¹ a_I (Rippa), with no refit. x and y may have leading batch dimensions.
    """

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError

    def trend_degree(self) -> int:
        raise NotImplementedError

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        """Settle the kernel's parameters, and return ν."""
        raise NotImplementedError

    def diagonal(self, x: Tensor) -> Tensor:
        return torch.cat([self.kernel(some, some).diagonal() for some in x.split(256)])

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
        self.gram_trend_ = gram @ self.trend_solver_.mT
        system = self._off_trend(self._off_trend(gram).mT) + self.basis_ @ self.basis_.mT
        self.factor_, failure = torch.linalg.cholesky_ex(system)
        self.well_posed_ = (failure == 0) & (kept.sum((-2, -1)) == len(self.terms_))

        self.weights_ = self._solve(y)
        self.coefficients_ = self.trend_solver_ @ (y - gram @ self.weights_)
        return self

    def with_targets(self, y: Tensor) -> Any:
        """A copy that is fitted to other values at the same points, with no new factorisation."""
        other = copy(self)
        other.weights_ = self._solve(y)
        other.coefficients_ = self.trend_solver_ @ y - self._gram_trend().mT @ other.weights_
        return other

    def predict(self, x: Tensor) -> Tensor:
        return self.kernel(x, self.centres_) @ self.weights_ + self._trend(x) @ self.coefficients_

    def residuals(self, groups: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """What is missed, and its `variance`, when each row of point numbers is left out in turn.

        A group (sets, size) gives (..., sets·size, parameters) and (..., sets·size). The misses are NaN
        where the remaining points do not determine the polynomial.
        """
        precision = self._off_trend(self._off_trend(torch.cholesky_inverse(self.factor_)).mT)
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

    def project(self, x: Tensor) -> Projection:
        terms, near = self._trend(x), self.kernel(self.centres_, x)
        rest = near - self._gram_trend() @ terms.mT
        explained = torch.linalg.solve_triangular(self.factor_, self._off_trend(rest), upper=False)
        return Projection(x, (terms @ self.trend_solver_).mT, near, rest, explained)

    def posterior_mean(self, at: Projection) -> Tensor:
        """`predict`, without working out the kernel again."""
        return at.near.T @ self.weights_ + self._trend(at.x) @ self.coefficients_

    def posterior_covariance(self, a: Projection, b: Projection) -> Tensor:
        """The posterior covariance, without the noise ν."""
        return self.kernel(a.x, b.x) - a.trend.T @ b.near - a.rest.T @ b.trend - a.explained.T @ b.explained

    def latent_variance(self, at: Projection) -> Tensor:
        """The diagonal of `posterior_covariance`."""
        explained = (at.trend * (at.near + at.rest) + at.explained.square()).sum(0)
        return (self.diagonal(at.x) - explained).clamp(min=0)

    def variance(self, x: Tensor) -> Tensor:
        """The posterior variance of a measurement at x (n, columns), in the kernel's unit."""
        return self.latent_variance(self.project(x)) + self.nugget_[0]

    def _gram_trend(self) -> Tensor:
        if not hasattr(self, "gram_trend_"):  # a saved head does not hold it
            solver = self.trend_solver_.mT
            self.gram_trend_ = self.kernel(self.centres_, self.centres_) @ solver + self.nugget_ * solver
        return self.gram_trend_

    def _trend(self, x: Tensor) -> Tensor:
        return torch.stack([x[..., term].prod(-1) for term in self.terms_], -1)

    def _off_trend(self, values: Tensor) -> Tensor:
        return values - self.basis_ @ (self.basis_.mT @ values)

    def _solve(self, values: Tensor) -> Tensor:
        return self._off_trend(torch.cholesky_solve(self._off_trend(values), self.factor_))
