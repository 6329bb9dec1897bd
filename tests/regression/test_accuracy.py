import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator, RegularGridInterpolator

from zsl import HyperProcessModel
from zsl.data.sets.beta import load_beta
from zsl.data.sets.families import FORMULAS, load_family
from zsl.experiments.regression.scores import fit_hpm, predict_targets, score
from zsl.regression.hpm.baselines import LinearInterpolation

pytestmark = pytest.mark.slow


def scores(family):
    hpm = fit_hpm(HyperProcessModel(), family.sources, family.columns)
    baselines = {"linear": LinearInterpolation()}
    return score(
        predict_targets(hpm, baselines, family.sources, family.targets, family.columns, 0.9), family.columns
    )


@pytest.mark.parametrize(("sources", "most"), [("fitted", 0.05), ("exact", 0.01)])
def test_auto_on_beta(sources, most):
    assert scores(load_beta(sources))["hpm"]["mse"] < most


@pytest.mark.parametrize("layout", ["grid", "scattered"])
@pytest.mark.parametrize("name", FORMULAS)
def test_the_defaults_halve_the_error_of_linear_interpolation(name, layout):
    methods = scores(load_family(name, layout))
    for output, figures in methods["hpm"]["outputs"].items():
        assert figures["mse"] < methods["linear"]["outputs"][output]["mse"] / 2


def test_the_band_covers_about_its_level_and_is_not_vacuous():
    runs = [scores(load_family("wave", "scattered", 0.02, seed))["hpm"] for seed in range(5)]
    assert np.mean([each["coverage"] for each in runs]) > 0.85
    assert np.median([each["half_width"] / each["rmse"] for each in runs]) < 8


@pytest.mark.parametrize("layout", ["grid", "scattered"])
def test_linear_interpolation_matches_scipy(layout):
    family = load_family("filter", layout)
    conditions = np.array([source.condition for source in family.sources])
    y = np.array([source.y for source in family.sources])
    if layout == "grid":
        reference = RegularGridInterpolator(
            [np.unique(each) for each in conditions.T], y.reshape(5, 5, -1, 2)
        )
    else:
        reference = LinearNDInterpolator(conditions, y, rescale=True)
    baseline = LinearInterpolation().fit(family.sources)
    for task in family.targets:
        np.testing.assert_allclose(
            baseline.predict(task.condition, task.x), reference(task.condition)[0], atol=1e-8
        )
