from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor

import zsl
from zsl.regression import MLP

# The prediction at x = 2, where the truth is 10, and its band.
SAVED = {
    "auto": [10.0, 10.0, 10.0],
    "mlp_inverse": [4.131975, -46.49619, 54.760139],
    "sobol": [10.066578, 9.374463, 10.758693],
}


def assert_same(first, second, target, x):
    one, other = first.predict_model(target), second.predict_model(target)
    np.testing.assert_allclose(other.predict(x), one.predict(x), atol=1e-9)
    np.testing.assert_allclose(other.predict_band(x), one.predict_band(x), atol=1e-7)
    assert first.summary() == second.summary()


@pytest.mark.parametrize(
    ("settings", "bounds"),
    [
        ({}, [(0, 2)]),
        ({"head": MLP(steps=10)}, [(0, 2)]),
        ({"head": "linear", "direction": "inverse"}, [(0, 2)]),
        ({"head": "radial_basis", "n_landmarks": 64}, [(0, 2)] * 4),
        ({"head": "gaussian_process"}, [[(0, 2 + at / 100)] for at in range(16)]),
    ],
)
def test_a_saved_model_predicts_the_same(waves, tmp_path, settings, bounds):
    hpm = zsl.HyperProcessModel(**settings).fit(waves.models, waves.conditions, bounds)
    hpm.save(tmp_path / "model.pt")
    assert torch.load(tmp_path / "model.pt", weights_only=True)["format_version"] == 3
    assert_same(hpm, zsl.load(tmp_path / "model.pt"), waves.target, np.tile(waves.x, hpm.n_inputs_))


def test_own_parts_are_handed_over(waves, tmp_path):
    path, parts = (
        tmp_path / "model.pt",
        {"head": KernelRidge(1e-6, kernel="rbf"), "final_model": KNeighborsRegressor()},
    )
    hpm = zsl.HyperProcessModel(**parts).fit(*waves.arguments)
    hpm.save(path)
    assert_same(hpm, zsl.load(path, parts), waves.target, waves.x)
    with pytest.raises(zsl.ZslError, match=r"your own KernelRidge.*'head'"):
        zsl.load(path)
    with pytest.raises(zsl.ZslError, match="fit and predict"):
        zsl.load(path, parts | {"head": KernelRidge})
    with pytest.warns(zsl.ZslWarning, match="does not predict as the saved one"):
        zsl.load(path, parts | {"head": KernelRidge()})


@pytest.mark.parametrize("kind", ["auto", "mlp_inverse", "sobol"])
def test_files_of_format_1_still_open(kind):
    """Each was fitted to c · x₀² on (0, c), for c from 1 to 5. They must never be written again."""
    model = zsl.load(Path(__file__).parents[1] / "saved/format1" / f"hpm_{kind}.pt").predict_model({"c": 2.5})
    x = np.full((1, len(model.bounds_)), 2.0)
    assert model.bounds_[0] == pytest.approx([0, 2.5], abs=0.2)
    assert [model.predict(x)[0], *np.ravel(model.predict_band(x))] == pytest.approx(SAVED[kind], rel=1e-5)
