"""Eq. 4: the problem that the transfer T solves, and its loss."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import torch
from torch import Tensor

from zsl.distributed import shard
from zsl.storage import stored

Blocks: TypeAlias = Iterable[tuple[slice | Tensor, Tensor]]  # rows of the images, and their (b, M) kernel


class ImageSample(NamedTuple):
    """Images that stand for all of them, where they are too many to read at every step."""

    blocks: Blocks
    share: float  # of all the images


@dataclass(frozen=True)
class TransferProblem:
    """n seen classes, N images, and M centres, which are the images unless `image_blocks` is given."""

    text_gram: Tensor  # G, (n, n)
    image_gram: Tensor  # among the centres, (M, M); Eq. 4's K has a further row of ones, for the bias
    labels: Tensor  # (N,), from 0
    seen_classifiers: Tensor  # Bᵀ, (n, M + 1)
    lambda1: float
    lambda2: float
    image_blocks: Blocks | None = None
    image_sample: ImageSample | None = None  # a solver may use it, to need fewer passes over `image_blocks`
    hinge_correction: Callable[[Tensor], Tensor] | None = None  # of G T; it is added to the hinge term

    @property
    def same_class_weight(self) -> int:
        """Each image has one same-class pair and n − 1 others. This makes the two kinds weigh alike."""
        return len(self.text_gram) - 1

    def blocks(self) -> Blocks:
        """This process's share of the images."""
        rows = shard(len(self.labels))
        return [(rows, self.image_gram[rows])] if self.image_blocks is None else self.image_blocks


@stored("transfer", "matrix", "history")
@dataclass(frozen=True)
class Transfer:
    matrix: Tensor  # T, (n, M + 1)
    history: list[dict[str, float]]  # the terms of the loss after each step


class TransferSolver(Protocol):
    """Anything that minimises `transfer_loss`, and warns when it has not."""

    def solve(self, problem: TransferProblem, /) -> Transfer: ...


class TransferLoss(NamedTuple):
    norm: Tensor
    hinge: Tensor
    anchor: Tensor

    @property
    def total(self) -> Tensor:
        return self.norm + self.hinge + self.anchor


def transfer_loss(transfer: Tensor, problem: TransferProblem) -> TransferLoss:
    """Eq. 4: ½‖T‖² + λ₁ Σ w·hinge(G T K)² + λ₂ ‖Bᵀ − G T‖². The hinge is over this process's images."""
    classifiers = problem.text_gram @ transfer
    hinge = hinge_term(classifiers, problem)
    return TransferLoss(
        norm=transfer.square().sum() / 2,
        hinge=hinge if problem.hinge_correction is None else hinge + problem.hinge_correction(classifiers),
        anchor=problem.lambda2 * (problem.seen_classifiers - classifiers).square().sum(),
    )


def hinge_term(classifiers: Tensor, problem: TransferProblem) -> Tensor:
    """λ₁ Σ w·hinge², of the seen classes' predicted classifiers G T."""
    return problem.lambda1 * _HingeOverBlocks.apply(classifiers, problem)


def squared_hinge(scores: Tensor, labels: Tensor, same_class_weight: float) -> Tensor:
    """How far each image's own class scores below 1, and every other above −1: (b, n), (b,) -> ()."""
    own = scores.gather(1, labels[:, None])
    others = (scores + 1).scatter_(1, labels[:, None], 0)
    return same_class_weight * (1 - own).relu().square().sum() + others.relu_().square().sum()


class _HingeOverBlocks(torch.autograd.Function):
    """Autograd runs on each block at once, so that no graph holds on to a block that was streamed."""

    @staticmethod
    def forward(ctx: Any, classifiers: Tensor, problem: TransferProblem) -> Tensor:
        leaf = classifiers.detach().T.contiguous().requires_grad_(ctx.needs_input_grad[0])
        total = leaf.new_zeros((), dtype=torch.float64)
        leaf.grad = torch.zeros_like(leaf)
        for rows, block in problem.blocks():
            with torch.enable_grad():
                scores = torch.addmm(leaf[-1], block, leaf[:-1])
                loss = squared_hinge(scores, problem.labels[rows], problem.same_class_weight)
            if leaf.requires_grad:
                loss.backward()
            total += loss
        ctx.save_for_backward(leaf.grad.T)
        return total.to(classifiers.dtype)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return upstream * ctx.saved_tensors[0], None
