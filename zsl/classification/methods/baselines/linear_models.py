"""The linear models that the baselines are made of, for all classes or attributes at once."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from zsl.classification.inputs.principal_axes import PrincipalAxes
from zsl.errors import ConvergenceWarning

MAX_STEPS = 400
TOLERANCE = 2e-5  # stop when a step changes the loss by this share of its value at zero


def minimise(loss: Callable[[Tensor], Tensor], curvature: Tensor, what: str) -> Tensor:
    """argmin ½‖W‖² + loss(W) by L-BFGS, preconditioned by `curvature`: the loss's, roughly, in W's shape."""
    scale = (1 + curvature).rsqrt()
    with torch.inference_mode(False), torch.enable_grad():
        unit = float(loss(torch.zeros_like(scale))) or 1.0
        scale = scale * unit**0.5
        free = torch.zeros(scale.shape, dtype=scale.dtype, device=scale.device, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [free],
            max_iter=MAX_STEPS,
            max_eval=3 * MAX_STEPS,
            tolerance_change=TOLERANCE if scale.dtype == torch.float32 else 1e-12,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def evaluate() -> Tensor:
            optimiser.zero_grad()
            weights = scale * free
            total = (weights.square().sum() / 2 + loss(weights)) / unit
            total.backward()
            return total.detach()

        optimiser.step(evaluate)
    if optimiser.state[free]["n_iter"] >= MAX_STEPS:
        warnings.warn(f"{what} has not converged in {MAX_STEPS} steps.", ConvergenceWarning, stacklevel=2)
    return scale * free.detach()


def signs_of(labels: Tensor, like: Tensor) -> Tensor:
    """(N, classes): +1 for each image's own class, and −1 for the rest."""
    return 2 * torch.eye(int(labels.max()) + 1, dtype=like.dtype, device=like.device)[labels] - 1


def linear_svms(axes: PrincipalAxes, labels: Tensor, c: float) -> Tensor:
    """One-vs-all SVMs, ½‖w‖² + c Σ hinge(y wᵀx)²: (r + 1, classes)."""
    x, signs = axes.coordinates, signs_of(labels, axes.coordinates)
    curvature = (0.2 * c * axes.spectrum)[:, None].expand(-1, signs.shape[1])
    return minimise(lambda w: c * (1 - signs * (x @ w)).relu().square().sum(), curvature, "A linear SVM")


def softmax_regression(axes: PrincipalAxes, labels: Tensor, c: float) -> Tensor:
    """½‖W‖² − c Σ ln softmax(Wᵀx)[label]: (r + 1, classes)."""
    x, classes = axes.coordinates, int(labels.max()) + 1
    curvature = (0.5 * c / classes * axes.spectrum)[:, None].expand(-1, classes)
    return minimise(lambda w: c * cross_entropy(x @ w, labels, reduction="sum"), curvature, "A softmax model")


def logistic_regressions(axes: PrincipalAxes, targets: Tensor, c: float) -> Tensor:
    """½‖w‖² − c Σ ln σ(±wᵀx) for each column of the 0/1 `targets`: (r + 1, columns)."""

    def loss(weights: Tensor) -> Tensor:
        return c * binary_cross_entropy_with_logits(axes.coordinates @ weights, targets, reduction="sum")

    curvature = 0.7 * c * torch.outer(axes.spectrum, targets.var(0, correction=0))
    return minimise(loss, curvature, "A logistic model")


def linear_transfer(axes: PrincipalAxes, labels: Tensor, gram: Tensor, strength: float) -> Tensor:
    """Kulis's transform: min ½‖W‖² + strength Σ w·hinge(y tᵀWx)² over all pairs of a class and an image.

    The weight w of the rare pairs of one class makes them count as much as the rest. W lies in the span of
    the seen descriptions, whose `gram` is given: the result (r + 1, classes), times a description's inner
    products with the seen ones, is Wᵀt.
    """
    values, vectors = torch.linalg.eigh(gram)
    kept = values > values[-1] * 1e-5
    texts = vectors[:, kept] * values[kept].sqrt()
    x, signs = axes.coordinates, signs_of(labels, axes.coordinates)
    weight = strength * torch.where(signs > 0, len(gram) - 1, 1).to(x.dtype)

    def loss(transform: Tensor) -> Tensor:
        return (weight * (1 - signs * (x @ (transform @ texts.T))).relu().square()).sum()

    curvature = 0.8 * weight.mean() * torch.outer(axes.spectrum, values[kept])
    return minimise(loss, curvature, "The linear transfer") @ (texts / values[kept]).T
