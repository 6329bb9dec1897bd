"""Each baseline against its formula, or an outside solver, on a small problem."""

import numpy as np
import osqp
import pytest
import torch
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from zsl.classification.baselines import DAP, ESZSL, ConSE, Linear2013, LinearDT
from zsl.classification.inputs.principal_axes import PrincipalAxes
from zsl.classification.methods.baselines import linear_models
from zsl.classification.methods.baselines.linear_2013 import rejecting_seen


@pytest.fixture(autouse=True)
def exact_solvers(monkeypatch):
    monkeypatch.setattr(linear_models, "TOLERANCE", 1e-9)


def scores_of(baseline, world, **settings):
    baseline.folds, baseline.grid = (
        1,
        {name: [value] for name, value in settings.items()} | {"standardise": [False]},
    )
    baseline.fit(world.x, world.labels, world.attributes)
    new = baseline.predict_classifiers({name: world.attributes[name] for name in world.unseen})
    return new.decision_function(world.new_x)


def centred(world):
    """The seen and the new images, with a column of ones, and the seen and the new descriptions."""
    images = [np.c_[x - world.x.mean(0), np.ones(len(x))] for x in (world.x, world.new_x)]
    texts = normalize(list(world.attributes.values()))
    return *images, *np.split(normalize(texts - texts[:30].mean(0)), [30])


def kulis(x, labels, texts, strength):
    signs = np.where(labels[:, None] == np.arange(30), 1, -1)
    weight = strength * np.where(signs > 0, 29, 1)

    def objective(flat):
        shortfall = np.maximum(0, 1 - signs * (x @ flat.reshape(21, 8) @ texts.T))
        gradient = flat - 2 * (x.T @ (weight * signs * shortfall) @ texts).ravel()
        return flat @ flat / 2 + (weight * shortfall**2).sum(), gradient

    return minimize(objective, np.zeros(21 * 8), jac=True, method="L-BFGS-B", tol=1e-14).x.reshape(21, 8)


def osqp_classifier(x, prior, cost, transfer, floor):
    """Over c and the slacks s: Xc − s ≤ 0, s ≥ 0 and transferᵀc ≥ floor."""
    (count, width), slacks = x.shape, np.eye(len(x))
    rows = np.block([[x, -slacks], [0 * x, slacks], [transfer, np.zeros(count)]])
    lower = np.r_[np.full(count, -np.inf), np.zeros(count), -np.inf if floor is None else floor]
    upper = np.r_[np.zeros(count), np.full(count + 1, np.inf)]
    quadratic, solver = np.diag(np.r_[np.ones(width), np.zeros(count)]), osqp.OSQP()
    linear = np.r_[-prior, np.full(count, cost)]
    exact = {"eps_abs": 1e-8, "eps_rel": 1e-8, "max_iter": 100_000, "verbose": False}
    solver.setup(sparse.csc_matrix(quadratic), linear, sparse.csc_matrix(rows), lower, upper, **exact)
    return solver.solve(raise_error=True).x[:width]


def test_eszsl_is_its_closed_form(world):
    x, y = world.x, np.eye(30)[world.labels]
    s, new = np.split(normalize(list(world.attributes.values())), [30])
    v = np.linalg.inv(x.T @ x + 0.5 * np.eye(20)) @ x.T @ y @ s @ np.linalg.inv(s.T @ s + 2 * np.eye(8))
    found = scores_of(ESZSL(), world, **{"gamma": 0.5, "lambda": 2})
    np.testing.assert_allclose(found, world.new_x @ v @ new.T, atol=1e-5)


def test_linear_dt_reaches_scipys_optimum(world):
    x, new_x, texts, new_texts = centred(world)
    expected = new_x @ kulis(x, world.labels, texts, 0.01) @ new_texts.T
    np.testing.assert_allclose(scores_of(LinearDT(), world, strength=0.01), expected, atol=5e-3)


def test_linear_2013_is_its_parts_from_outside_solvers(world):
    x, new_x, texts, new_texts = centred(world)
    svms = LinearSVC(C=0.1, fit_intercept=False, tol=1e-8).fit(x, world.labels).coef_
    process = GaussianProcessRegressor(RBF(1.0), alpha=0.3, optimizer=None).fit(texts, svms - svms.mean(0))

    def unit(rows):
        return rows / np.linalg.norm(rows[:, :-1], axis=1, keepdims=True)

    transfers = unit(new_texts @ kulis(x, world.labels, texts, 0.01).T)
    priors = unit(10 * transfers + unit(process.predict(new_texts) + svms.mean(0)))
    expected = [osqp_classifier(x, p, 10 / 150, t, None) for p, t in zip(priors, transfers, strict=True)]
    assert abs(expected - priors).max() > 0.05  # the seen images do move them
    found = scores_of(Linear2013(), world, strength=0.01, svm_c=0.1, noise=0.3, ratio=10, cost=10)
    np.testing.assert_allclose(found, new_x @ np.transpose(expected), atol=1e-2)


@pytest.mark.parametrize("floor", [None, 3.0])
def test_linear_2013s_program_agrees_with_osqp(world, floor):
    axes = PrincipalAxes.of(torch.tensor(world.x[:60]), 20)
    prior, transfer = (
        torch.randn(2, 21, 1, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) / 4
    )
    found = rejecting_seen(axes, prior, 0.2, transfer, floor, tol=1e-6)[:, 0]
    expected = osqp_classifier(
        axes.coordinates.numpy(), prior[:, 0].numpy(), 0.2, transfer[:, 0].numpy(), floor
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
    if floor is not None:
        assert float(found @ transfer[:, 0]) == pytest.approx(floor)


def test_conse_is_the_cosine_with_the_likeliest_classes_mean(world):
    x, new_x, texts, new_texts = centred(world)
    logits = (
        LogisticRegression(C=10, fit_intercept=False, tol=1e-8).fit(x, world.labels).decision_function(new_x)
    )
    shares = softmax(logits / 2, axis=1) * (logits >= np.sort(logits)[:, [-3]])
    found = scores_of(ConSE(), world, c=10, top=3, temperature=2)
    np.testing.assert_allclose(found, normalize(shares @ texts) @ new_texts.T, atol=5e-3)


def test_dap_is_the_product_of_probabilities_over_priors(world):
    x, new_x, _, _ = centred(world)
    had, has = np.split(np.array(list(world.attributes.values()), dtype=int), [30])
    expected = np.ones((len(new_x), 4))
    for seen, new in zip(had.T, has.T, strict=True):
        model = LogisticRegression(C=1, fit_intercept=False, tol=1e-8).fit(x, seen[world.labels])
        expected *= (model.predict_proba(new_x) / [1 - seen.mean(), seen.mean()])[:, new]
    np.testing.assert_allclose(scores_of(DAP(), world, c=1), np.log(expected), atol=2e-2)
