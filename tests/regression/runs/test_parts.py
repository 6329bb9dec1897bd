"""Each fast path beside a naive one or an outside solver."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from sklearn.gaussian_process.kernels import Matern

from zsl.regression import task_process
from zsl.regression.columns import Columns, Layout, NumberColumn
from zsl.regression.folds import distinct, fair_order, folds_of, nominal_tasks
from zsl.regression.measurements import category_columns
from zsl.regression.output import PRIOR_TASKS, stacking_weights
from zsl.regression.pairs import SHORTEST, Pairs, smooth
from zsl.regression.search.solving import closest_points
from zsl.regression.task_process import TaskProcess

# A named condition and a numeric one, then a numeric input and a named one.
LAYOUT = Layout(2, [True, False, False, True], [0, 1, 2, 3])


def uniform(*shape):
    return torch.rand(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape)))


def runs(count):
    x = uniform(count, 4)
    x[:, [0, 3]], x[:, 1] = (3 * x[:, [0, 3]]).floor(), x[:, 1].round()
    return x, (3 * x[:, 2]).sin() * (1 + x[:, 1]) + x[:, 0] / 3 + 0.1 * uniform(count)


@pytest.fixture(scope="module", params=[True, False], ids=["separable", "joint"])
def process(request):
    x, y = runs(30)
    found = TaskProcess(LAYOUT, request.param)
    found.fit_hyperparameters(x, y)
    return found.fit(x, y[:, None])


def test_other_targets_give_what_a_new_fit_gives(process):
    other, asked = uniform(30, 1), runs(7)[0]
    expected = copy(process).fit(process.centres_, other).predict(asked)
    torch.testing.assert_close(process.with_targets(other).predict(asked), expected)


def naive_posterior(process, x, y, asked):
    """The textbook formulas, with a wide prior on the constant in place of a trend."""
    gram = process.kernel(x, x) + 1e6 + process.nugget_ * torch.eye(len(x))
    near = process.kernel(asked, x) + 1e6
    gain = torch.linalg.solve(gram, near.T).T
    return gain @ y, process.kernel(asked, asked) + 1e6 - gain @ near.T


def test_the_kernel_is_scikit_learns_on_indicators():
    (a, _), (b, _), lengths = runs(9), runs(7), uniform(4)

    def indicators(x):
        named = [np.eye(3)[x[:, at].long()] / 2**0.5 for at in (0, 3)]
        return np.hstack([named[0], x[:, 1:3], named[1]])

    pairs, theirs = (
        Pairs(a, b, LAYOUT, slice(None)),
        Matern(np.repeat(lengths.numpy() + SHORTEST, [3, 1, 1, 3]), nu=2.5),
    )
    np.testing.assert_allclose(
        pairs.spread(smooth(pairs.squares(lengths))), theirs(indicators(a), indicators(b))
    )


def test_the_posterior_is_the_textbooks(process):
    asked = runs(12)[0]
    asked[:4, 0] = 7  # a new name
    (mean, covariance), at = naive_posterior(process, *runs(30), asked), process.project(asked)
    for ours, theirs in [
        (process.predict(asked)[:, 0], mean),
        (process.posterior_mean(at)[:, 0], mean),
        (process.posterior_covariance(at, at), covariance),
        (process.latent_variance(at), covariance.diagonal()),
    ]:
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_leaving_runs_out_in_closed_form_is_conditioning_without_them(process):
    x, y = runs(30)
    [(missed, variance)] = process.residuals([torch.arange(6)[None]])
    mean, covariance = naive_posterior(process, x[6:], y[6:], x[:6])
    torch.testing.assert_close(missed[:, 0], y[:6] - mean, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(variance, covariance.diagonal() + process.nugget_[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("separable", [True, False])
def test_the_written_out_gradient_is_that_of_finite_differences(separable, monkeypatch):
    def check(likelihood, mean, *_, **__):
        assert torch.autograd.gradcheck(likelihood, mean.clone().requires_grad_(), atol=1e-4, fast_mode=True)
        checked.append(mean)
        return mean

    checked = []
    monkeypatch.setattr(task_process, "fit_map", check)
    TaskProcess(LAYOUT, separable).fit_hyperparameters(*runs(20))
    assert checked


def test_the_weights_are_a_constrained_solvers():
    misses = uniform(30, 3) - torch.tensor([0.5, 0.3, -0.6])
    unit = misses.square().sum(0).min().item()
    expected = minimize(
        lambda w: np.sum((misses.numpy() @ w) ** 2) / unit + PRIOR_TASKS / 10 * np.sum((w - 1 / 3) ** 2),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    ).x
    np.testing.assert_allclose(stacking_weights(misses, 10), expected, atol=1e-5)


def test_distinct_rows_are_torchs():
    values = (3 * uniform(50, 3)).floor()
    torch.testing.assert_close(distinct(values), values.unique(dim=0, return_inverse=True))


def test_folds_and_samples_keep_tasks_together():
    tasks = np.arange(600) % 50
    assert [len(set(tasks[fold])) for fold in folds_of(tasks, 0)] == [10] * 5
    x = torch.column_stack([torch.from_numpy(tasks), uniform(600)])
    order = fair_order(x, uniform(600), Layout(1, [True, False], [0, 1]), 0)
    assert sorted(order) == list(range(600))
    assert np.unique(tasks[order[:40]], return_counts=True)[1].tolist() == [8] * 5


@pytest.mark.parametrize(
    ("values", "bent"), [([1, 2, 3, 4, 5], False), ([1, 10, 100, 1e3, 1e4], True), ([0, 0.5, 1, 4, 24], True)]
)
def test_an_axis_bends_to_spread_the_measurements(values, bent):
    column = NumberColumn("x", pd.Series(values))
    places = column.places(values)
    assert (column.transform.knee < max(values)) == bent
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
    columns = Columns(frame.astype({"metal": "category"}), ["metal", "thickness"])
    found = nominal_tasks(columns.encode(frame, "cpu"), columns.layout)
    assert found[::2].tolist() == list(tasks)
    assert found[1::2].min() > found[::2].max()


def test_numbers_held_as_text_are_numbers_unless_declared_categories():
    frame = pd.DataFrame({"c": ["1", "2.5"], "flag": [True, False], "code": pd.Categorical(["1", "2"])})
    assert category_columns(frame, ["c"]) == {"c": False, "flag": True, "code": True}
