"""Finding the points of a unit cube at which some misses vanish."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

SAMPLES, MOST_STARTS, MOST_STEPS, MOST_ANSWERS = 1024, 24, 30, 10
NUDGE = 1e-4
# The step lengths tried at once. With 0 among them, the miss never grows.
FRACTIONS = np.array([0, 1, 0.5, 0.2, 0.05, 0.01, 2])
# Answers nearer than this along every axis are one.
APART = 0.02

Misses = Callable[[np.ndarray], np.ndarray]  # (points, axes) → (points, targets)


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
