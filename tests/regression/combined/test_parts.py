"""Each fast path beside a naive one or an outside solver."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from sklearn.gaussian_process.kernels import Matern

from zsl.regression import boosting
from zsl.regression.columns import Columns, NumberColumn
from zsl.regression.covariance import SHORTEST, matern, misfit
from zsl.regression.folds import nominal_tasks, task_folds
from zsl.regression.output_axis import OutputAxis
from zsl.regression.process import TaskCurveProcess
from zsl.regression.rows import Rows, distinct, thinned
from zsl.regression.solving import closest_points
from zsl.regression.stack import PRIOR_TASKS, best_weights


def uniform(*shape):
    return torch.rand(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape)))


def test_the_kernel_is_scikit_learns():
    a, b, lengths = uniform(5, 3), uniform(4, 3), uniform(3)
    np.testing.assert_allclose(matern(a, b, lengths), Matern((lengths + SHORTEST).numpy(), nu=2.5)(a, b))


def test_the_likelihood_and_its_gradient_are_torchs():
    x, y, lengths = uniform(2, 6, 3), uniform(2, 6), uniform(3).requires_grad_()
    ours = misfit(matern(x, x, lengths) + torch.eye(6), y)
    normal = torch.distributions.MultivariateNormal(0 * y, matern(x, x, lengths) + torch.eye(6))
    theirs = -normal.log_prob(y).sum() - 6 * np.log(2 * np.pi)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, lengths), torch.autograd.grad(theirs, lengths))


def test_ramps_match_the_trees_at_measured_values_and_join_them_evenly():
    x = torch.cartesian_prod(*[torch.linspace(0, 1, 5, dtype=torch.float64)] * 2)
    rows, y = Rows(x[:, :1], x[:, 1:], x[:, :1]), (3 * x).sin().prod(1)
    fitted, spread = boosting.Boosting().fit(rows, y, 0), float(y.std(correction=0))
    trees = boosting.grow(x.float().numpy(), (y - y.mean()).numpy() / spread, 0)
    at_levels = fitted.predict(rows)
    np.testing.assert_allclose(at_levels, y.mean().item() + spread * trees.predict(x.numpy()), atol=1e-9)
    between = fitted.predict(Rows(x[:1, :1], x.new_tensor([[0.1]]), x[:1, :1]))
    torch.testing.assert_close(between[0], at_levels[0].lerp(at_levels[1], 0.4))


def test_the_weights_are_a_constrained_solvers():
    misses, prior = uniform(30, 3) - torch.tensor([0.5, 0.3, 0.1]), np.array([0.2, 0.3, 0.5])
    unit = misses.square().sum(0).min().item()
    expected = minimize(
        lambda w: np.sum((misses.numpy() @ w) ** 2) / unit + PRIOR_TASKS / 10 * np.sum((w - prior) ** 2),
        prior,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    ).x
    np.testing.assert_allclose(best_weights(misses, torch.arange(30) // 3, prior), expected, atol=1e-5)
    outclassing = best_weights(misses * torch.tensor([0.1, 1, 1]), torch.arange(30) // 3, prior)
    assert outclassing.tolist() == [1, 0, 0]


def test_distinct_rows_are_torchs():
    values = (3 * uniform(50, 3)).floor()
    torch.testing.assert_close(distinct(values), values.unique(dim=0, return_inverse=True))


def test_folds_and_samples_keep_tasks_together():
    tasks = torch.arange(600) % 50
    assert len(set(zip(tasks.tolist(), task_folds(tasks, 0).tolist(), strict=True))) == 50
    kept = thinned(tasks, 40, 0)
    assert len(kept.unique()) == 40
    assert tasks[kept].unique(return_counts=True)[1].tolist() == [4] * 10


@pytest.mark.parametrize(
    ("values", "bent"), [([1, 2, 3, 4, 5], False), ([1, 10, 100, 1e3, 1e4], True), ([0, 0.5, 1, 4, 24], True)]
)
def test_an_axis_bends_to_spread_the_measurements(values, bent):
    column = NumberColumn("x", pd.Series(values))
    places = column.encode(column.given(pd.Series(values)))[:, 0]
    assert (column.knee is not None) == bent
    assert places == pytest.approx(np.linspace(0, 1, 5), abs=0.15)
    assert column.values_at(places) == pytest.approx(values)


def test_every_root_of_a_wave_is_found():
    points, missed = closest_points(lambda x: np.sin(10 * x + 1), [0], 0)
    assert np.sort(points[missed < 1e-6, 0]) == pytest.approx((np.pi * np.arange(1, 4) - 1) / 10)


def test_two_targets_and_a_far_corner_are_reached():
    points, _ = closest_points(
        lambda x: np.column_stack([x.prod(1) - 0.12, x[:, 0] - 3 * x[:, 1]]), [0, 0], 0
    )
    assert points[0] == pytest.approx([0.6, 0.2], abs=1e-5)
    assert closest_points(lambda x: x.mean(1, keepdims=True) - 0.999, [0] * 30, 0)[1][0] < 1e-6


def test_each_category_gives_its_answer_once():
    points, missed = closest_points(lambda x: x[:, 1:] - 0.1 - 0.2 * (3 * x[:, :1] // 1), [3, 0], 0)
    assert np.sort(points[missed < 1e-6, 1]) == pytest.approx([0.1, 0.3, 0.5])
    assert len(closest_points(lambda x: 0 * x, [2], 0)[0]) == 2


@pytest.mark.parametrize(
    ("values", "tasks"),
    [
        ([0.99, 1.01, 1.02, 1.98, 2.01, 2.02, 2.97, 3, 3.01], [0, 0, 0, 1, 1, 1, 2, 2, 2]),
        (np.linspace(1, 2, 50), range(50)),
        ([*np.linspace(1, 2, 10), 50], range(11)),
    ],
)
def test_only_near_equal_tasks_count_as_one(values, tasks):
    frame = pd.DataFrame({"thickness": values}).merge(pd.DataFrame({"metal": ["a", "b"]}), "cross")
    found = nominal_tasks(Columns(frame, ["metal", "thickness"]).rows(frame, "cpu"))
    assert found[::2].tolist() == list(tasks)
    assert found[1::2].min() > found[::2].max()


@pytest.mark.parametrize("scale", ["root", "log"])
def test_a_process_fits_a_fold_of_zeros(scale):
    rows = Rows(uniform(8, 1), uniform(8, 2), uniform(8, 1))
    assert TaskCurveProcess(scale, True).fit(rows, 0 * uniform(8), 8, 0).predict(rows).tolist() == [0] * 8


def test_only_an_output_that_fills_its_decades_is_logarithmic():
    x = torch.linspace(0, 1, 40, dtype=torch.float64)
    axis = OutputAxis.of(rate := (12 * x).exp())
    assert axis.is_logarithmic
    torch.testing.assert_close(axis.decode(axis.encode(rate)), rate)
    for y in (x, x + 1e-9, rate - 2, (-((8 * x - 4) ** 4)).exp()):
        assert not OutputAxis.of(y).is_logarithmic


def test_numbers_held_as_text_are_numbers_unless_declared_categories():
    frame = pd.DataFrame({"c": ["1", "2.5"], "flag": [True, False], "code": pd.Categorical(["1", "2"])})
    assert [isinstance(each, NumberColumn) for each in Columns(frame, ["c"]).all] == [True, False, False]
