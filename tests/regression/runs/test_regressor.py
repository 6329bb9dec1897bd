import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import zsl
from zsl.errors import DataError, SettingError, UnknownNameError
from zsl.regression import ExtrapolationWarning, NewTaskWarning

SETTING = {"thickness": 1.8, "material": "steel"}
WORKS = "Aachen", "Bern", "Cork", "Delft", "Essen", "Ghent", "Hull", "Leeds"


def test_it_predicts_a_setting_that_was_never_run(model, new, law):
    low, high = model.predict_band(new)
    assert model.predict(new) == pytest.approx(law(new), rel=0.08)
    assert ((low < law(new)) & (law(new) < high) & (high < 1.3 * law(new))).all()
    assert (model.predict_band(new, 0.5)[1] < high).all()
    assert model.score(new, law(new)) > 0.98


def test_it_reports_each_part(model, new):
    weights, parts = model.weights_["depth"], model.predict_parts(new)
    assert set(weights) == {"gaussian_process", "separable_process"}
    assert sum(weights.values()) == pytest.approx(1)
    assert sum(weights[name] * parts[name] for name in parts) == pytest.approx(model.predict(new))
    assert f"RMSE {model.held_out_rmse_['depth']['combined']:.3g}" in model.summary()


def test_columns_are_found_by_name_and_rows_do_not_affect_each_other(model, press, new):
    frame = pd.concat([new, press[0][:7]], ignore_index=True).drop(columns="oil")
    singly = [model.predict(frame[at : at + 1])[0] for at in (0, 9, 15)]
    shuffled = frame[::-1][["force", "material", "thickness"]].assign(note="ignored")
    assert model.predict(shuffled)[::-1][[0, 9, 15]] == pytest.approx(singly)


def test_a_task_that_was_measured_is_predicted_closely(model, press):
    assert (
        np.sqrt(np.mean((model.predict(press[0]) - press[1]) ** 2))
        < 0.3 * model.held_out_rmse_["depth"]["combined"]
    )


@pytest.mark.parametrize(("column", "value"), [("force", 14), ("thickness", 4.5)])
def test_outside_the_range_it_warns_by_column_and_the_band_widens(model, new, column, value):
    with pytest.warns(ExtrapolationWarning, match=f"'{column}' goes to {value}") as caught:
        low, high = model.predict_band(new[-1:].assign(**{column: value}))
    assert len(caught) == 1
    near_low, near_high = model.predict_band(new[-1:])
    assert np.log(high / low) > 1.5 * np.log(near_high / near_low)


def test_three_rows_correct_their_own_setting_in_a_copy(model, new, law):
    truth, before = 1.15 * law(new), model.predict(new)
    after = model.updated(new[1::3], truth[1::3])
    assert np.abs(after.predict(new) - truth).max() < 0.3 * np.abs(before - truth).max()
    assert model.predict(new) == pytest.approx(before)
    assert after.predict(new.assign(thickness=1.8001)) == pytest.approx(after.predict(new), rel=1e-3)


def test_rows_that_agree_narrow_the_band(model, new):
    after = model.updated(new[1::3], model.predict(new[1::3]))
    assert (
        np.diff(after.predict_band(new), axis=0).mean()
        < 0.7 * np.diff(model.predict_band(new), axis=0).mean()
    )


def test_an_update_warns_of_what_may_be_a_slip(model, new, law):
    with pytest.warns(zsl.ZslWarning, match="is 44 in row 4, where 8"):
        model.updated(new[4:5], 44)
    with pytest.warns(ExtrapolationWarning, match="'thickness' goes to 18"):
        model.updated(new.assign(thickness=18), law(new))
    with pytest.warns(zsl.ZslWarning, match="index in another order"):
        model.updated(new, law(new).set_axis(new.index[::-1]))


def test_score_skips_what_was_not_measured(model, new, law):
    y = law(new).astype(object).where(new.force > 3, "n/a")
    assert model.score(new, y) == pytest.approx(model.score(new[2:], law(new)[2:]))


def test_a_new_name_is_a_new_task_with_a_wider_band_until_it_is_measured(model, new, law):
    wood, truth = new.assign(material="wood"), 1.3 * law(new)
    with pytest.warns(NewTaskWarning):
        low, high = model.predict_band(wood)
    assert model.is_new_task(pd.concat([wood[:1], new[:1]])).tolist() == [True, False]
    assert ((low < truth) & (truth < high)).all()
    assert (high - low > 2 * np.diff(model.predict_band(new), axis=0)[0]).all()
    after = model.updated(wood[::4], truth[::4])
    assert after.predict(wood) == pytest.approx(truth, rel=0.07)
    assert not after.is_new_task(wood).any()
    with pytest.warns(NewTaskWarning, match="'stel' the same as 'steel'"):
        model.predict(new.assign(material="stel"))


@pytest.mark.parametrize("as_text", [False, True])
def test_descriptions_tell_which_task_a_new_name_resembles(as_text):
    levels = pd.Series([0.0, 0, 0, 10, 10, 10, 0, 10], list("abcdefgh"))
    texts = levels.map({0: "a soft rubber", 10: "a hard ceramic"}) + [f" from {w}" for w in WORKS]
    frame = pd.DataFrame({"name": levels.index.repeat(4), "x": [0, 1, 2, 3] * 8})
    y, described = frame.name.map(levels) + frame.x, (texts if as_text else levels).to_frame("about")
    model = zsl.ZeroShotRegressor("name").fit(frame[:24], y[:24].to_numpy(), described)
    with pytest.warns(NewTaskWarning):
        assert model.predict(frame[24:]) == pytest.approx(y[24:], abs=2)


def test_one_task_the_importances_and_bounds_only_where_declared():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=["a", "b", "idle"])
    y, far = (3 * frame.a + frame.b).rename("margin"), frame[:1].assign(a=-0.5, b=0)
    free, bounded = (zsl.ZeroShotRegressor(bounds=own).fit(frame, y) for own in (None, {"margin": (0, None)}))
    variances = frame.var() * [9, 1, 0]
    assert free.importances_.margin.tolist() == pytest.approx(variances / variances.sum(), abs=0.03)
    with pytest.warns(ExtrapolationWarning):
        assert free.predict(far) == pytest.approx([-1.5], abs=0.3)
    with pytest.warns(ExtrapolationWarning):
        assert bounded.predict(far) == bounded.predict_band(far)[0] == 0


def test_the_report_says_when_the_mean_does_as_well(model, press):
    noise = np.random.default_rng(0).normal(size=40)
    assert "no better than the mean" in zsl.ZeroShotRegressor().fit(press[0], noise).summary()
    assert "no better" not in model.summary()


@pytest.mark.parametrize("step", [0.1, 0.5])
def test_suggestions_are_spread(model, step):
    chosen = model.suggest(pd.DataFrame(SETTING | {"force": np.arange(2, 10.01, step)}))
    assert np.diff(np.sort(chosen.force)).min() >= 1 and np.ptp(chosen.force) > 3


def test_suggestions_keep_their_index_and_cover_both_settings(model, new):
    candidates = pd.concat([new, new.assign(material="brass")]).assign(job=range(18))
    candidates.index = candidates.job * 10
    chosen = model.suggest(candidates, n=2)
    pd.testing.assert_frame_equal(chosen, candidates.loc[chosen.index])
    assert set(chosen.material) == {"steel", "brass"}
    measured = model.updated(new, model.predict(new))
    assert set(measured.suggest(candidates, n=2).material) == {"brass"}
    assert sorted(model.suggest(candidates, n=18).job) == list(range(18))


@pytest.mark.parametrize("force", [2, 3.3, 7.77, 10])
def test_solve_inverts_predict(model, new, force):
    target = model.predict(new[:1].assign(force=force))[0]
    found = model.solve(target, SETTING)
    assert found.force.tolist() == pytest.approx([force], abs=1e-3)
    assert model.predict(found) == pytest.approx([target], abs=1e-3)


def test_a_target_out_of_reach_gives_an_empty_frame_and_a_warning(model):
    with pytest.warns(zsl.ZslWarning, match="No inputs in the measured range reach 40"):
        found = model.solve(40, SETTING)
    assert list(found.columns) == ["thickness", "material", "force", "oil"]
    assert model.predict_parts(found)["gaussian_process"].shape == (0,)
    assert (list(model.feature_names_in_), model.n_features_in_) == (list(found.columns), 4)
    assert model.predict(found).shape == model.predict_band(found)[0].shape == (0,)


def test_a_saved_model_keeps_its_updates(model, new, tmp_path):
    first = model.updated(new[:2], [2.0, 3.5])
    first.save(tmp_path / "model.pt")
    second = zsl.load(tmp_path / "model.pt")
    np.testing.assert_allclose(second.predict_band(new), first.predict_band(new))
    assert second.summary() == first.summary()
    assert clone(second).get_params() == first.get_params()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda model, new: model.predict(new.drop(columns="force")), UnknownNameError),
        (lambda model, new: model.predict(new.assign(force=np.nan)), DataError),
        (lambda model, new: model.predict(new.to_numpy()), DataError),
        (lambda model, new: model.predict_band(new, 90), SettingError),
        (lambda model, new: model.updated(new, [1.0]), DataError),
        (lambda model, new: model.suggest(new, 10), SettingError),
        (lambda model, new: model.solve(5, {"thickness": 2}), SettingError),
        (lambda model, new: model.solve(5, SETTING | {"forse": 2}), UnknownNameError),
        (lambda model, new: model.solve("deep", SETTING), SettingError),
        (lambda model, new: clone(model).fit(new, new.force), DataError),
        (lambda model, new: clone(model).fit(new.assign(force=[*"12345678", "x"]), range(9)), DataError),
        (lambda model, new: clone(model).fit(new, np.full(9, np.nan)), DataError),
        (lambda model, new: model.updated(new[:2], [2, 5000]), DataError),
        (lambda model, new: model.updated(new, new.force.rename("dept")), UnknownNameError),
        (lambda model, new: model.solve(5, SETTING | {"thickness": [1, 2]}), SettingError),
        (lambda model, new: clone(model).set_params(random_state=-1).fit(new, range(9)), SettingError),
        (lambda model, new: clone(model).set_params(bounds={0: (5, 1)}).fit(new, range(9)), SettingError),
        (lambda model, new: model.without([40]), SettingError),
        (lambda model, new: model.without(range(39)), DataError),
        (lambda model, new: model.without(model.runs_[:1].assign(depth=0)), DataError),
    ],
)
def test_bad_input_is_refused(model, new, call, error):
    with pytest.raises(error):
        call(model, new)


@pytest.mark.gpu
def test_it_runs_on_a_gpu(model, press, new, tmp_path):
    fitted = zsl.ZeroShotRegressor(model.conditions, device="cuda").fit(*press).updated(new[:2], [2.0, 3.5])
    fitted.save(tmp_path / "model.pt")
    loaded, expected = zsl.load(tmp_path / "model.pt", device="cuda"), model.updated(new[:2], [2.0, 3.5])
    np.testing.assert_allclose(loaded.predict_band(new), expected.predict_band(new), rtol=0.02)
    assert len(loaded.suggest(new)) == 3
    assert len(loaded.suggest(fixed=SETTING, maximise="depth", subject_to="depth <= 12")) == 3
    assert loaded.best(SETTING, minimise="depth").force[0] == 2
    assert len(loaded.solve(10, SETTING)) == 1
