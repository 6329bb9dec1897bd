"""The default solver of Eq. 4."""

import warnings
from dataclasses import dataclass

import torch

from zsl.classification.transfer.preconditioner import Preconditioner
from zsl.classification.transfer.problem import Transfer, TransferProblem
from zsl.errors import ConvergenceWarning, check_number
from zsl.storage import stored


@stored("lbfgs", "max_iter", "tol", "precondition")
@dataclass(frozen=True)
class LBFGS:
    """Minimise Eq. 4 by L-BFGS, until a step lowers the loss by less than the share `tol`.

    Without `precondition` it is the paper's plain quasi-Newton method, which needs many times the steps.
    """

    max_iter: int = 200
    tol: float = 1e-4
    precondition: bool = True

    def __post_init__(self) -> None:
        check_number("The solver's max_iter", self.max_iter, least=1)
        check_number("The solver's tol", self.tol, least=0)

    def solve(self, problem: TransferProblem) -> Transfer:
        # Lightning is slow to import, and prediction does without it.
        from zsl.classification.transfer.module import DomainTransfer
        from zsl.training import train_quietly

        device = problem.image_gram.device
        module = DomainTransfer(
            problem, Preconditioner(problem) if self.precondition else torch.clone, self.tol
        )
        train_quietly(module, range(int(self.max_iter)), device, ddp=True)
        if not module.converged:
            message = (
                f"T has not converged in {self.max_iter} steps. Raise solver.max_iter, or lower lambda1."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return Transfer(module.to_transfer(module.w.detach().to(device)), module.history)
