"""A kernel on weighted bags of terms, which stay sparse."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from zsl.storage import stored

Bag: TypeAlias = tuple[np.ndarray, np.ndarray]  # term numbers, and their weights


@stored("bag_kernel", "idf", "terms_", "weights_", "seen_")
@dataclass
class BagKernel:
    """The cosine about the seen classes' mean, over the terms that they have: (m bags) -> (m, n).

    Each term is weighted by 1 + ln((1 + n) / (1 + the seen classes that have it)), to the power `idf`.
    """

    idf: float
    terms_: np.ndarray = field(init=False, repr=False, compare=False)
    weights_: np.ndarray = field(init=False, repr=False, compare=False)
    seen_: tuple[np.ndarray, ...] = field(init=False, repr=False, compare=False)  # a CSR matrix's arrays

    def fit(self, bags: Sequence[Bag]) -> "BagKernel":
        fitted = copy(self)
        fitted.terms_, classes = np.unique(np.concatenate([terms for terms, _ in bags]), return_counts=True)
        fitted.weights_ = (1 + np.log((1 + len(bags)) / (1 + classes))) ** self.idf
        seen = fitted._unit_rows(bags)
        fitted.seen_ = seen.data, seen.indices, seen.indptr
        return fitted

    def compare(self, bags: Sequence[Bag]) -> Tensor:
        seen = csr_array(self.seen_, shape=(len(self.seen_[2]) - 1, len(self.terms_)))
        new, mean = self._unit_rows(bags), seen.sum(0) / seen.shape[0]
        centred = (new @ seen.T).toarray() - (new @ mean)[:, None] - seen @ mean + mean @ mean
        return torch.from_numpy(centred * _scales(new, mean)[:, None] * _scales(seen, mean)).float()

    def knows(self, bags: Sequence[Bag]) -> np.ndarray:
        """Whether each bag has a term of the seen classes."""
        return np.diff(self._unit_rows(bags).indptr) > 0

    def _unit_rows(self, bags: Sequence[Bag]) -> csr_array:
        terms, values = (np.concatenate(each) for each in zip(*bags, strict=True))
        rows = np.repeat(np.arange(len(bags)), [len(bag[0]) for bag in bags])
        columns = np.searchsorted(self.terms_, terms)
        known = np.searchsorted(self.terms_, terms, side="right") > columns
        rows, columns = rows[known], columns[known]
        values = values[known] * self.weights_[columns]
        values = values / np.sqrt(np.bincount(rows, values**2, len(bags)))[rows]
        return csr_array((values, (rows, columns)), shape=(len(bags), len(self.terms_)))


def _scales(unit_rows: csr_array, mean: np.ndarray) -> np.ndarray:
    """1 / the distance from the mean. It is 0 for an empty bag, and for the mean, which has no direction."""
    squared = 1 - 2 * (unit_rows @ mean) + mean @ mean
    return ((np.diff(unit_rows.indptr) > 0) & (squared > 1e-6)) / np.sqrt(squared.clip(1e-6))
