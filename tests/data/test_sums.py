"""A blend's sum is found in spite of slips, and none is found where there is none."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.data.sets.runs import read_runs
from zsl.data.sets.runs.sums import find_sums
from zsl.errors import AmbiguousInputError
from zsl.regression import ExtrapolationWarning

PARTS = ["binder", "filler", "additive", "solvent"]


def blends(count, random):
    parts = random.uniform([30, 20], [45, 35], (count, 2)).round(1)
    table = pd.DataFrame(parts, columns=PARTS[:2]).assign(additive=np.resize([0, 2, 4], count))
    return table.assign(solvent=(100 - table.sum(axis=1)).round(1), cure=random.choice([60, 80], count))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("count", "slips"), [(12, [18]), (45, [1]), (45, [400, -9, 1.5]), (400, [9] * 12)])
def test_slips_do_not_hide_a_sum(seed, count, slips):
    random = np.random.default_rng(seed)
    table = blends(count, random)
    for row, slip in enumerate(slips):
        table.loc[row, random.choice(["binder", "filler", "solvent"])] += slip
    (found,) = find_sums(table)
    assert (found.columns, found.total) == (PARTS, 100)
    assert np.flatnonzero(found.is_broken(table)).tolist() == list(range(len(slips)))


@pytest.mark.parametrize("factors", [2, 3, 4, 6])
def test_ordinary_designs_have_no_sum(factors):
    random, cube = np.random.default_rng(factors), np.array(list(product([-1, 1], repeat=factors)))
    star = np.vstack([np.eye(factors), -np.eye(factors), np.zeros(factors)])
    designs = [cube, cube[cube.prod(1) > 0], star, np.vstack([cube, 1.7 * star])]
    designs += [random.uniform(size=(count, factors)) for count in range(factors + 4, 40)]
    assert [design for design in designs if find_sums(pd.DataFrame(design))] == []


def test_a_search_keeps_a_sum_that_one_run_broke():
    table = blends(30, np.random.default_rng(0))
    table.loc[7, "solvent"] += 18
    with pytest.warns(ExtrapolationWarning, match="Row 7"):
        model = zsl.ZeroShotRegressor().fit(table, table.binder + table.solvent / 2)
    assert model.suggest(n=3, maximise=0)[PARTS].sum(axis=1).tolist() == pytest.approx([100] * 3)


def test_a_blend_with_a_set_part_is_set_and_one_with_none_is_asked_about(tmp_path):
    table = blends(45, np.random.default_rng(0)).assign(strength=np.arange(45.0))
    table.to_csv(tmp_path / "blend.csv", index=False)
    assert list(read_runs(tmp_path / "blend.csv", None, None, "strength").frame) == [*PARTS, "cure"]
    table["solvent"] += table.pop("additive")
    table.round(1).to_csv(tmp_path / "blend.csv", index=False)
    with pytest.raises(AmbiguousInputError, match="blend of 'binder'"):
        read_runs(tmp_path / "blend.csv", None, None, "strength")
