"""The Lightning module that learns T."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from zsl.classification.transfer.problem import TransferLoss, TransferProblem, transfer_loss
from zsl.distributed import sum_over_ranks, world_size
from zsl.errors import ZslError

PATIENCE = 2  # small steps in a row: one alone can be a poor line search


class _Evaluation(NamedTuple):
    point: Tensor
    gradient: Tensor
    terms: dict[str, float]


class DomainTransfer(LightningModule):
    """Full-batch L-BFGS on W, where T = `to_transfer`(W). A training step is one iteration.

    Under DDP each process has its own images. Their gradients are averaged and their losses added up,
    so that all of them take the same branches in the line search.
    """

    def __init__(self, problem: TransferProblem, to_transfer: Callable[[Tensor], Tensor], tol: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.problem, self.to_transfer, self.tol = problem, to_transfer, tol
        self.w = nn.Parameter(torch.zeros_like(problem.seen_classifiers))
        self.history: list[dict[str, float]] = []
        self.latest: _Evaluation | None = None

    @property
    def converged(self) -> bool:
        if len(self.history) <= PATIENCE:
            return False
        earlier, now = self.history[-1 - PATIENCE]["total"], self.history[-1]["total"]
        return earlier - now <= PATIENCE * self.tol * now

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.LBFGS(
            [self.w],
            max_iter=1,
            max_eval=25,
            history_size=10,
            tolerance_grad=0,
            tolerance_change=1e-12,
            line_search_fn="strong_wolfe",
        )

    def training_step(self, step: int) -> None:
        optimizer = self.trainer.optimizers[0]
        # torch divides its first step by the gradient's 1-norm, and would spend evaluations on undoing that.
        optimizer.param_groups[0]["lr"] = (
            max(float(self._evaluate().gradient.abs().sum()), 1) if step == 0 else 1
        )
        self.optimizers().step(lambda: self._evaluate().terms["total"])  # type: ignore[union-attr]
        self.history.append(self._evaluate().terms)
        self.trainer.should_stop = self.converged

    def _evaluate(self) -> _Evaluation:
        """The loss and its gradient at W. A step starts where the last one ended, which needs no new pass."""
        if self.latest is None or not torch.equal(self.latest.point, self.w):
            self.w.grad = None
            with torch.enable_grad():
                norm, hinge, anchor = transfer_loss(self.to_transfer(self.w), self.problem)
                share = TransferLoss(norm, hinge * world_size(), anchor)
                self.manual_backward(share.total)
            values = (sum_over_ranks(torch.stack(share).detach().double()) / world_size()).tolist()
            terms = dict(zip(share._fields, values, strict=True)) | {"total": sum(values)}
            if not terms["total"] < torch.inf:
                raise ZslError(
                    "The loss of T is not finite. Check the kernels, and lower lambda1 and lambda2."
                )
            assert self.w.grad is not None
            self.latest = _Evaluation(self.w.detach().clone(), self.w.grad, terms)
        self.w.grad = self.latest.gradient
        return self.latest
