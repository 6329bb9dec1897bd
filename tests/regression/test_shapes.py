import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA

from zsl.regression.hpm.landmarks import Grid, Scatter, place_landmarks
from zsl.regression.hpm.scales import Scale
from zsl.regression.hpm.shapes import ShapeModel, truncate_held_out

CPU = torch.device("cpu")


@pytest.fixture
def shapes():
    return torch.from_numpy(np.random.default_rng(0).normal(size=(12, 30, 1)).cumsum(1))


def test_shape_model_is_pca(shapes):
    model, pca = ShapeModel(shapes), PCA(0.9).fit(shapes[..., 0].numpy())
    count = model.count(0.9)
    assert count == pca.n_components_ < 11
    expected = pca.inverse_transform(pca.transform(shapes[..., 0].numpy()))
    np.testing.assert_allclose(
        model.shapes(model.parameters(shapes)[:, :count])[..., 0], expected, atol=1e-10
    )


def test_a_task_left_out_is_cut_to_the_modes_of_the_others(shapes):
    model, others = ShapeModel(shapes), ShapeModel(shapes[1:])
    parameters = model.parameters(shapes)
    cut = model.shapes(truncate_held_out(parameters, parameters, [3])[0, 0])
    torch.testing.assert_close(cut, others.shapes(others.parameters(shapes[0])[:3]))


@pytest.mark.parametrize("name", ["linear", "sqrt", "log"])
@pytest.mark.parametrize("unit", [1e-30, -1.0, 1e30])
def test_scales_are_undone(name, unit):
    values = unit * torch.tensor([[0.0], [0.01], [3.0], [70.0]], dtype=torch.float64)
    scale = Scale([name], values)
    assert [float(end) for end in scale.apply(values).aminmax()] == pytest.approx([-1, 1])
    torch.testing.assert_close(scale.undo(scale.apply(values)) / unit, values / unit)


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_a_grid_reads_cubics_exactly(inputs):
    grid = place_landmarks(6**inputs, torch.zeros(1, inputs, 2), 0)
    points = torch.from_numpy(np.random.default_rng(0).random((50, inputs)))

    def cubic(x):
        return ((x + torch.arange(inputs)) ** 3 - x).prod(1, keepdim=True)

    assert isinstance(grid, Grid)
    torch.testing.assert_close(grid.read(cubic(grid.points), points), cubic(points))


def test_a_grid_continues_in_a_line():
    grid, points = Grid(5, 1, CPU), torch.tensor([[-1.0], [3.0]], dtype=torch.float64)
    assert grid.read(grid.points**2, points).flatten().tolist() == pytest.approx([-0.25, 4.5])


@pytest.mark.slow
def test_sobol_points_read_a_smooth_function():
    scatter, points = (
        place_landmarks(1200, torch.zeros(1, 5, 2), 0),
        torch.from_numpy(np.random.default_rng(0).random((50, 5))),
    )

    def hill(x):
        return ((3 * x[:, 0]).sin() * x[:, 1] + x[:, 4].exp())[:, None]

    assert isinstance(scatter, Scatter)
    scatter.adapt(hill(scatter.points)[None])
    found = scatter.read(scatter.coefficients(hill(scatter.points)), points)
    torch.testing.assert_close(found, hill(points), atol=2e-3, rtol=0)
