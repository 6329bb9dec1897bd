from dataclasses import replace

import pytest
import torch

from zsl import ConvergenceWarning
from zsl.classification import LBFGS, Bregman
from zsl.classification.methods.transfer.problem import TransferProblem, transfer_loss
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.kernels import GaussianKernel


def small_problem(seed, lambda1=0.1, lambda2=0.1):
    random, labels = torch.Generator().manual_seed(seed), torch.arange(5).repeat(6)
    x = torch.randn(5, 6, generator=random)[labels] + torch.randn(30, 6, generator=random)
    texts = torch.randn(5, 8, generator=random) / 3
    gram, texts = GaussianKernel(2.0)(x, x), texts - texts.mean(0)
    return TransferProblem(texts @ texts.T, gram, labels, fit_seen_svms(gram, labels, 10), lambda1, lambda2)


@pytest.mark.parametrize(
    ("seed", "block", "lambdas"),
    [(0, 512, (0.1, 0.1)), (1, 16, (1, 0)), (2, 1, (0.1, 1)), (3, 16, (0, 1))],
)
@pytest.mark.slow
def test_it_reaches_the_objective_of_lbfgs(seed, block, lambdas):
    problem = small_problem(seed, *lambdas)
    ours = Bregman(max_iter=20_000, tol=1e-5, block=block).solve(problem)
    theirs = LBFGS(tol=1e-7).solve(problem)
    loss = float(transfer_loss(ours.matrix, problem).total)
    assert loss == pytest.approx(float(transfer_loss(theirs.matrix, problem).total), rel=1e-4)
    assert ours.history[-1]["total"] == pytest.approx(loss, rel=1e-5)


def test_it_says_when_it_has_not_converged():
    with pytest.warns(ConvergenceWarning, match="3 Bregman steps"):
        assert len(Bregman(max_iter=3, block=1).solve(small_problem(0)).history) == 3


def test_it_reaches_it_on_nystrom_centres_too():
    whole = small_problem(0)
    gram, kernel = whole.image_gram[:10, :10], whole.image_gram[:, :10]
    blocks = [(rows, kernel[rows]) for rows in (slice(0, 20), slice(20, 30))]
    svms = fit_seen_svms(gram, whole.labels[:10], 10)
    problem = replace(whole, image_gram=gram, seen_classifiers=svms, image_blocks=blocks)
    solvers = Bregman(tol=1e-5), LBFGS(tol=1e-7)
    ours, theirs = (float(transfer_loss(solver.solve(problem).matrix, problem).total) for solver in solvers)
    assert ours == pytest.approx(theirs, rel=1e-4)


@pytest.mark.gpu
def test_it_runs_on_a_gpu():
    problem = small_problem(0)
    moved = replace(problem, **{name: v.cuda() for name, v in vars(problem).items() if torch.is_tensor(v)})
    torch.testing.assert_close(Bregman().solve(moved).matrix.cpu(), Bregman().solve(problem).matrix)
