"""Linear classifier prediction: Write a Classifier (Elhoseiny, Saleh and Elgammal, 2013)."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.inputs.principal_axes import PrincipalAxes
from zsl.classification.methods.baselines.base import BASELINE_FIELDS, Baseline, Settings
from zsl.classification.methods.baselines.linear_dt import STRENGTHS, transferred
from zsl.classification.methods.baselines.linear_models import linear_svms
from zsl.classification.methods.baselines.seen import Scorer, SeenData
from zsl.errors import ConvergenceWarning, check_number
from zsl.storage import stored

MAX_STEPS = 2000


@stored("linear_2013", "l", *BASELINE_FIELDS)
@dataclass(kw_only=True)
class Linear2013(Baseline):
    """min cᵀc − α·tᵀWc − β·ln p(c|t) + C·Σ max(0, cᵀxᵢ) subject to tᵀWc ≥ l, over the seen images xᵢ.

    W is the linear transfer, and p an isotropic Gaussian around a Gaussian-process regression from the
    descriptions to the seen linear SVMs. Up to scale, the first three terms are then ½‖c − prior‖², where
    the prior is Wᵀt and that regression, each of unit length, mixed in the `ratio` α : 2β. `cost` is C·N.
    `l` is off by default, as in Eq. 9: it acts as a larger α.
    """

    l: float | None = None  # noqa: E741 (the paper's name)

    stages = (
        {"strength": STRENGTHS},
        {"ratio": (1, 0.01, 0.3, 3, 100), "svm_c": (0.1, 0.01, 1), "noise": (0.3, 0.03, 3)},
        {"cost": (1e-6, 1, 10)},
    )

    def __post_init__(self) -> None:
        if self.l is not None:
            check_number("l", self.l)

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        transfer = _unit_columns(transferred(seen, vectors, settings["strength"]))
        regressed = _unit_columns(regressed_svms(seen, vectors, settings["svm_c"], settings["noise"]))
        prior = _unit_columns(settings["ratio"] * transfer + regressed)
        cost = settings["cost"] / len(seen.labels)
        return Scorer(rejecting_seen(seen.axes, prior, cost, transfer, self.l))


def regressed_svms(seen: SeenData, vectors: Tensor, c: float, noise: float) -> Tensor:
    """The posterior mean of a Gaussian process with the kernel exp(−‖t − t′‖²/2), as columns."""
    svms = seen.recall(("SVMs", c), lambda: linear_svms(seen.axes, seen.labels, c))
    mean, eye = svms.mean(1, keepdim=True), torch.eye(len(seen.gram), device=svms.device)
    mixture = torch.linalg.solve((seen.gram - 1).exp() + noise * eye, (seen.cosines(vectors).T - 1).exp())
    return mean + (svms - mean) @ mixture


def rejecting_seen(
    axes: PrincipalAxes, prior: Tensor, cost: float, transfer: Tensor, floor: float | None, tol: float = 2e-3
) -> Tensor:
    """min ½‖c − prior‖² + cost·Σ max(0, cᵀxᵢ) subject to transferᵀc ≥ floor, for each column, by ADMM.

    The splitting is z = Xc. XᵀX is diagonal on these axes, so each step on c has a closed form.
    """
    x = axes.coordinates
    scores, dual = x @ prior, x.new_zeros(len(x), prior.shape[1])
    spread = float(scores.std(0).mean()) or 1.0
    penalty = cost / spread
    inverse, classifiers = 1 / (1 + penalty * axes.spectrum[:, None]), prior
    for step in range(MAX_STEPS):
        shifted = scores + dual
        dual, last_dual = shifted.clamp(0, spread), dual
        classifiers, last = inverse * (prior + penalty * (x.T @ (shifted - 2 * dual))), classifiers
        if floor is not None:
            shortfall = (floor - (transfer * classifiers).sum(0)).relu()
            classifiers += inverse * transfer * shortfall / (inverse * transfer**2).sum(0).clamp_min(1e-12)
        scores = x @ classifiers
        moved = torch.maximum(
            (classifiers - last).norm(dim=0), cost / spread * (dual - last_dual).abs().sum(0)
        )
        if step % 5 == 0 and moved.max() < tol:
            return classifiers
    warnings.warn(f"linear_2013 has not converged in {MAX_STEPS} steps.", ConvergenceWarning, stacklevel=2)
    return classifiers


def _unit_columns(weights: Tensor) -> Tensor:
    """Each classifier, scaled so that its slopes have unit length. One with none is left alone."""
    lengths = weights[:-1].norm(dim=0)
    return weights / torch.where(lengths > 1e-9, lengths, 1)
