"""Boosted trees, grown by scikit-learn and read with ramps in place of steps."""

from typing import Any

import numpy as np
import torch
from sklearn.ensemble import GradientBoostingRegressor
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.regression.rows import Rows
from zsl.storage import stored

RATE = 0.1
# A table of more rows than this earns more and deeper trees, each from this many rows at most.
MANY_ROWS = 5000
MOST_COLUMNS_A_SPLIT = 16


@stored("boosted_trees", "start", "columns", "lows", "widths", "leaves")
class Boosting:
    """Each split passes evenly from one measured value to the next, so that `solve` finds no jump.

    At measured values it predicts as scikit-learn does. The trees are kept as tensors, which a model's file
    can hold: a tree is a row of its splits, level by level, and a row of its leaves.
    """

    def fit(self, rows: Rows, y: Tensor, seed: int) -> "Boosting":
        x, spread = as_numpy(rows.pooled()).astype(np.float32), float(y.std(correction=0)) or 1.0
        grown = grow(x, as_numpy(y - y.mean()) / spread, seed)
        trees = [_filled_out(tree.tree_, grown.max_depth) for tree in grown.estimators_[:, 0]]
        columns, thresholds, leaves = map(np.array, zip(*trees, strict=True))
        lows, highs = np.zeros_like(thresholds), np.ones_like(thresholds)
        for column in np.unique(columns[np.isfinite(thresholds)]):
            levels, here = np.unique(x[:, column]), (columns == column) & np.isfinite(thresholds)
            above = np.searchsorted(levels.astype(np.float64), thresholds[here], side="right")
            lows[here], highs[here] = levels[above - 1], levels[above]
        self.start, self.columns = y.mean(), torch.from_numpy(columns).to(y.device)
        self.lows, self.widths, self.leaves = (
            torch.from_numpy(each).to(y) for each in (lows, highs - lows, RATE * spread * leaves)
        )
        return self

    def predict(self, rows: Rows) -> Tensor:
        x, values = rows.pooled(), self.leaves[..., None]
        while (count := values.shape[1] // 2) > 0:  # from the leaves up
            level = slice(count - 1, 2 * count - 1)
            right = (x.T[self.columns[:, level]] - self.lows[:, level, None]) / self.widths[:, level, None]
            values = torch.lerp(values[:, ::2], values[:, 1::2], right.clamp_(0, 1))
        return self.start + values[:, 0].sum(0)


def grow(x: np.ndarray, y: np.ndarray, seed: int) -> GradientBoostingRegressor:
    many = len(y) > MANY_ROWS
    return GradientBoostingRegressor(
        n_estimators=250 if many else 150,
        max_depth=6 if many else 4,
        learning_rate=RATE,
        subsample=min(0.7, MANY_ROWS / len(y)) if len(y) > 2 else 1.0,
        max_features=min(x.shape[1], MOST_COLUMNS_A_SPLIT),
        init="zero",
        random_state=seed,
    ).fit(x, y)


def _filled_out(tree: Any, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tree's columns, thresholds and leaves. A branch that ends early splits into two copies of itself."""
    nodes, splits, ends = np.zeros(1, dtype=int), [], tree.children_left < 0
    children = np.where(ends, np.arange(len(ends)), [tree.children_left, tree.children_right]).T
    for _ in range(depth):
        splits.append(nodes)
        nodes = children[nodes].ravel()
    at = np.concatenate(splits)
    return tree.feature[at].clip(min=0), np.where(ends, np.inf, tree.threshold)[at], tree.value[nodes, 0, 0]
