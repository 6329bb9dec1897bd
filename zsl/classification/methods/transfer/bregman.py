"""The paper's second solver of Eq. 4."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.arrays import require_memory
from zsl.classification.methods.transfer.problem import Transfer, TransferProblem, squared_hinge
from zsl.distributed import gather
from zsl.errors import ConvergenceWarning, check_number
from zsl.storage import stored


@stored("bregman", "max_iter", "tol", "block")
@dataclass(frozen=True)
class Bregman:
    """Minimise Eq. 4 by Bregman projections onto its constraints, one for each pair of a class and an image.

    With A = I + 2λ₂G², the iterate is T = A⁻¹G(2λ₂Bᵀ + (α ∘ y)Kᵀ), with a multiplier α ≥ 0 a pair. Each step
    projects onto the `block` pairs that are furthest from optimal, all at once; with `block=1` that is the
    paper's update. It stops when the duality gap is under the share `tol` of the loss, which bounds the
    distance to the optimum. It suits small problems: where K is ill-conditioned, L-BFGS is far faster.
    """

    max_iter: int = 1000
    tol: float = 1e-3
    block: int = 512

    def __post_init__(self) -> None:
        check_number("The solver's max_iter", self.max_iter, least=1)
        check_number("The solver's tol", self.tol, least=0)
        check_number("The solver's block", self.block, least=1)

    def solve(self, problem: TransferProblem) -> Transfer:
        images, (classes, columns) = len(problem.labels), problem.seen_classifiers.shape
        needed = 8 * images * (images + 2 * columns + 12 * classes)
        require_memory(needed, problem.image_gram.device, "The Bregman solver", "use solver=lbfgs")
        dual, history = _Dual(problem), []
        for _ in range(int(self.max_iter)):
            dual.project(int(self.block))
            history.append(dual.loss())
            if dual.gap() <= self.tol * history[-1]["total"]:
                break
        else:
            message = (
                f"T has not converged in {self.max_iter} Bregman steps. Raise max_iter, or use solver=lbfgs."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return Transfer(dual.transfer.to(problem.image_gram.dtype), history)


class _Dual:
    """The multipliers, with T and the scores G T K that follow from them. Small steps need float64."""

    def __init__(self, problem: TransferProblem) -> None:
        self.problem, self.text_gram = problem, problem.text_gram.double()
        eye = torch.eye(len(self.text_gram)).to(self.text_gram)
        self.to_transfer = torch.linalg.solve(
            eye + 2 * problem.lambda2 * self.text_gram @ self.text_gram, self.text_gram
        )
        self.kernel = torch.nn.functional.pad(_whole_kernel(problem).double(), (0, 1), value=1)  # Kᵀ
        self.class_products, self.image_products = (
            self.text_gram @ self.to_transfer,
            self.kernel @ self.kernel.T,
        )
        self.transfer = 2 * problem.lambda2 * self.to_transfer @ problem.seen_classifiers.double()
        self.scores = self.text_gram @ self.transfer @ self.kernel.T
        same_class = eye[:, problem.labels]
        self.signs, self.multipliers = 2 * same_class - 1, torch.zeros_like(same_class)
        self.stiffness = 2 * problem.lambda1 * (1 + (problem.same_class_weight - 1) * same_class)  # 1/c
        self.curvature = torch.outer(self.class_products.diagonal(), self.image_products.diagonal())

    def project(self, block: int) -> None:
        if self.problem.lambda1 == 0:  # no constraint counts, and the start is the optimum
            return
        slope = 1 - self.signs * self.scores - self.multipliers / self.stiffness
        curvature = self.curvature + 1 / self.stiffness
        single = torch.maximum(-self.multipliers, slope / curvature)
        gain = (single * (slope - curvature * single / 2)).flatten()
        pairs = torch.unravel_index(gain.topk(min(block, len(gain))).indices, slope.shape)
        (classes, images), signs, old = pairs, self.signs[pairs], self.multipliers[pairs]
        hessian = self.class_products[classes][:, classes] * self.image_products[images[:, None], images]
        hessian = hessian * torch.outer(signs, signs) + torch.diag(1 / self.stiffness[pairs])
        self.multipliers[pairs] = new = _non_negative_minimum(hessian, slope[pairs] + hessian @ old)
        change = (signs * (new - old))[:, None]
        self.transfer += self.to_transfer @ _by_class(change * self.kernel[images], classes, len(slope))
        self.scores += self.class_products @ _by_class(
            change * self.image_products[images], classes, len(slope)
        )

    def loss(self) -> dict[str, float]:
        problem = self.problem
        terms = {
            "norm": self.transfer.square().sum() / 2,
            "hinge": problem.lambda1
            * squared_hinge(self.scores.T, problem.labels, problem.same_class_weight),
            "anchor": problem.lambda2
            * (problem.seen_classifiers - self.text_gram @ self.transfer).square().sum(),
        }
        values = {name: float(term) for name, term in terms.items()}
        return values | {"total": sum(values.values())}

    def gap(self) -> float:
        """The loss less the dual objective. Their other terms cancel, as T minimises the Lagrangian."""
        if self.problem.lambda1 == 0:
            return 0.0
        shortfall, alpha = 1 - self.signs * self.scores, self.multipliers
        return float(
            (
                self.stiffness * shortfall.relu() ** 2 / 2 - alpha * shortfall + alpha**2 / self.stiffness / 2
            ).sum()
        )


def _whole_kernel(problem: TransferProblem) -> Tensor:
    """(images, centres). The projections follow one another, so each process of a DDP run makes them all."""
    if problem.image_blocks is None:
        return problem.image_gram
    shares = gather([block.cpu() for _, block in problem.image_blocks])
    return torch.cat([block for share in shares for block in share]).to(problem.image_gram)


def _by_class(rows: Tensor, classes: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, classes, rows)


def _non_negative_minimum(hessian: Tensor, linear: Tensor) -> Tensor:
    """argmin ½ αᵀHα − bᵀα over α ≥ 0, as non-negative least squares on H's Cholesky factor."""
    from scipy.optimize import nnls

    factor = torch.linalg.cholesky(hessian)
    target = torch.linalg.solve_triangular(factor, linear[:, None], upper=False)[:, 0]
    solution = nnls(factor.T.cpu().numpy(), target.cpu().numpy(), maxiter=30 * len(linear))[0]
    return torch.from_numpy(solution).to(linear)
