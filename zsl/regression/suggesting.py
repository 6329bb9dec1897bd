"""Which rows to measure next."""

from collections.abc import Sequence

import torch
from torch import Tensor

from zsl.regression.output import OutputModel
from zsl.regression.rows import Rows, shuffled

# Of more candidates than this, a sample stands for all where the error is counted.
MOST_JUDGED = 500


def most_telling(outputs: Sequence[OutputModel], candidates: Rows, count: int, seed: int) -> list[int]:
    """One by one, the candidate that would remove most of the squared error expected over all of them."""
    judged = shuffled(len(candidates), seed, candidates.inputs.device)[:MOST_JUDGED]
    plans = [_Plan(output, candidates, judged) for output in outputs]
    chosen: list[int] = []
    for _ in range(count):
        gains = torch.stack([plan.gains() for plan in plans]).sum(0)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        for plan in plans:
            plan.add(chosen[-1])
    return chosen


class _Plan:
    """What would be left of one output's doubts. That depends on where it is measured, not on the values."""

    def __init__(self, output: OutputModel, candidates: Rows, judged: Tensor) -> None:
        self.misses, self.doubts, self.judged = output.misses, output.doubts(candidates), judged
        self.explained = output.explained(self.doubts)
        self.left = self._left(judged)

    def gains(self) -> Tensor:
        """In units of the output's own variance, so that outputs can be added up."""
        return (self.left.square().sum(0) / self._variances()) / self.misses.spread.hypot(
            self.misses.unit
        ) ** 2

    def add(self, row: int) -> None:
        told = self._left(self.judged.new_tensor([row])) / self._variances()[row].sqrt()
        self.explained = torch.cat([self.explained, told])
        self.left -= told[0, self.judged, None] * told

    def _left(self, rows: Tensor) -> Tensor:
        return (
            self.misses.covariance(self.doubts[rows], self.doubts)
            - self.explained[:, rows].T @ self.explained
        )

    def _variances(self) -> Tensor:
        unexplained = self.doubts.miss.square() - self.explained.square().sum(0)
        return unexplained.clamp(min=0) + self.misses.distrust(self.doubts)
