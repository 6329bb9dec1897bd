"""Every classifier goes through the tests of this folder. Add a new one to `MODELS`."""

from copy import deepcopy
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone

import zsl
from zsl.classification.baselines import DAP, ESZSL, ConSE, Linear2013, LinearDT

COLOURS, SHAPES = ("red", "green", "blue", "yellow"), ("cube", "ball", "ring", "cone")


class SharedWords:
    """A researcher's own method: a new class's mean is that of the seen ones, weighted by shared words."""

    def fit(self, features, labels, descriptions):
        self.words = [set(text.split()) for text in descriptions.values()]
        self.means = np.array([features[labels == name].mean(0) for name in descriptions])
        return self

    def predict_classifiers(self, descriptions):
        shared = np.array(
            [[len(set(text.split()) & w) for w in self.words] for text in descriptions.values()]
        )
        means = (shared - shared.mean(1, keepdims=True)) @ self.means
        return SimpleNamespace(classes_=list(descriptions), decision_function=lambda x: x @ means.T)


MODELS = {
    "paper": zsl.ZeroShotClassifier(adjust=zsl.SVMDT(zeta=0.5, anchored=True)),
    "tuned": zsl.ZeroShotClassifierCV(encoder=None, repeats=1, zeta=None, bandwidth=1, learn_mix=False),
    "eszsl": ESZSL(normalise=True),
    "linear_dt": LinearDT(grid={"strength": [0.01]}),
    "linear_2013": Linear2013(grid={"strength": [0.01], "ratio": [1], "svm_c": [0.1], "cost": [1]}),
    "conse": ConSE(grid={"c": [10]}),
    "dap": DAP(grid={"c": [10]}),
    "vl": zsl.VisionLanguageClassifier(),  # `case` gives it a tower
    "own": zsl.ZeroShotModel(SharedWords()),
}


@pytest.fixture(scope="session")
def world():
    """Twelve seen and four new classes, each a colour and a shape with a look of its own."""
    random = np.random.default_rng(0)
    looks = {word: random.normal(size=24) for word in COLOURS + SHAPES}
    kinds = {f"toy {at:02}": kind for at, kind in enumerate(product(COLOURS, SHAPES))}
    means = {name: looks[a] + looks[b] + 0.6 * random.normal(size=24) for name, (a, b) in kinds.items()}
    means["stranger"] = 3 * random.normal(size=24)
    new = list(kinds)[::5]
    seen = [name for name in kinds if name not in new]

    def images(names, each):
        labels = np.repeat(names, each)
        centres = np.array([means[name] for name in labels])
        return (centres + 0.7 * random.normal(size=centres.shape)).astype(np.float32), labels

    return SimpleNamespace(
        looks=looks,
        seen=seen,
        new=new,
        texts={name: " ".join(kind) for name, kind in kinds.items()},
        vectors={name: [float(word in kind) for word in looks] for name, kind in kinds.items()},
        train=images(seen, 8),
        test_seen=images(seen, 10),
        test_new=images(new, 30),
        examples=images(new, 4),
        strangers=images(["stranger"], 30),
    )


# The baselines share all but their scores with ESZSL.
SLOW = "linear_dt", "linear_2013", "conse", "dap"
CASES = [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in MODELS]


@pytest.fixture(scope="session", params=CASES)
def case(request, world, word_tower):
    """One model: `fit` makes it on other data, and `fitted` is not to be changed."""
    unfitted, descriptions = MODELS[request.param], world.vectors if request.param == "dap" else world.texts
    if request.param == "vl":
        unfitted = clone(unfitted).set_params(model=word_tower({w: x[:16] for w, x in world.looks.items()}))

    def fit(x, y, names=None):
        described = {(names or {}).get(name, name): each for name, each in descriptions.items()}
        new = {name: each for name, each in described.items() if name not in set(y)}
        return clone(unfitted).fit(x, y, described).add_classes(new)

    fitted = fit(*world.train)
    fitted.calibrate()
    parts = {"method": SharedWords()} if request.param == "own" else {}
    return SimpleNamespace(
        name=request.param, unfitted=unfitted, descriptions=descriptions, fit=fit, fitted=fitted, parts=parts
    )


@pytest.fixture
def model(case):
    return deepcopy(case.fitted)
