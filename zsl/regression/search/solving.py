"""Finding the settings at which the predictions reach their targets."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import qmc

from zsl.arrays import as_numpy
from zsl.errors import ZslWarning
from zsl.regression.domain import described
from zsl.regression.runs import setting_keys
from zsl.regression.search.goals import Goals
from zsl.regression.search.optimise import NO_SETTING, Encode, unlike
from zsl.regression.search.space import Region

# An answer may miss by this share of the output's measured range, on its transform and in its own unit.
TOLERANCE = 0.002
SAMPLES, MOST_STARTS, MOST_STEPS, MOST_ANSWERS = 1024, 24, 30, 10
NUDGE = 1e-4
# The step lengths tried at once. With 0 among them, the miss never grows.
FRACTIONS = np.array([0, 1, 0.5, 0.2, 0.05, 0.01, 2])
# Answers nearer than this along every axis are one.
APART = 0.02

Misses = Callable[[np.ndarray], np.ndarray]  # (points, axes) → (points, targets)


def reaching(region: Region, goals: Goals, encode: Encode, seed: int) -> pd.DataFrame:
    """The settings that reach the targets. If there are none, a warning names the nearest."""

    def misses(points: np.ndarray) -> np.ndarray:
        x, found = encode(region.at(points)), []
        for name, target in goals.targets.items():
            model, wanted = goals.models[name], x.new_tensor(target)
            z = model.transform.apply(model.y)
            unit = min(float(z.max() - z.min()) or 1.0, model.span / float(model.transform.slope(wanted)))
            found.append(
                as_numpy(model.transform.apply(model.predict(x)) - model.transform.apply(wanted)) / unit
            )
        return np.column_stack(found)

    points, missed = closest_points(misses, region.choice_counts(), seed)
    settings = region.at(points)
    if not (possible := region.keeps_sums(settings) & ~pd.Index(setting_keys(settings)).duplicated()).any():
        warnings.warn(NO_SETTING, ZslWarning, stacklevel=3)
    elif not (possible := possible & (missed <= TOLERANCE)).any():
        nearest = {name: float(model.predict(encode(settings[:1]))) for name, model in goals.models.items()}
        wanted, found = (", ".join(f"{v:.4g}" for v in each.values()) for each in (goals.targets, nearest))
        message = f"No inputs in the measured range reach {wanted} here. The nearest found gives {found}"
        warnings.warn(f"{message}, at {described(settings.iloc[0])}.", ZslWarning, stacklevel=3)
    usual = possible & region.is_usual(settings)
    answers = unlike(region, settings[usual if usual.any() else possible], MOST_ANSWERS)
    return answers.sort_values(list(settings.columns))


def closest_points(misses: Misses, choices: Sequence[int], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct points where the misses are locally least, best first, and each one's largest miss.

    A sample of the cube finds the valleys, and Gauss–Newton walks down all of them at once. `choices` has
    each axis's number of categories, which share it evenly, or 0 for a continuous one.
    """
    axes, counts = len(choices), np.array(choices)
    points = _starts(misses, counts, seed) if axes else np.zeros((1, 0))
    missed = misses(points)
    walking = np.arange(len(points) if axes else 0)
    for _ in range(MOST_STEPS):
        if not len(walking):
            break
        before = np.linalg.norm(missed[walking], axis=1)
        points[walking], missed[walking] = _step(misses, points[walking], missed[walking])
        after = np.linalg.norm(missed[walking], axis=1)
        walking = walking[(after > 1e-7) & (after < 0.999 * before)]
    worst, kept = np.abs(missed).max(1), list[int]()
    for at in worst.argsort():
        if all(np.abs((points[at] - points[other]) * counts.clip(min=1)).max() > APART for other in kept):
            kept.append(at)
    return points[kept[:MOST_ANSWERS]], worst[kept[:MOST_ANSWERS]]


def _starts(misses: Misses, counts: np.ndarray, seed: int) -> np.ndarray:
    # Stretched past the cube, so that its faces and corners, where extremes lie, get their share.
    sample = (1.1 * qmc.Sobol(len(counts), seed=seed).random(SAMPLES) - 0.05).clip(0, 1)
    scale = counts.clip(min=1)  # puts categories a whole axis apart
    middles = (np.floor(sample * scale).clip(max=scale - 1) + 0.5) / scale
    sample = np.unique(np.where(counts > 0, middles, sample), axis=0)
    sizes = np.linalg.norm(misses(sample), axis=1)
    # A point with too few neighbours in its own categories gets the number len(sample) for the others.
    bound = 0.99 if counts.any() else np.inf
    neighbours = KDTree(sample * scale).query(sample * scale, k=5, distance_upper_bound=bound)[1]
    valleys = np.flatnonzero(sizes <= np.append(sizes, np.inf)[neighbours].min(1))
    return sample[valleys[sizes[valleys].argsort()[:MOST_STARTS]]]


def _step(misses: Misses, points: np.ndarray, missed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    def at(batches: np.ndarray) -> np.ndarray:
        return misses(batches.reshape(-1, points.shape[1])).reshape(*batches.shape[:2], -1)

    nudges = np.where(points > 0.5, -NUDGE, NUDGE)[..., None]
    slopes = (at(points[:, None] + nudges * np.eye(points.shape[1])) - missed[:, None]) / nudges
    downhill = -(slopes @ missed[..., None])[..., 0]
    slopes[((points <= 0) & (downhill < 0)) | ((points >= 1) & (downhill > 0))] = 0  # held by a face
    step = -missed[:, None] @ np.linalg.pinv(slopes, 1e-6)
    step /= np.abs(step).max(2, keepdims=True).clip(min=1)
    trials = (points[:, None] + FRACTIONS[:, None] * step).clip(0, 1)
    found = at(trials)
    best = np.arange(len(points)), np.linalg.norm(found, axis=2).argmin(1)
    return trials[best], found[best]
