"""A regressor is a function of its runs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import zsl
from zsl.errors import DataWarning
from zsl.regression import ExtrapolationWarning


def answers(model, new):
    best = model.suggest(fixed=new.iloc[0, :2], maximise="depth", subject_to="depth <= 12")
    return np.concatenate([model.predict(new), *model.predict_band(new), best.force])


@pytest.mark.filterwarnings("ignore::zsl.ZslWarning")
@pytest.mark.parametrize("seed", range(2))
def test_order_rounds_copies_and_a_removed_slip_change_nothing(model, press, new, seed):
    order = np.random.default_rng(seed).permutation(40)
    frame, y = press[0].iloc[order], press[1].iloc[order]
    other = clone(model).fit(frame[:25], y[:25]).updated(new[:1].assign(material="stel"), [30.0])
    other = other.updated(frame[10:], y[10:]).updated(frame, y).without([25])
    assert answers(other, new) == pytest.approx(answers(model, new), rel=1e-9)
    assert other.runs_.depth.tolist() == y.tolist()
    assert other.rounds_.tolist() == [0] * 25 + [2] * 15
    assert other.categories_ == model.categories_


def test_repeats_count_within_a_table_and_not_across_tables(model, new, law):
    twice = pd.concat([new[:1]] * 2)
    after = model.updated(twice, law(twice))
    assert len(after.runs_) == len(after.updated(twice, law(twice).round(12)).runs_) == 42
    assert len(model.runs_) == 40


def test_a_run_that_comes_again_with_a_further_output_is_completed(press):
    frame, y = press[0][:10], pd.DataFrame({"depth": press[1][:10], "wear": press[0].force[:10]})
    model = zsl.ZeroShotRegressor("material").fit(frame, y.assign(wear=y.wear.where(y.index > 0)))
    pd.testing.assert_frame_equal(model.updated(frame, y).runs_[list(y)], y)


def test_a_constant_column_counts_once_it_varies(model, press):
    frame, y = press
    with pytest.warns((ExtrapolationWarning, DataWarning)):
        after = model.updated(frame[:10].assign(oil=21), 2 * y[:10])
    assert after.predict(frame[:10]) == pytest.approx(y[:10], rel=0.05)
    assert after.predict(frame[:10].assign(oil=21)) == pytest.approx(2 * y[:10], rel=0.05)


def test_a_removed_run_is_not_in_the_file(model, new, tmp_path):
    model.updated(new[:1].assign(material="secret alloy"), [2.0]).without(-1).save(tmp_path / "model.pt")
    assert b"secret" not in (tmp_path / "model.pt").read_bytes()
    pd.testing.assert_frame_equal(zsl.load(tmp_path / "model.pt").runs_, model.runs_)
