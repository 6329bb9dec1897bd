import numpy as np
import pytest

from zsl.data.sets.tasks import Task
from zsl.regression.hpm.row_models import RowModel, as_sources, log_spaced


def test_each_output_gets_the_kind_that_suits_it():
    x, new = np.split(np.random.default_rng(0).random((200, 2)), [150])

    def outputs(x):
        return np.column_stack([1e-9 * x[:, 0], 1e9 * x.prod(1), np.sin(9 * x[:, 0]), x.min(1) > 0.3])

    model = RowModel(x, outputs(x))
    assert model.kinds == ["linear", "polynomial of degree 2", "Gaussian process (gaussian)", "extra trees"]
    assert ((model(new) - outputs(new)).std(0) / outputs(x).std(0) < [1e-9, 1e-9, 1e-3, 0.5]).all()


@pytest.mark.parametrize(
    "x", [np.repeat(np.linspace(0, 1, 20), 8), np.linspace(0, 1, 1000)], ids=["repeats", "many"]
)
def test_noise_is_averaged_out(x):
    noisy = np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, len(x))
    model = RowModel(x[:, None], noisy[:, None])
    assert np.std(model(x[:, None])[:, 0] - np.sin(9 * x)) < 0.04
    assert model.rmse == pytest.approx([0.1], rel=0.25)


def test_a_sweep_over_decades_is_told_from_an_even_one():
    assert log_spaced(
        np.column_stack([np.linspace(0.01, 1, 9), np.geomspace(10, 1e4, 9), np.arange(9) ** 4])
    ) == [1]


@pytest.mark.parametrize(("stretch", "shared"), [(0, True), (1, False)])
def test_bounds_are_shared_unless_the_range_moves(stretch, shared):
    random = np.random.default_rng(0)
    tasks = [
        Task(np.array([c]), random.random((20, 1)) * (1 + stretch * c), np.ones((20, 1))) for c in range(8)
    ]
    bounds = [source.bounds for source in as_sources(tasks, [RowModel(tasks[0].x, tasks[0].y)] * 8, "auto")]
    assert (np.ptp(bounds, axis=0).max() == 0) == shared
