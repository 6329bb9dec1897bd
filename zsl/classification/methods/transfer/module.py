"""The Lightning module that learns T."""

from collections.abc import Callable

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from zsl.classification.methods.transfer.optimiser import CompactLBFGS, Evaluation
from zsl.classification.methods.transfer.problem import TransferLoss, TransferProblem, transfer_loss
from zsl.distributed import sum_over_ranks, world_size
from zsl.errors import SettingError

PATIENCE = 2  # small steps in a row: one alone can be a poor line search


class DomainTransfer(LightningModule):
    """Full-batch L-BFGS on W from `start`, where T = `to_transfer`(W). A training step is one iteration.

    Under DDP each process has its own images. Their gradients are averaged and their losses added up,
    so that all of them take the same branches in the line search.
    """

    def __init__(
        self, problem: TransferProblem, to_transfer: Callable[[Tensor], Tensor], tol: float, start: Tensor
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.problem, self.to_transfer, self.tol = problem, to_transfer, tol
        self.w = nn.Parameter(start.clone(memory_format=torch.contiguous_format))
        self.history: list[dict[str, float]] = []

    @property
    def converged(self) -> bool:
        if len(self.history) <= PATIENCE:
            return False
        earlier, now = self.history[-1 - PATIENCE]["total"], self.history[-1]["total"]
        return earlier - now <= PATIENCE * self.tol * abs(now)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return CompactLBFGS(self.w)

    def training_step(self, step: int) -> None:
        reached = self.optimizers().step(self._evaluate)  # type: ignore[union-attr, arg-type]
        self.history.append(reached.terms)  # type: ignore[union-attr]
        self.trainer.should_stop = self.converged

    @torch.enable_grad()
    def _evaluate(self) -> Evaluation:
        self.w.grad = None
        norm, hinge, anchor = transfer_loss(self.to_transfer(self.w), self.problem)
        share = torch.stack([norm, hinge * world_size(), anchor])
        self.manual_backward(share.sum())
        values = [value / world_size() for value in sum_over_ranks(share.detach().double()).tolist()]
        if not sum(values) < torch.inf:
            raise SettingError(
                "The loss of T is not finite. Check the kernels, and lower lambda1 and lambda2."
            )
        assert self.w.grad is not None
        return Evaluation(
            dict(zip(TransferLoss._fields, values, strict=True), total=sum(values)), self.w.grad
        )
