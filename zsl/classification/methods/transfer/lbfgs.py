"""The default solver of Eq. 4."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

from zsl.classification.methods.transfer.preconditioner import Preconditioner
from zsl.classification.methods.transfer.problem import Transfer, TransferProblem, transfer_loss
from zsl.classification.methods.transfer.sampling import corrected_at, on_sample
from zsl.distributed import sum_over_ranks
from zsl.errors import ConvergenceWarning, check_number
from zsl.storage import stored

History: TypeAlias = list[dict[str, float]]

# Where a sample stands for the images:
MAX_PASSES = 8
SHARE_OF_CORRECTION = 0.6  # a sample lacks some of the curvature, so a whole correction overshoots
STEPS_A_PASS = 10  # a pass is followed by about so many steps, and has their tolerances together


@stored("lbfgs", "max_iter", "tol", "precondition")
@dataclass(frozen=True)
class LBFGS:
    """Minimise Eq. 4 by L-BFGS, until a step lowers the loss by less than the share `tol`.

    Args:
        max_iter: the most steps. It warns if they are not enough.
        tol: it stops when two steps in a row have gained less than this share of the loss each.
        precondition: False is the paper's plain quasi-Newton method, which needs many times the steps.

    Example:
        >>> from zsl import ZeroShotClassifier
        >>> ZeroShotClassifier(solver=LBFGS(tol=1e-6)).solver
        LBFGS(max_iter=200, tol=1e-06, precondition=True)

    References:
        Byrd, Nocedal and Schnabel, Representations of quasi-Newton matrices, 1994.
        https://doi.org/10.1007/BF01582063
    """

    max_iter: int = 200
    tol: float = 1e-4
    precondition: bool = True

    def __post_init__(self) -> None:
        check_number("The solver's max_iter", self.max_iter, least=1)
        check_number("The solver's tol", self.tol, least=0)

    def solve(self, problem: TransferProblem) -> Transfer:
        to_transfer = Preconditioner(problem) if self.precondition else torch.clone
        descend = self._descend if problem.image_sample is None else self._descend_on_sample
        w, history = descend(problem, to_transfer, torch.zeros_like(problem.seen_classifiers))
        return Transfer(to_transfer(w), history)

    def _descend_on_sample(
        self, problem: TransferProblem, to_transfer: Callable[[Tensor], Tensor], start: Tensor
    ) -> tuple[Tensor, History]:
        """Solve on the sample, and correct that by passes over all the images until they gain little."""
        w, history = self._descend(on_sample(problem), to_transfer, start)
        best, lowest = w, torch.inf
        for _ in range(MAX_PASSES):
            corrected = corrected_at(to_transfer(w), problem)
            loss = _total_loss(to_transfer(w), corrected)
            if loss >= lowest:
                break
            best, lowest = w, loss
            proposed, steps = self._descend(corrected, to_transfer, w)
            w, history = w.lerp(proposed, SHARE_OF_CORRECTION), history + steps
            if loss - steps[-1]["total"] <= STEPS_A_PASS * self.tol * loss:
                return w, history
        # The sample misleads, so every step has to read all the images.
        w, steps = self._descend(problem, to_transfer, best)
        return w, history + steps

    def _descend(
        self, problem: TransferProblem, to_transfer: Callable[[Tensor], Tensor], start: Tensor
    ) -> tuple[Tensor, History]:
        # Lightning is slow to import, and prediction does without it.
        from zsl.classification.methods.transfer.module import DomainTransfer
        from zsl.training import train_quietly

        module = DomainTransfer(problem, to_transfer, self.tol, start)
        train_quietly(module, range(int(self.max_iter)), start.device, ddp=True)
        if not module.converged:
            message = (
                f"T has not converged in {self.max_iter} steps. Raise solver.max_iter, or lower lambda1."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return module.w.detach().to(start.device), module.history


def _total_loss(transfer: Tensor, problem: TransferProblem) -> float:
    norm, hinge, anchor = transfer_loss(transfer, problem)
    return float(norm + sum_over_ranks(hinge) + anchor)
