from itertools import product

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.errors import SettingError, UnknownNameError
from zsl.regression import ExtrapolationWarning
from zsl.regression.search.goals import Limit, parse_limits

pytestmark = pytest.mark.filterwarnings("ignore::zsl.regression.NewTaskWarning")

PEAKS = {"A": 90, "B": 100, "C": 95, "new": 105}
KNOWN = {"ligand": "B"}


def measured(frame):
    warmth = np.exp(-(((frame.heat - frame.ligand.map(PEAKS).astype(float)) / 30) ** 2))
    share = np.where(frame.base == "strong", 100, 60) * frame.dose / (frame.dose + 1)
    return pd.DataFrame({"yield": warmth * share, "cost": frame.dose / 100})


def grid(*ligands):
    settings = product(ligands, ["weak", "strong"], range(60, 121, 5), np.arange(1, 9.1, 0.5))
    return pd.DataFrame(settings, columns=["ligand", "base", "heat", "dose"])


@pytest.fixture(scope="module")
def lab():
    frame = grid("A", "B", "C").sample(60, random_state=0)
    return zsl.ZeroShotRegressor("ligand", bounds={"yield": (0, 100)}).fit(frame, measured(frame))


def test_two_rounds_find_a_new_ligands_best_run_within_the_limit(lab):
    goal = {"fixed": {"ligand": "new"}, "maximise": "yield", "subject_to": "cost <= 0.05"}
    first = lab.suggest(**goal)
    made = measured(pd.concat([first, lab.updated(first, measured(first)).suggest(**goal)]))
    assert made.cost.max() <= 0.05
    assert made["yield"].max() > 0.97 * 100 * 5 / 6


@pytest.mark.parametrize(
    ("goal", "merit"),
    [
        ({"maximise": "yield"}, lambda y: y[:, 0]),
        ({"minimise": "yield"}, lambda y: -y[:, 0]),
        ({"target": {"yield": 50}}, lambda y: -abs(y[:, 0] - 50)),
        ({"maximise": "yield", "subject_to": "cost <= 0.042"}, lambda y: y[:, 0] - 1e3 * (y[:, 1] > 0.042)),
    ],
)
def test_best_is_as_good_as_trying_a_whole_grid(lab, goal, merit):
    found = merit(lab.predict(lab.best(KNOWN, **goal)))
    assert (np.diff(found) <= 1e-9).all()
    assert found[0] >= merit(lab.predict(grid("B"))).max() - 0.05


def test_best_searches_a_large_table_and_chooses_a_free_condition(lab):
    random = np.random.default_rng(0)
    table = grid("A", "B", "C").sample(20_000, replace=True, random_state=0, ignore_index=True)
    table = table.assign(heat=random.uniform(60, 120, len(table)), dose=random.uniform(1, 9, len(table)))
    found = lab.best(candidates=table, maximise="yield", n=1)
    assert lab.predict(found)[0, 0] > lab.predict(table)[:, 0].max() - 0.1
    assert lab.predict(lab.best(maximise="yield", n=1))[0, 0] > lab.predict(found)[0, 0] - 0.05


def test_two_goals_give_their_front(lab):
    goals = {"maximise": "yield", "minimise": "cost"}
    front = lab.predict(lab.best(KNOWN, **goals))
    assert (np.diff(front, axis=0) < 0).all()
    assert np.ptp(front[:, 1]) > 0.07
    others = lab.predict(grid("B"))
    assert not ((others[:, None, 0] > front[:, 0] + 1) & (others[:, None, 1] < front[:, 1])).any()
    assert np.ptp(lab.suggest(n=4, fixed=KNOWN, **goals).dose) > 2


def test_ranges_steps_levels_and_limits_on_settings_are_kept(lab):
    where = {"ranges": {"heat": (62, 90)}, "steps": {"heat": 4, "dose": 0.25}, "levels": {"base": ["weak"]}}
    found = lab.suggest(n=6, fixed=KNOWN, maximise="yield", subject_to="heat + dose <= 92", **where)
    assert len(found.drop_duplicates()) == 6
    assert set(found.heat) <= set(range(62, 91, 4))
    assert ((found.dose % 0.25 == 0) & (found.base == "weak") & (found.heat + found.dose <= 92)).all()


def test_runs_that_are_made_or_under_way_are_not_suggested(lab):
    made = lab.runs_.query("ligand == 'B'").iloc[:, :4].astype({"ligand": str, "base": str})
    table = pd.concat([made, grid("B")[-3:]], ignore_index=True).drop_duplicates()
    found = lab.suggest(table, 2, maximise="yield", pending=table[-1:])
    assert sorted(found.index) == list(table.index[-3:-1])


def test_a_limit_out_of_reach_is_said(lab):
    goal = {"fixed": KNOWN, "maximise": "yield", "subject_to": "cost <= 0.001"}
    with pytest.warns(zsl.ZslWarning, match="The nearest is"):
        assert lab.best(**goal).empty
    with pytest.warns(zsl.ZslWarning, match="may break"):
        assert lab.suggest(**goal).dose.max() < 1.5


def test_a_batch_is_spread_and_aims_high_where_a_new_task_may_break_the_limit():
    frame = grid("A", "B", "C").sample(45, random_state=0)
    y = measured(frame)
    y["cost"] += frame.ligand.map({"A": 0, "B": 0.1, "C": 0.2})
    model = zsl.ZeroShotRegressor("ligand").fit(frame, y)
    with pytest.warns(zsl.ZslWarning, match="may break"):
        found = model.suggest(n=4, fixed={"ligand": "new"}, maximise="yield", subject_to="cost <= 0.05")
    assert found.dose.max() < 3
    assert np.ptp(found.heat) >= 3
    assert measured(found)["yield"].max() > 40


def test_a_blend_keeps_its_sum():
    shares = np.random.default_rng(0).dirichlet([2, 2, 2], 25)
    frame = pd.DataFrame(100 * shares, columns=["resin", "filler", "oil"])
    model = zsl.ZeroShotRegressor().fit(frame, (frame.resin * frame.filler / 100).rename("strength"))
    for found in (
        model.suggest(),
        model.suggest(maximise="strength"),
        model.best(maximise="strength"),
        model.solve(12),
    ):
        assert len(found) >= 3
        assert found.sum(axis=1).tolist() == pytest.approx([100] * len(found))
    assert model.extrapolated(pd.DataFrame([[40, 40, 40], [30, 40, 30]], columns=frame.columns)).tolist() == [
        [1],
        [0],
    ]


def test_a_material_is_not_sent_to_anothers_temperatures():
    frame = pd.DataFrame(
        {"material": ["PLA"] * 10 + ["ABS"] * 10, "heat": np.r_[200:221:5, 230:251:5].repeat(2)}
    )
    model = zsl.ZeroShotRegressor("material").fit(frame, (frame.heat + np.arange(20) % 2).rename("strength"))
    assert model.best({"material": "PLA"}, maximise="strength").heat.max() < 232
    with pytest.warns(ExtrapolationWarning):
        model.predict(frame[:1].assign(heat=247))


def test_limits_are_parsed():
    limits = parse_limits("cost (€/g) ≤ 5e-2 and 20 <= a + b <= 60", ["cost (€/g)"], ["a", "b"])
    sums = [Limit(["a", "b"], 20, np.inf), Limit(["a", "b"], -np.inf, 60)]
    assert list(limits) == [Limit(["cost (€/g)"], -np.inf, 0.05), *sums]


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"subject_to": "cost <= 1 / 20"}, SettingError),
        ({"subject_to": "len('a') < 2"}, SettingError),
        ({"subject_to": "cost <= yield"}, SettingError),
        ({"minimise": "yield"}, SettingError),
        ({"minimise": "price"}, UnknownNameError),
        ({"ranges": {"base": (0, 1)}}, SettingError),
        ({"steps": {"heat": 0}}, SettingError),
        ({"fixed": {"base": "unheard of"}}, UnknownNameError),
        ({"n": 0}, SettingError),
    ],
)
def test_a_bad_search_is_refused(lab, given, error):
    with pytest.raises(error):
        lab.suggest(maximise="yield", **given)
