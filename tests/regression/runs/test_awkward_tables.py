from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import zsl

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::zsl.regression.ExtrapolationWarning")]


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def test_tasks_of_one_row_a_category_among_the_inputs_and_missing_outputs():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"mix": random.random(80), "age": 10 ** random.uniform(-1, 3, 80), "wet": random.random(80) < 0.5}
    )
    truth = pd.DataFrame({"strength": frame.mix + np.log10(frame.age) - frame.wet, "tiny": 1e-12 * frame.mix})
    y = truth.mask(random.random((80, 2)) < 0.2)
    model = zsl.ZeroShotRegressor("mix").fit(frame[:60], y[:60])
    assert (np.abs(model.predict(frame[60:]) - truth[60:]).max() < 0.05 * np.ptp(truth, axis=0)).all()
    found = model.solve({"strength": 1.0}, {"mix": 0.5})
    assert found.groupby("wet").age.median().tolist() == pytest.approx([10**0.5, 10**1.5], rel=0.15)
    with pytest.warns(zsl.ZslWarning, match="was expected"):
        only_one = model.updated(frame[60:61], truth[["tiny"]][60:61] * 2).predict(frame[60:61])
    assert only_one[0, 0] == pytest.approx(model.predict(frame[60:61])[0, 0])


def test_a_hundred_inputs():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((330, 100))).add_prefix("x").assign(c=np.arange(330) % 11)
    y = 3 * frame.x0 + 2 * frame.x1**2 + frame.c / 5
    model = zsl.ZeroShotRegressor(["c"]).fit(frame[frame.c != 5], y[frame.c != 5])
    assert rmse(model.predict(frame[frame.c == 5]), y[frame.c == 5]) < 0.2 * y.std()
    assert model.predict(model.solve(4, {"c": 5})[:1]) == pytest.approx([4], abs=0.01)


def test_two_tasks_repeats_no_varying_input_and_a_constant_output():
    frame = pd.DataFrame({"c": [1, 1, 1, 3, 3, 3], "x": 5})
    model = zsl.ZeroShotRegressor(["c"]).fit(frame, np.column_stack([[1, 1.1, 0.9, 3, 3.1, 2.9], [7] * 6]))
    assert model.predict(frame[2:4]) == pytest.approx(np.array([[1, 7], [3, 7]]), abs=0.3)
    assert np.isfinite(model.predict_band(frame)).all()


def test_across_a_gap_the_curve_stays_among_the_measurements_and_the_band_widens():
    frame = pd.DataFrame(
        product([1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5, 6, 30, 31, 32, 33, 34]), columns=["c", "x"]
    )
    y = np.where(frame.x < 7, 10 - (frame.x - 2) ** 2, -6 + (frame.x - 30) ** 2) + frame.c
    model = zsl.ZeroShotRegressor(["c"]).fit(frame, y)
    gap = pd.DataFrame({"c": 2.5, "x": np.linspace(6, 30, 49)})
    inside, widths = model.predict(gap), np.diff(model.predict_band(gap), axis=0)[0]
    assert inside[[0, -1]] == pytest.approx(-3.5, abs=1) and y.min() < inside.min() < inside.max() < y.max()
    assert widths[24] > 3 * widths[0]


def test_nothing_of_a_held_out_task_reaches_its_prediction(model, press):
    frame, y = press
    other = y.where((frame.thickness != 2) | (frame.material != "steel"), y + 3)
    first, second = (each.validation_["depth"].new_tasks for each in (model, clone(model).fit(frame, other)))
    moved = first.measured != second.measured
    assert moved.sum() == 5
    for part, predicted in first.predicted.items():
        assert second.predicted[part][moved] == pytest.approx(predicted[moved])
        assert second.predicted[part] != pytest.approx(predicted)


def covered(model, frame, truth):
    low, high = model.predict_band(frame)
    return np.mean((low <= truth) & (truth <= high))


def test_each_output_has_its_own_range(press, new, law):
    frame, depth = press
    wear = depth.where((frame.force <= 6) & (frame.material == "steel"))
    model = zsl.ZeroShotRegressor("thickness").fit(frame, pd.DataFrame({"depth": depth, "wear": wear}))
    for far, cause in ((new[-1:], "2 to 6"), (new[:1].assign(material="brass"), "is 'brass'")):
        with pytest.warns(zsl.ZslWarning, match=f"{cause}.* prediction of 'wear' is a guess"):
            assert covered(model, far, law(far).item()) == 1
    assert model.solve({"wear": 6}, {"thickness": 1.8}).material.tolist() == ["steel"]
    assert model.solve({"depth": 6}, {"thickness": 1.8}).material.tolist() == ["brass", "steel"]
    truth = pd.DataFrame({"wear": law(new[:5]), "depth": 2 * law(new[:5])})
    assert model.score(new[:5], truth) == model.score(new[:5], truth[["depth", "wear"]].to_numpy())
    with pytest.raises(zsl.ZslError, match="named 'waer'"):
        model.updated(new[:5], truth.rename(columns={"wear": "waer"}))


def test_the_band_holds_where_a_condition_is_gauged(press, new, law):
    frame = press[0].assign(thickness=press[0].thickness + np.random.default_rng(0).normal(0, 0.015, 40))
    y, truth = (law(each) * (1 + 0.3 * np.sin(4 * each.thickness)) for each in (frame, new))
    model = zsl.ZeroShotRegressor(["thickness", "material"]).fit(frame, y)
    assert len(np.unique(model.validation_[0].new_tasks.tasks)) == 8
    assert covered(model, new, truth) > 0.8


def test_the_band_holds_between_three_measured_inputs(press, new, law):
    frame, y = (each[press[0].force.isin([2, 6, 10])] for each in press)
    assert covered(zsl.ZeroShotRegressor(["thickness", "material"]).fit(frame, y), new, law(new)) == 1


def test_a_scrap_rate_and_an_update_of_a_constant_output(press, new):
    frame = press[0]
    y = pd.DataFrame({"scrap": frame.force / 100 * (frame.index < 5), "cracks": 0})
    model = zsl.ZeroShotRegressor(["thickness", "material"]).fit(frame, y)
    assert model.predict(frame) == pytest.approx(y.to_numpy(), abs=0.03)
    after = model.updated(new[::4], pd.DataFrame({"cracks": [1, 1, 1]}))
    assert after.predict(new)[:, 1] == pytest.approx(1, abs=0.1)


def test_a_rate_that_spans_decades(press, new):
    def rate(frame):
        return frame.thickness * np.exp(-20_000 / (250 + 25 * frame.force))

    model = zsl.ZeroShotRegressor(["thickness", "material"]).fit(press[0], rate(press[0]))
    assert model.predict(new) / rate(new).to_numpy() == pytest.approx(1, abs=0.2)
    assert (model.predict_band(new)[0] > 0).all()
    assert model.solve(rate(new)[1], new.loc[0, :"material"]).force.tolist() == pytest.approx([3], abs=0.1)


def test_theophylline_is_sane_in_its_gap(data_dir):
    table = pd.read_csv(data_dir / "regression" / "theophylline.csv")
    model = zsl.ZeroShotRegressor(["Wt", "Dose"]).fit(table[["Wt", "Dose", "Time"]], table.conc)
    late = model.predict(pd.DataFrame({"Wt": 70, "Dose": 4.5, "Time": np.arange(12, 25)}))
    assert (np.diff(late) < 0).all()
    assert 1 < late[9] < 2.5


def test_the_slowest_runs_of_a_hull_do_no_harm(data_dir):
    table = pd.read_csv(data_dir / "regression" / "yacht.csv")
    frame, y = table.drop(columns="resistance"), table.resistance
    model = zsl.ZeroShotRegressor(frame.columns[:5]).fit(frame[14:], y[14:])
    before, after = (
        rmse(each.predict(frame[3:14]), y[3:14]) for each in (model, model.updated(frame[:3], y[:3]))
    )
    assert after < 1.1 * before < 1.5
