import numpy as np
import pytest
import torch
from scipy.interpolate import RBFInterpolator
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from zsl.regression import MLP, GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.heads.base import Head
from zsl.regression.hpm.heads.gaussian_process import BLUR
from zsl.regression.hpm.heads.inverted import Inverted


@pytest.fixture
def rows():
    points = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, (25, 2)))
    x = points[:20]
    return x, torch.stack([(2 * x[:, 0]).sin() * x[:, 1], x.sum(1).exp()], 1), points[20:]


@pytest.mark.parametrize("degree", [1, 2, 4])
def test_polynomial_is_least_squares(rows, degree):
    x, y, new = rows
    expected = make_pipeline(PolynomialFeatures(degree), LinearRegression()).fit(x, y).predict(new)
    np.testing.assert_allclose(Polynomial(degree).fit(x, y).predict(new), expected, atol=1e-8)


@pytest.mark.parametrize("basis", ["linear", "thin_plate", "cubic", "quintic"])
def test_radial_basis_matches_scipy(rows, basis):
    x, y, new = rows
    expected = RBFInterpolator(x, y, kernel=basis.replace("plate", "plate_spline"), smoothing=0.01)(new)
    np.testing.assert_allclose(RadialBasis(basis, 0.01).fit(x, y).predict(new), expected, atol=1e-6)


@pytest.mark.parametrize("head", [Polynomial(2), RadialBasis(), RadialBasis("quintic", 0.1)], ids=str)
def test_closed_form_leaving_out_equals_refitting(rows, head):
    x, y, _ = rows
    torch.testing.assert_close(head.held_out(x, y), Head.held_out(head, x, y), atol=1e-6, rtol=0)
    [(missed, _)] = clone(head).fit(x, y).residuals([torch.tensor([[0, 1, 2]])])
    torch.testing.assert_close(
        y[:3] - missed, clone(head).fit(x[3:], y[3:]).predict(x[:3]), atol=1e-6, rtol=0
    )


def test_variance_at_a_task_left_out_equals_the_closed_form(rows):
    x, y, _ = rows
    without = RadialBasis(smoothing=0.01).fit(x[1:], y[1:]).variance(x[:1])
    torch.testing.assert_close(RadialBasis(smoothing=0.01).fit(x, y).leave_one_out()[1][:1], without)


def test_likelihood_gradient_matches_autograd(rows):
    x, y, _ = rows
    logs = torch.tensor([-0.3, 0.2, -5.0], dtype=torch.float64, requires_grad=True)
    gaps = (x[:, None] - x) / logs[:2].exp()
    gram = (-gaps.square().sum(-1) / 2).exp() + logs[2].exp() * torch.eye(20)
    contrasts = torch.linalg.svd(torch.ones(20, 1, dtype=torch.float64)).U[:, 1:]
    reduced = contrasts.T @ gram @ contrasts
    scatter = contrasts.T @ (y @ y.T + BLUR * y.square().sum() / 20 * torch.eye(20)) @ contrasts
    ((reduced.logdet() + 19 * torch.linalg.solve(reduced, scatter).trace().log()) / 2).backward()
    torch.testing.assert_close(
        GaussianProcess("gaussian").likelihood_gradient(x, y, logs.detach()), logs.grad
    )


def test_gaussian_process_finds_the_idle_condition_and_the_noise():
    random = np.random.default_rng(1)
    x = torch.from_numpy(random.uniform(-1, 1, (60, 2)))
    truth = (3 * x[:, :1]).sin()
    process = GaussianProcess().fit(x, truth + 0.1 * torch.from_numpy(random.normal(size=(60, 1))))
    assert process.lengths_[0, 1] > 5 * process.lengths_[0, 0]
    assert (process.predict(x) - truth).std() < 0.06


def test_inversion_finds_the_parameters_of_a_condition(rows):
    parameters, _, new = rows

    def conditions(b):
        return b + 0.2 * b.flip(1).square()

    found = Inverted(Polynomial(2)).fit(conditions(parameters), parameters).predict(conditions(new))
    torch.testing.assert_close(found, new, atol=1e-6, rtol=0)


def test_a_fold_of_the_mlp_never_sees_its_task(rows):
    x, y, _ = rows
    spoiled = y.clone()
    spoiled[3] += 50
    before, after = MLP(steps=20).held_out(x, y), MLP(steps=20).held_out(x, spoiled)
    torch.testing.assert_close(before[3], after[3])
    assert not torch.allclose(before[4], after[4], atol=1e-3)
