"""Multiple kernel learning: one weight for each kernel, shared by all classes (Bucak, Jin and Jain, 2010)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.errors import SettingError, check_number
from zsl.kernels import ExponentialKernel, Kernel
from zsl.kernels.base import RadialKernel, fit_kernel
from zsl.kernels.combined import CombinedKernel, Term
from zsl.kernels.descriptions import DescriptionKernel
from zsl.storage import stored

BANDWIDTH_FACTORS = (1, 0.5, 2, 4)
RIDGE = 0.1


@stored("mkl", "kernels", "widths", "svm_c", "steps", "max_images", "random_state")
@dataclass(frozen=True)
class MKL:
    """An image kernel that learns itself: `fit` returns the `CombinedKernel` of every kernel on every block.

    Args:
        kernels: by default the exponential one. Those without a bandwidth get one by cross-validation.
        widths: how many columns each block of the features has; by default all are one block.
        svm_c: of the SVMs whose duals set the weights. A large one favours kernels that memorise.
        steps: on the weights.
        max_images: it learns from whole classes, drawn at random, up to about so many images.
    """

    kernels: Sequence[Kernel] = (ExponentialKernel(),)
    widths: Sequence[int] | None = None
    svm_c: float = 1.0
    steps: int = 20
    max_images: int = 1500
    random_state: int = 0

    def __post_init__(self) -> None:
        if (
            not isinstance(self.kernels, Sequence)
            or not self.kernels
            or not all(map(_on_vectors, self.kernels))
        ):
            raise SettingError(
                f"MKL's kernels must be a list of kernels on image features, not {self.kernels!r}."
            )
        if self.widths is not None and not (isinstance(self.widths, Sequence) and self.widths):
            raise SettingError(
                f"MKL's widths must be a list with a number for each block, not {self.widths!r}."
            )
        for width in self.widths or ():
            check_number("The width of a block", width, least=1)
        check_number("MKL's svm_c", self.svm_c, above=0)
        check_number("MKL's steps", self.steps, least=1)
        check_number("MKL's max_images", self.max_images, least=10)

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        raise SettingError("MKL has no weights yet: use the kernel that its fit(features, labels) returns.")

    def fit(self, x: Tensor, labels: Tensor) -> CombinedKernel:
        widths = [int(width) for width in self.widths or [x.shape[1]]]
        if sum(widths) != x.shape[1]:
            raise SettingError(
                f"MKL's widths add up to {sum(widths)}, and the features have {x.shape[1]} columns."
            )
        rows = self._sample(labels)
        x, labels = x[rows], labels[rows].unique(return_inverse=True)[1]
        given = [
            Term(kernel, *ends) for ends in pairwise([0, *accumulate(widths)]) for kernel in self.kernels
        ]
        terms, grams, accuracies = zip(*(_validated(term, x, labels) for term in given), strict=True)
        # To an SVM's dual, a kernel of pure noise is a welcome ridge. Only held-out images show it up.
        chance = float(labels.bincount().max()) / len(labels)
        useful = torch.tensor(accuracies) > chance + 3 * (chance * (1 - chance) / len(labels)) ** 0.5
        useful |= ~useful.any()
        weights = torch.zeros(len(terms))
        weights[useful] = worst_class_weights(
            torch.stack(grams)[useful], labels, self.svm_c, int(self.steps)
        ).cpu()
        return CombinedKernel([replace(t, weight=w) for t, w in zip(terms, weights.tolist(), strict=True)])

    def _sample(self, labels: Tensor) -> Tensor:
        random, codes = np.random.default_rng(self.random_state), labels.cpu().numpy()
        rows: list[int] = []
        for label in random.permutation(np.unique(codes)):
            if len(rows) < self.max_images:
                # However large the classes are, several have a place.
                rows.extend(random.permutation(np.flatnonzero(codes == label))[: int(self.max_images) // 5])
        return torch.tensor(sorted(rows), device=labels.device)


def worst_class_weights(grams: Tensor, labels: Tensor, c: float, steps: int) -> Tensor:
    """min over the simplex of the largest of the classes' SVM duals, Σ|β| − ½ βᵀ(Σ pₐKₐ)β: (A, N, N) -> (A,).

    Each step solves the SVMs, and moves p by an exponentiated gradient step on the worst class's dual.
    That need not descend, so the best p that it met is returned.
    """
    weights = best = grams.new_full((len(grams),), 1 / len(grams))
    lowest = torch.inf
    for step in range(steps if len(grams) > 1 else 0):
        beta = fit_seen_svms(torch.tensordot(weights, grams, 1), labels, c)[:, :-1]
        quadratic = (beta @ grams * beta).sum(2) / 2
        dual, worst = (beta.abs().sum(1) - weights @ quadratic).max(0)
        if dual < lowest:
            best, lowest = weights, float(dual)
        gain = quadratic[:, worst]
        weights = (weights.log() + 2 * gain / gain.max().clamp_min(1e-12) / (step + 1) ** 0.5).softmax(0)
    return best


def leave_one_out_accuracy(gram: Tensor, labels: Tensor) -> float:
    """Of one-vs-all kernel ridge regression, which has a closed form for it."""
    eye = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    factor, failed = torch.linalg.cholesky_ex(gram + 1 + RIDGE * eye)
    if failed:
        raise SettingError("One of MKL's kernels is not positive semi-definite. Check it, or leave it out.")
    inverse, targets = torch.cholesky_inverse(factor), eye[labels, : int(labels.max()) + 1]
    held_out = targets - inverse @ targets / inverse.diagonal()[:, None]
    return float((held_out.argmax(1) == labels).float().mean())


def _validated(term: Term, x: Tensor, labels: Tensor) -> tuple[Term, Tensor, float]:
    """The term with its best bandwidth, its centred Gram matrix of unit variance, and its accuracy."""
    block = term.block(x)
    candidates = [fitted := fit_kernel(term.kernel, block, labels)]
    if isinstance(fitted, RadialKernel) and getattr(term.kernel, "bandwidth", None) is None:
        candidates = [replace(fitted, bandwidth=fitted.width * factor) for factor in BANDWIDTH_FACTORS]  # type: ignore[misc]
        if block.shape[1] > len(block):  # N columns hold the same distances
            values, vectors = torch.linalg.eigh(block @ block.T)
            block = vectors * values.relu().sqrt()

    def tried(kernel: Kernel) -> tuple[Term, Tensor, float]:
        gram = kernel(block, block).detach()
        gram = gram - gram.mean(0)
        gram -= gram.mean(1, keepdim=True)
        variance = max(float(gram.diagonal().mean()), 1e-3)
        return (
            replace(term, kernel=kernel, variance=variance),
            gram / variance,
            leave_one_out_accuracy(gram / variance, labels),
        )

    return max(map(tried, candidates), key=lambda trial: trial[2])


def _on_vectors(kernel: object) -> bool:
    return callable(kernel) and not isinstance(kernel, DescriptionKernel)
