from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch.nn.functional import normalize

from zsl import ConvergenceWarning
from zsl.classification import LBFGS
from zsl.classification.methods.transfer.problem import TransferProblem, transfer_loss
from zsl.kernels import GaussianKernel


def small_problem(seed=0, classes=5, images=30, dtype=torch.float32):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(images) % classes
    x = torch.randn(classes, 6, generator=generator)[labels] + torch.randn(images, 6, generator=generator) / 2
    x, texts = normalize(x).to(dtype), normalize(torch.randn(classes, 9, generator=generator)).to(dtype)
    seen = torch.randn(classes, images + 1, generator=generator).to(dtype)
    return TransferProblem(texts @ texts.T, GaussianKernel()(x, x), labels, seen, lambda1=0.7, lambda2=0.2)


def by_hand(flat, problem):
    """Eq. 4 and its gradient, in NumPy and with no shared code."""
    g, k, b = (
        part.double().numpy() for part in (problem.text_gram, problem.image_gram, problem.seen_classifiers)
    )
    t, k = flat.reshape(b.shape), np.vstack([k, np.ones(len(k))])
    same = np.arange(len(g))[:, None] == problem.labels.numpy()
    sign, weight = np.where(same, 1, -1), np.where(same, (~same).sum() / same.sum(), 1)
    shortfall, gap = np.maximum(1 - sign * (g @ t @ k), 0), g @ t - b
    loss = (
        (t**2).sum() / 2 + problem.lambda1 * (weight * shortfall**2).sum() + problem.lambda2 * (gap**2).sum()
    )
    gradient = t + 2 * g.T @ (problem.lambda2 * gap - problem.lambda1 * (weight * sign * shortfall) @ k.T)
    return loss, gradient.ravel()


def test_the_loss_and_its_gradient_match_the_formula_whole_and_in_blocks():
    problem = small_problem(dtype=torch.float64)
    blocks = [(slice(at, at + 7), problem.image_gram[at : at + 7]) for at in range(0, 30, 7)]
    for each in problem, replace(problem, image_blocks=blocks):
        transfer = (problem.seen_classifiers / 3).requires_grad_()
        loss = transfer_loss(transfer, each).total
        loss.backward()
        expected, gradient = by_hand(transfer.detach().numpy().ravel(), problem)
        assert loss.item() == pytest.approx(expected)
        np.testing.assert_allclose(transfer.grad.ravel(), gradient, atol=1e-9)


@pytest.mark.filterwarnings("error::zsl.ConvergenceWarning")
@pytest.mark.parametrize(("seed", "precondition"), [(0, True), (1, True), (2, False)])
def test_reaches_the_optimum_that_scipy_finds(seed, precondition):
    problem = small_problem(seed)
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    best = minimize(by_hand, np.zeros(5 * 31), (problem,), "L-BFGS-B", jac=True, options=options)
    found = LBFGS(max_iter=1000, tol=1e-7, precondition=precondition).solve(problem)
    assert by_hand(found.matrix.double().numpy().ravel(), problem)[0] == pytest.approx(best.fun, rel=1e-4)
    np.testing.assert_allclose(found.matrix.ravel(), best.x, atol=0.03)
    assert LBFGS().solve(problem).history[-1]["total"] == pytest.approx(best.fun, rel=2e-3)


def test_the_history_falls_and_ends_at_the_answer():
    problem = small_problem()
    found = LBFGS().solve(problem)
    totals = [terms["total"] for terms in found.history]
    assert totals == sorted(totals, reverse=True)
    for name, value in transfer_loss(found.matrix, problem)._asdict().items():
        assert found.history[-1][name] == pytest.approx(float(value), rel=1e-5)


@pytest.mark.slow
def test_preconditioning_saves_steps():
    problem = small_problem(classes=10, images=200)
    fast, plain = (LBFGS(max_iter=1000, precondition=on).solve(problem).history for on in (True, False))
    assert 2 * len(fast) < len(plain) and fast[-1]["total"] <= plain[-1]["total"]


def test_says_when_it_has_not_converged():
    with pytest.warns(ConvergenceWarning, match="T has not converged in 3 steps"):
        LBFGS(max_iter=3).solve(small_problem())
