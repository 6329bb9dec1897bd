"""Which runs are held out together, and which stand for a table that is too large."""

import numpy as np
import pandas as pd
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.data.splits import deal_into_folds
from zsl.regression.columns import Layout

FOLDS = 5
# Near-equal tasks differ by this share of the range at most, and by this share of the step between settings.
NEAR, NEAR_STEPS = 0.1, 0.4
# Fewer runs of a task would not show the shape of its own curve.
RUNS_A_TURN = 8


def distinct(values: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows in order, and which of them each row is. It is far quicker than `unique(dim=0)`."""
    which = torch.zeros(len(values), dtype=torch.long, device=values.device)
    for column in values.T:
        which = (which * len(values) + column.unique(return_inverse=True)[1]).unique(return_inverse=True)[1]
    found = values.new_empty(int(which.max()) + 1 if len(values) else 0, values.shape[1])
    found[which] = values
    return found, which


def nominal_tasks(x: Tensor, layout: Layout) -> np.ndarray:
    """Each run's task, where near-equal ones count as one: a thickness gauged as 0.99 and as 1.02.

    Held out alone, such a task would be predicted from its twin, and a new setting would look easy.
    """
    points, task = map(as_numpy, distinct(x[:, : layout.conditions]))
    if len(points) < 4:
        return task
    joins = linkage(points, "single")
    # A step to a lone task may lead to an outlier, and one of the whole range to another category.
    steps = joins[(joins[:, :2].min(1) >= len(points)) & (joins[:, 2] < 1 - 1e-9), 2]
    if not steps.any():
        return task
    near = min(NEAR, NEAR_STEPS * np.average(steps, weights=steps))
    return pd.factorize(fcluster(linkage(points, "complete"), near, "distance"))[0][task]


def folds_of(groups: np.ndarray, seed: int) -> list[np.ndarray]:
    """The runs of each fold. A group stays whole, and a lone group gives no fold."""
    count = groups.max() + 1
    dealt = deal_into_folds(count, min(FOLDS, count), seed) if count > 1 else []
    return [np.flatnonzero(np.isin(groups, fold)) for fold in dealt]


def fair_order(x: Tensor, y: Tensor, layout: Layout, seed: int) -> np.ndarray:
    """The runs in an order whose every beginning is a fair sample: the tasks take turns of a few runs.

    It comes from hashes of the settings, so the order in which the runs were given plays no part.
    """

    def shuffling(values: Tensor) -> np.ndarray:
        hashes = pd.util.hash_pandas_object(pd.DataFrame(as_numpy(values) + 0).assign(seed=seed), index=False)
        return pd.util.hash_array(hashes.to_numpy())

    runs = pd.DataFrame({"task": shuffling(x[:, : layout.conditions]), "run": shuffling(x), "y": as_numpy(y)})
    runs = runs.assign(repeat=pd.util.hash_array(runs.y.to_numpy() + 0)).sort_values(["run", "repeat"])
    runs["turn"] = runs.groupby("task").cumcount() // RUNS_A_TURN
    return runs.sort_values(["turn", "task", "run", "repeat"]).index.to_numpy(copy=True)
