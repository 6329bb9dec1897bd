import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import zsl
from zsl.regression import ExtrapolationWarning

SETTING = {"thickness": 1.8, "material": "steel"}


def test_it_predicts_a_setting_that_was_never_run(model, new, law):
    low, high = model.predict_band(new)
    assert model.predict(new) == pytest.approx(law(new), rel=0.08)
    assert ((low < law(new)) & (law(new) < high) & (high < 1.3 * law(new))).all()
    assert (model.predict_band(new, 0.5)[1] < high).all()
    assert model.score(new, law(new)) > 0.98


def test_it_reports_each_part(model, new):
    weights, parts = model.weights_["depth"], model.predict_parts(new)
    assert set(weights) == {"hpm", "gaussian_process", "separable_process", "boosting"}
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
        far = np.diff(model.predict_band(new[-1:].assign(**{column: value})), axis=0)
    assert len(caught) == 1
    assert far > 2 * np.diff(model.predict_band(new[-1:]), axis=0)


def test_three_rows_correct_their_own_setting_in_a_copy(model, new, law):
    truth, before, other = 1.15 * law(new), model.predict(new), new.assign(material="brass")
    after = model.updated(new[1::3], truth[1::3])
    assert np.abs(after.predict(new) - truth).max() < 0.3 * np.abs(before - truth).max()
    assert model.predict(new) == pytest.approx(before)
    assert after.predict(new.assign(thickness=1.8001)) == pytest.approx(after.predict(new), rel=1e-3)
    assert after.predict(other) == pytest.approx(model.predict(other), rel=1e-4)
    stepwise = model.updated(new[1:2], truth[1:2]).updated(new[4::3], truth[4::3])
    assert stepwise.predict(new) == pytest.approx(after.predict(new))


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


def test_the_band_is_wider_between_measured_inputs_than_at_them(model, press):
    low, high = model.predict_band(press[0][:3].assign(force=[4, 5, 6]))
    assert (high - low)[1] > 1.5 * (high - low)[[0, 2]].mean()


@pytest.mark.parametrize("step", [0.1, 0.5])
def test_suggestions_are_spread(model, step):
    chosen = model.suggest(pd.DataFrame(SETTING | {"force": np.arange(2, 10.01, step)}))
    assert np.diff(np.sort(chosen.force)).min() > 1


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
    assert model.predict_parts(found)["hpm"].shape == (0,)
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
    ("call", "cause"),
    [
        (lambda model, new: model.predict(new.assign(material="wood")), "'wood' in row 0.*'brass', 'steel'"),
        (lambda model, new: model.predict(new.drop(columns="force")), "no column 'force'"),
        (lambda model, new: model.predict(new.assign(force=np.nan)), "'force' has nothing in row 0"),
        (lambda model, new: model.predict(new.to_numpy()), "pandas DataFrame"),
        (lambda model, new: model.predict_band(new, 90), "between 0 and 1"),
        (lambda model, new: model.updated(new, [1.0]), "needs 9 rows"),
        (lambda model, new: model.suggest(new, 10), "from 1 to 9"),
        (lambda model, new: model.solve(5, {"thickness": 2}), "'material' has none"),
        (lambda model, new: model.solve(5, SETTING | {"forse": 2}), "no column 'forse'"),
        (lambda model, new: model.solve("deep", SETTING), "must be a number"),
        (lambda model, new: clone(model).fit(new, new.force * 2), "one task"),
        (lambda model, new: clone(model).fit(new, new.force), "among the frame's columns"),
        (lambda model, new: clone(model).fit(new.assign(force=[*"12345678", "x"]), range(9)), "'x' in row 8"),
        (lambda model, new: clone(model).fit(new, np.full(9, np.nan)), "no measurement"),
        (lambda model, new: model.updated(new[:2], [2, 5000]), "5000 in row 1, where .* was expected"),
        (lambda model, new: model.updated(new, new.force.rename("dept")), "named 'dept'"),
        (lambda model, new: model.solve(5, None), "fixed must be a dict"),
        (lambda model, new: model.solve(5, SETTING | {"thickness": [1, 2]}), "one value for each"),
        (lambda model, new: zsl.ZeroShotRegressor(None).fit(new, range(9)), "conditions must name"),
        (lambda model, new: clone(model).set_params(random_state=-1).fit(new, range(9)), "seed must be"),
        (lambda model, new: clone(model).set_params(random_state=None).fit(new, range(9)), "seed must be"),
    ],
)
def test_bad_input_names_its_cause(model, new, call, cause):
    with pytest.raises(zsl.ZslError, match=cause):
        call(model, new)


@pytest.mark.gpu
def test_it_runs_on_a_gpu(model, press, new, tmp_path):
    fitted = zsl.ZeroShotRegressor(model.conditions, device="cuda").fit(*press).updated(new[:2], [2.0, 3.5])
    fitted.save(tmp_path / "model.pt")
    loaded, expected = zsl.load(tmp_path / "model.pt", device="cuda"), model.updated(new[:2], [2.0, 3.5])
    np.testing.assert_allclose(loaded.predict_band(new), expected.predict_band(new), rtol=0.02)
    assert len(loaded.suggest(new)) == 3
    assert len(loaded.solve(10, SETTING)) == 1
