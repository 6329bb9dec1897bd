"""The beta benchmark of Reis: a task is a beta density, and its conditions are (α, β)."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from scipy import optimize, stats

from zsl.data.sets.tasks import Columns, Family, Model, Source, Task
from zsl.errors import ZslError

BOUNDS = (0.01, 0.99)
SOURCES = tuple(product((0.5, 1.0, 5.0, 10.0, 15.0), repeat=2))
TARGETS = tuple(product((4.0, 6.0, 8.0, 12.0), repeat=2))


def density(condition: np.ndarray, x: np.ndarray) -> np.ndarray:
    return stats.beta.pdf(x[:, 0], *condition)


def _decay(x: np.ndarray, height: float, rate: float, offset: float) -> np.ndarray:
    return height * np.exp(-rate * x) + offset


def _bell(x: np.ndarray, height: float, middle: float, width: float) -> np.ndarray:
    return height * np.exp(-((x - middle) ** 2) / (2 * width**2))


def fitted_source(condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> Model:
    """The paper's model of one task: an exponential, a bell or a polynomial, whichever suits its shape."""
    alpha, beta = condition
    curve: Callable[..., np.ndarray]
    if (alpha < 1) != (beta < 1):
        rate = 10.0 if alpha < 1 else -10.0
        curve, start = _decay, (y.max() * np.exp(min(rate, 0.0)), rate, 0.0)
    elif max(alpha, beta) > 2:
        curve, start = _bell, (y.max(), x[y.argmax(), 0], 0.15)
    else:
        polynomial = np.polynomial.Polynomial.fit(x[:, 0], y, 7)
        return lambda inputs: polynomial(inputs[:, 0])
    found = optimize.least_squares(lambda p: curve(x[:, 0], *p) - y, start, x_scale="jac", max_nfev=5000).x
    return lambda inputs: curve(inputs[:, 0], *found)


def load_beta(sources: str = "fitted") -> Family:
    """The sources are `fitted` to 20 points each, as in the paper, or are the `exact` densities."""
    if sources not in ("fitted", "exact"):
        raise ZslError(f"Unknown sources {sources!r}: use 'fitted' or 'exact'.")
    few, many = np.linspace(*BOUNDS, 20)[:, None], np.linspace(*BOUNDS, 100)[:, None]
    known = []
    for condition in np.array(SOURCES):
        y = density(condition, few)
        model = fitted_source(condition, few, y) if sources == "fitted" else partial(density, condition)
        known.append(Source(condition, few, y[:, None], model, np.array([BOUNDS])))
    targets = [Task(condition, many, density(condition, many)[:, None]) for condition in np.array(TARGETS)]
    return Family(f"beta ({sources} sources)", Columns(["α", "β"], ["x"], ["density"]), known, targets)
