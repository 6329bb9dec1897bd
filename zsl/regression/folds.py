"""Which tasks are held out together."""

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.data.splits import deal_into_folds
from zsl.regression.rows import Rows, distinct

FOLDS = 5
# Near-equal tasks differ by this share of the range at most, and by this share of the step between settings.
NEAR, NEAR_STEPS = 0.1, 0.4
# Comparing all pairs of more would cost too much, so they are first rounded to this share of the range.
MOST_TASKS, GRAIN = 3000, 0.01


def nominal_tasks(rows: Rows) -> Tensor:
    """Each row's task, where near-equal ones count as one: a thickness gauged as 0.99 and as 1.02.

    Held out alone, such a task would be predicted from its twin, and a new setting would look easy.
    """
    conditions, task = distinct(rows.conditions)
    if len(conditions) > MOST_TASKS:
        conditions, task = distinct((rows.conditions / GRAIN).round() * GRAIN)
    if not 4 <= len(conditions) <= MOST_TASKS:
        return task
    points = as_numpy(conditions)
    joins = linkage(points, "single")
    # A step to a lone task may lead to an outlier, and one of the whole range to another category.
    steps = joins[(joins[:, :2].min(1) >= len(points)) & (joins[:, 2] < 1 - 1e-9), 2]
    if not steps.any():
        return task
    near = min(NEAR, NEAR_STEPS * np.average(steps, weights=steps))
    groups = fcluster(linkage(points, "complete"), near, "distance")
    first = np.unique(groups, return_index=True)[1][groups - 1]  # so that they keep their order
    return torch.from_numpy(first).to(task).unique(return_inverse=True)[1][task]


def task_folds(tasks: Tensor, seed: int, folds: int = FOLDS) -> Tensor:
    """Each row's fold. A task stays whole."""
    fold_of = torch.empty(int(tasks.max()) + 1, dtype=torch.long)
    for fold, dealt in enumerate(deal_into_folds(len(fold_of), min(folds, len(fold_of)), seed)):
        fold_of[torch.as_tensor(dealt)] = fold
    return fold_of.to(tasks.device)[tasks]
