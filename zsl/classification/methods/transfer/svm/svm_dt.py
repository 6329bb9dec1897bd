"""SVM-DT: the layer that adjusts a predicted classifier, with the seen images as its negatives."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from zsl.classification.methods.transfer.svm.box_qp import PROBLEMS_AT_A_TIME
from zsl.classification.methods.transfer.svm.svm_dt_exact import solve_exactly
from zsl.classification.methods.transfer.svm.svm_dt_screening import CappedSimplexQP, screen
from zsl.errors import DataError, SettingError, check_number
from zsl.storage import stored

DEFAULT_C_TIMES_N = 8
ENOUGH_IMAGES = 1_000  # for the anchored form to take all of β


@stored("svm_dt", "C", "zeta", "l", "anchored")
class SVMDT(nn.Module):
    """Eq. 9: min βᵀKβ − ζ β_DTᵀKβ + diag(K)ᵀβ subject to Σβ = −1, −C ≤ β ≤ 0 and β_DTᵀKβ ≥ l.

    The result is differentiable in K and β_DT, and in `zeta` if that is a tensor or a parameter.

    Args:
        C: the most weight that one image can have. None is 8/N.
        zeta: how closely β follows the predicted classifier β_DT.
        l: the least agreement of the two. None drops that constraint.
        anchored: return β + (ζ/2) β_DT, which keeps the positive part of the classifier.

    Example:
        >>> beta = SVMDT(C=0.5, zeta=1.0)(torch.eye(3), torch.tensor([[1.0, 0.0, 0.0]]))
        >>> (-beta).round(decimals=2).abs()
        tensor([[0.0000, 0.5000, 0.5000]])

    References:
        Elhoseiny, Elgammal and Saleh, Tell and Predict, 2015. https://arxiv.org/abs/1506.08529
        Amos and Kolter, OptNet, 2017. https://arxiv.org/abs/1703.00443
    """

    def __init__(
        self,
        C: float | None = None,
        zeta: float | Tensor = 0.1,
        l: float | None = None,  # noqa: E741 (the paper's name)
        anchored: bool = False,
    ) -> None:
        super().__init__()
        self.C, self.zeta, self.l, self.anchored = C, zeta, l, anchored
        self._check_settings()

    def forward(self, gram: Tensor, beta_dt: Tensor) -> Tensor:
        """(N, N), (m, N) -> (m, N)."""
        gram, beta_dt = torch.as_tensor(gram), torch.as_tensor(beta_dt)
        _check_inputs(gram, beta_dt)
        self.check(len(gram))
        if len(beta_dt) == 0:
            return beta_dt
        beta = self._solve(gram, beta_dt.double())
        if self.anchored:
            beta = beta + self.zeta / 2 * beta_dt.double()
        return beta.to(torch.promote_types(gram.dtype, beta_dt.dtype))

    def adjust(self, gram: Tensor, classifiers: Tensor, damped: bool = False) -> Tensor:
        """The same for whole classifiers, whose last column is the bias: (N, N), (m, N + 1) -> (m, N + 1).

        With `damped`, the anchored form takes only (N/1,000)² of β where N is under 1,000. On few images β
        can cancel β_DT on nearly all of them, and the rest is noise.
        """
        bias = classifiers[:, -1:] * (self.zeta / 2 if self.anchored else 0)
        beta = self(gram, classifiers[:, :-1])
        if damped and self.anchored and len(gram) < ENOUGH_IMAGES:
            anchor = self.zeta / 2 * classifiers[:, :-1]
            beta = anchor + (len(gram) / ENOUGH_IMAGES) ** 2 * (beta - anchor)
        return torch.cat([beta, bias], 1)

    def check(self, n_images: int) -> None:
        """Refuse settings that have no solution on so many images."""
        self._check_settings()
        if self._cap(n_images) * n_images < 1 - 1e-9:
            raise SettingError(
                f"SVM-DT has no solution with C={self.C:g} on {n_images:,} images: C × N must be at least 1. "
                f"Raise C to {1.001 / n_images:.4g} or more, or leave it unset for {DEFAULT_C_TIMES_N}/N."
            )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """For scikit-learn, so that `adjust__zeta` can be set and searched."""
        return {"C": self.C, "zeta": self.zeta, "l": self.l, "anchored": self.anchored}

    def set_params(self, **params: Any) -> "SVMDT":
        for name, value in params.items():
            if name not in self.get_params():
                raise SettingError(f"SVMDT has no setting {name!r}: it has C, zeta, l and anchored.")
            setattr(self, name, value)
        return self

    def extra_repr(self) -> str:
        settings = self.for_saving().get_params()
        return ", ".join(f"{name}={value}" for name, value in settings.items())

    def for_saving(self) -> "SVMDT":
        """With a learned ζ as a plain number."""
        if not isinstance(self.zeta, Tensor):
            return self
        return SVMDT(**self.get_params()).set_params(zeta=self.zeta.item())

    def after_loading(self) -> None:
        SVMDT.__init__(self, **self.get_params())

    def _solve(self, gram: Tensor, beta_dt: Tensor) -> Tensor:
        # A float32 Gram matrix is indefinite by its rounding, where images repeat.
        ridge = 1e-9 if gram.dtype == torch.float64 else 1e-6
        cap, unit = self._cap(len(gram)), _unit_of(gram)
        gram = gram if unit == 1 else gram.double() / unit
        exact = gram.double().contiguous()
        scores = beta_dt @ exact
        problem = CappedSimplexQP(
            gram=exact,
            linear=(self.zeta * scores - exact.diagonal()) / (2 * cap),
            total=min(1 / cap, len(gram)),
            cost=scores,
            budget=None if self.l is None else scores.new_full((len(scores), 1), -self.l / (cap * unit)),
        )
        self._check_l(problem, cap * unit)
        if problem.total > len(gram) - 1e-9:  # every variable is at its cap: nothing is left to choose
            return 0 * scores - cap
        rows, rounded = torch.arange(len(scores), device=scores.device), gram.detach().float()
        batches = map(problem.rows, rows.split(PROBLEMS_AT_A_TIME))
        return -cap * torch.cat([solve_exactly(each, *screen(each, rounded), ridge) for each in batches])

    def _cap(self, n_images: int) -> float:
        # Σβ = −1 already keeps each β above −1, and a far larger cap would only spoil the scaling.
        return min(DEFAULT_C_TIMES_N / n_images if self.C is None else self.C, 1)

    def _check_settings(self) -> None:
        if self.C is not None:
            check_number("SVM-DT's C", self.C, above=0)
        if not isinstance(self.zeta, Tensor):
            check_number("SVM-DT's zeta", self.zeta, least=0)
        if self.l is not None:
            check_number("SVM-DT's l", self.l)

    @torch.no_grad()
    def _check_l(self, problem: CappedSimplexQP, scale: float) -> None:
        if self.l is None:
            return
        best, row = (-scale * (problem.cost * problem.cheapest(problem.cost)).sum(1)).min(0)
        if self.l > best:
            raise SettingError(
                f"SVM-DT has no solution with l={self.l:g}: classifier {int(row)} (from 0) can reach "
                f"{float(best):.6g} at most. Lower l below that, raise C, or leave l unset."
            )


def _unit_of(gram: Tensor) -> float:
    """The power of two nearest to the mean diagonal. The solvers' tolerances are in this unit."""
    mean = float(gram.detach().diagonal().double().mean())
    if not mean > 0:
        raise DataError(
            f"SVM-DT got a Gram matrix whose diagonal is {'zero' if mean == 0 else 'negative'}, "
            "so it cannot compare the images. Check the image kernel and the features."
        )
    return 2.0 ** round(math.log2(mean))


def _check_inputs(gram: Tensor, beta_dt: Tensor) -> None:
    if beta_dt.ndim != 2 or gram.shape != (beta_dt.shape[1],) * 2 or len(gram) == 0:
        raise DataError(
            f"SVM-DT takes an (N, N) Gram matrix and (m, N) coefficients without the bias, "
            f"not {tuple(gram.shape)} and {tuple(beta_dt.shape)}."
        )
    for name, values in ("Gram matrix", gram), ("coefficients", beta_dt):
        if not math.isfinite(values.detach().sum()):
            raise DataError(f"SVM-DT got NaN or infinity in its {name}. Check the features and descriptions.")
