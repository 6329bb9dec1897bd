from itertools import product

import numpy as np
import pandas as pd
import pytest

import zsl


def depth_of(frame):
    return frame.force**1.5 / frame.thickness * np.where(frame.material == "steel", 1, 1.6)


@pytest.fixture(scope="session")
def law():
    return depth_of


@pytest.fixture(scope="session")
def press():
    """Eight tasks that each deviate from the law by a few percent, and a constant column."""
    settings = product((1, 1.5, 2, 3), ("steel", "brass"), (2.0, 4, 6, 8, 10))
    frame = pd.DataFrame(settings, columns=["thickness", "material", "force"]).assign(oil=7)
    random = np.random.default_rng(0)
    return frame, (
        depth_of(frame) * (1 + 0.04 * random.normal(size=8).repeat(5) + 0.005 * random.normal(size=40))
    ).rename("depth")


@pytest.fixture(scope="session")
def model(press):
    """Fitted once, and never changed."""
    return zsl.ZeroShotRegressor(["thickness", "material"]).fit(*press)


@pytest.fixture
def new():
    return pd.DataFrame({"thickness": 1.8, "material": "steel", "force": np.linspace(2, 10, 9)})
