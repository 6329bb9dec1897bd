import numpy as np
import pytest
import torch
from sklearn.svm import SVC
from torch.nn.functional import normalize

from zsl import ConvergenceWarning
from zsl.classification.classifier import scores_of
from zsl.classification.methods.transfer.svm import active_set, smo
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.kernels import ExponentialKernel, GaussianKernel, LinearKernel


def overlapping_classes(kernel, n=200, seed=0):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(n) % 4
    x = normalize(torch.randn(4, 8, generator=generator)[labels] + torch.randn(n, 8, generator=generator))
    x[-3:] = x[:3]  # the same image under two labels
    return kernel(x, x), labels


def scores_of_svc(gram, labels, c):
    matrix = gram.double().numpy()
    models = (SVC(kernel="precomputed", C=c, tol=1e-6).fit(matrix, labels.numpy() == k) for k in range(4))
    return np.stack([model.decision_function(matrix) for model in models], 1)


@pytest.mark.filterwarnings("error::zsl.ConvergenceWarning")
@pytest.mark.parametrize(
    "kernel", [GaussianKernel(), GaussianKernel(0.2), ExponentialKernel(), LinearKernel()]
)
@pytest.mark.parametrize("c", [0.5, 10])
def test_agrees_with_scikit_learn(kernel, c):
    gram, labels = overlapping_classes(kernel)
    svms = fit_seen_svms(gram, labels, c)
    np.testing.assert_allclose(scores_of(svms, gram), scores_of_svc(gram, labels, c), atol=0.02)
    assert svms[:, :-1].abs().max() <= c and svms[:, :-1].sum(1).abs().max() < 1e-3


def test_more_support_vectors_than_the_working_set_holds(monkeypatch):
    monkeypatch.setattr(active_set, "LARGEST_WORKING_SET", 40)
    monkeypatch.setattr(smo, "NEWCOMERS", 4)
    monkeypatch.setattr(smo, "LARGEST_WORKING_SET", 24)
    gram, labels = overlapping_classes(GaussianKernel(0.3))
    svms = fit_seen_svms(gram, labels, 10)
    assert (svms != 0).sum(1).min() > 100
    np.testing.assert_allclose(scores_of(svms, gram), scores_of_svc(gram, labels, 10), atol=0.01)


@pytest.mark.parametrize("newton_rounds", [0, 1, 3])
def test_smo_finishes_from_wherever_the_newton_steps_stop(monkeypatch, newton_rounds):
    monkeypatch.setattr(active_set, "MAX_ROUNDS", newton_rounds)
    gram, labels = overlapping_classes(GaussianKernel())
    svms = fit_seen_svms(gram, labels, 10)
    np.testing.assert_allclose(scores_of(svms, gram), scores_of_svc(gram, labels, 10), atol=0.02)
    assert svms[:, :-1].abs().max() <= 10 and svms[:, :-1].sum(1).abs().max() < 1e-3


def test_the_newton_steps_alone_solve_an_ordinary_problem(monkeypatch):
    monkeypatch.setattr(smo, "_move_pairs", lambda *_: pytest.fail("SMO had work left"))
    gram, labels = overlapping_classes(ExponentialKernel())
    svms = fit_seen_svms(gram, labels, 10)
    np.testing.assert_allclose(scores_of(svms, gram), scores_of_svc(gram, labels, 10), atol=0.01)


def test_classes_in_batches_give_the_same(monkeypatch):
    gram, labels = overlapping_classes(ExponentialKernel())
    expected = fit_seen_svms(gram, labels, 10)
    monkeypatch.setattr("zsl.classification.methods.transfer.svm.seen_svms.PROBLEMS_AT_A_TIME", 3)
    torch.testing.assert_close(fit_seen_svms(gram, labels, 10), expected, atol=0.01, rtol=0)


def test_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(active_set, "MAX_ROUNDS", 1)
    monkeypatch.setattr(smo, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="SVMs have not converged"):
        fit_seen_svms(*overlapping_classes(GaussianKernel()), 10)


@pytest.mark.gpu
def test_runs_on_the_gpu():
    gram, labels = overlapping_classes(GaussianKernel())
    svms = fit_seen_svms(gram.cuda(), labels.cuda(), 10)
    assert svms.is_cuda
    np.testing.assert_allclose(scores_of(svms.cpu(), gram), scores_of_svc(gram, labels, 10), atol=0.02)
