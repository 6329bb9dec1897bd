"""A table's rows as numbers."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from zsl.storage import stored


@stored("table_rows", "conditions", "inputs", "given_conditions")
@dataclass
class Rows:
    """`conditions` and `inputs` run from 0 to 1 over the measured range. A category is a column a value."""

    conditions: Tensor
    inputs: Tensor
    given_conditions: Tensor  # in their own units, for the parts that choose their own axes

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.conditions[index], self.inputs[index], self.given_conditions[index])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(*map(torch.cat, zip(vars(self).values(), vars(other).values(), strict=True)))

    def pooled(self) -> Tensor:
        return torch.cat([self.conditions, self.inputs], 1)

    def tasks(self) -> Tensor:
        """Each row's task, numbered from 0 in the order of the conditions."""
        return distinct(self.conditions)[1]

    def blocks(self, size: int) -> list["Rows"]:
        return [self[start : start + size] for start in range(0, len(self), size)]


def distinct(values: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows in order, and which of them each row is. It is far quicker than `unique(dim=0)`."""
    which = torch.zeros(len(values), dtype=torch.long, device=values.device)
    for column in values.T:
        which = (which * len(values) + column.unique(return_inverse=True)[1]).unique(return_inverse=True)[1]
    found = values.new_empty(int(which.max()) + 1, values.shape[1])
    found[which] = values
    return found, which


def members(tasks: Tensor) -> tuple[Tensor, ...]:
    """The row numbers of each task."""
    return tasks.argsort(stable=True).split(tasks.bincount().tolist())


def shuffled(count: int, seed: int, device: torch.device) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed)).to(device)


def thinned(tasks: Tensor, most: int, seed: int, fewest_a_task: int = 4) -> Tensor:
    """The numbers of at most `most` rows: from as many tasks as can keep a few rows each."""
    order = shuffled(len(tasks), seed, tasks.device)
    if len(tasks) <= most:
        return order
    counts = tasks.bincount()
    order = order[tasks[order].argsort(stable=True)]
    place = torch.arange(len(tasks), device=tasks.device) - (counts.cumsum(0) - counts)[tasks[order]]
    turn = (place // fewest_a_task) * len(counts) + shuffled(len(counts), seed, tasks.device)[tasks[order]]
    return order[turn.argsort(stable=True)[:most]]
