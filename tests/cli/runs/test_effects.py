"""The curves of a report."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.results.runs.effects import effect_curve, reference_setting

pytestmark = pytest.mark.slow


def test_a_blends_curve_keeps_the_sum_and_passes_through_the_best_run():
    blends = pd.DataFrame(
        [(a, b, 100 - a - b) for a, b in product(range(10, 90, 10), repeat=2) if a + b < 100],
        columns=["sand", "clay", "lime"],
    )
    model = zsl.ZeroShotRegressor().fit(blends, (0.2 * blends.sand + 0.8 * blends.lime).rename("hold"))
    setting = reference_setting(model, "hold", "highest", {})
    assert setting == {"sand": 10, "clay": 10, "lime": 80}
    [lime] = (each for each in model.columns_.all if each.name == "lime")
    curve = effect_curve(model, "hold", lime, setting, 0.9)
    share = np.asarray(curve.index)
    assert curve.predicted.to_numpy() == pytest.approx(0.2 * (100 - share) / 2 + 0.8 * share, abs=1)
    assert reference_setting(model, "hold", "highest", {"lime": 75})["sand"] == pytest.approx(12.5)
