"""The model of one output: the stack, corrected by whatever was measured at the setting asked about."""

from copy import copy

import torch
from torch import Tensor

from zsl.regression.covariance import factorise
from zsl.regression.misses import Doubts, Misses
from zsl.regression.output_axis import OutputAxis
from zsl.regression.rows import Rows, members, shuffled
from zsl.regression.stack import HeldOut, Stack
from zsl.storage import stored

# A correction rests on this many rows at most: of the task itself, and of the latest updates.
MOST_OWN_ROWS, MOST_UPDATES = 200, 2000
ROWS_AT_ONCE = 2048
# New rows that surprise the model widen its band. Its earlier belief counts as this many rows.
PRIOR_ROWS = 4
# A measurement is suspect if it is missed by this many deviations, and by this share of the output's range.
SUSPECT_DEVIATIONS, SUSPECT_SHARE = 8, 0.1


@stored("output_model", "top", "stack", "misses", "rows", "y", "fitted_rows")
class OutputModel:
    """`rows` and `y` are the measurements: first `fitted_rows` from the fit, and then the updates.

    `y`, the stack and the misses are on the output's `axis`. Predictions and bands are in its own units.
    """

    def fit(self, rows: Rows, y: Tensor, nominal: Tensor, folds: Tensor, seed: int) -> HeldOut:
        self.top, self.stack = OutputAxis.of(y).top, Stack()
        y = self.axis.encode(y)
        held_out = self.stack.fit(rows, y, folds, seed)
        self.misses = Misses().fit(rows, y, nominal, held_out, seed)
        order = shuffled(len(y), seed, y.device)  # so that a task's first rows are a fair sample of it
        self.rows, self.y, self.fitted_rows = rows[order], y[order], len(y)
        return held_out

    @property
    def axis(self) -> OutputAxis:
        return OutputAxis(self.top)

    def updated(self, rows: Rows, y: Tensor) -> "OutputModel":
        """A copy, which shares the fitted parts."""
        other = copy(self)
        other.rows, other.y = self.rows + rows, torch.cat([self.y, self.axis.encode(y)])
        return other

    def predict(self, rows: Rows) -> Tensor:
        return self.axis.decode(self._mean(rows))

    def predict_parts(self, rows: Rows) -> dict[str, Tensor]:
        parts = self.stack.predict_parts(rows) if len(rows) else dict.fromkeys(self.stack.parts, self.y[:0])
        return {name: self.axis.decode(values) for name, values in parts.items()}

    def band(self, rows: Rows, level: float) -> tuple[Tensor, Tensor]:
        mean, deviation = self._corrected(rows) if len(rows) else (self.y[:0], self.y[:0])
        return self.band_around(mean, deviation, level)

    def band_around(self, mean: Tensor, deviation: Tensor, level: float) -> tuple[Tensor, Tensor]:
        reach = self.misses.deviations_for(level) * deviation
        return self.axis.decode(self._keep_sign(mean - reach)), self.axis.decode(mean + reach)

    def miss_of(self, rows: Rows, target: float) -> Tensor:
        """How far the predictions are from `target`, as a share of the range, or as a ratio's logarithm."""
        missed = self._mean(rows) - self.axis.encode(self.y.new_tensor(target))
        span = (self.stack.high - self.stack.low).maximum(self.misses.unit / 100)
        return missed if self.axis.is_logarithmic else missed / span

    def suspect(self, rows: Rows, y: Tensor) -> Tensor:
        """Which of these measurements are too far from their predictions to be taken on trust."""
        mean, deviation = self._corrected(rows)
        least = SUSPECT_SHARE * (self.stack.high - self.stack.low)
        return (self.axis.encode(y) - mean).abs() > least.maximum(SUSPECT_DEVIATIONS * deviation)

    def doubts(self, rows: Rows) -> Doubts:
        return self.misses.doubts(rows, self.stack.estimates(rows))

    def explained(self, asked: Doubts) -> Tensor:
        """E (measurements, asked), where EᵀE is the covariance of the misses that is already explained."""
        own = [measured for _, measured in self._own_rows(asked.rows)]
        own = [measured[: MOST_UPDATES // len(own) + 1] for measured in own]
        numbers = torch.cat([self._updates(), *own])
        if not len(numbers):
            return asked.mean.new_zeros(0, len(asked.mean))
        known = self.doubts(self.rows[numbers])
        return _solve(self._factor(known), self.misses.covariance(known, asked))

    def _mean(self, rows: Rows) -> Tensor:
        if not len(rows):  # `solve` may find nothing
            return self.y[:0]
        nothing_known = len(self.y) == self.fitted_rows and not self._own_rows(rows)
        return self.stack.predict(rows) if nothing_known else self._corrected(rows)[0]

    def _corrected(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """The mean and a measurement's deviation, given the updates and the table's rows of the same task."""
        asked, groups, updates = self.doubts(rows), self._own_rows(rows), self._updates()
        mean, deviation = asked.mean.clone(), asked.miss.hypot(asked.noise)
        numbers = torch.cat([updates, *(measured for _, measured in groups)])
        if not len(numbers):
            return mean, deviation
        known, missed = self.doubts(self.rows[numbers]), self.y[numbers]
        missed, elsewhere = missed - known.mean, torch.ones_like(mean, dtype=torch.bool)
        sizes = [len(updates), *(len(measured) for _, measured in groups)]
        shared, *own = torch.arange(len(numbers), device=mean.device).split(sizes)
        for (here, _), places in zip(groups, own, strict=True):
            used, elsewhere[here] = torch.cat([shared, places]), False
            mean[here], deviation[here] = self._given(known[used], missed[used], asked[here], len(shared))
        if len(shared) and elsewhere.any():
            found = self._given(known[shared], missed[shared], asked[elsewhere], len(shared))
            mean[elsewhere], deviation[elsewhere] = found
        return self._keep_sign(mean), deviation

    def _given(self, known: Doubts, missed: Tensor, asked: Doubts, updates: int) -> tuple[Tensor, Tensor]:
        """Ordinary conditioning. The first `updates` known rows are new, and may widen the doubts."""
        factor, means, deviations = self._factor(known), [], []
        surprises = _solve(factor, missed[:, None])[:, 0]
        excess = (PRIOR_ROWS + surprises[:updates].square().sum()) / (PRIOR_ROWS + updates) - 1
        for start in range(0, len(asked.mean), ROWS_AT_ONCE):
            block = asked[start : start + ROWS_AT_ONCE]
            explained = _solve(factor, self.misses.covariance(known, block))
            share = (explained.square().sum(0) / block.miss.square()).clamp(max=1)
            variance = (1 - share) * block.miss.square() + block.noise.square()
            means.append(block.mean + surprises @ explained)
            deviations.append((variance * (1 + share * excess.clamp(min=0))).sqrt())
        return torch.cat(means), torch.cat(deviations)

    def _factor(self, known: Doubts) -> Tensor:
        return factorise(self.misses.covariance(known, known) + self.misses.distrust(known).diag())

    def _updates(self) -> Tensor:
        return torch.arange(self.fitted_rows, len(self.y), device=self.y.device)[-MOST_UPDATES:]

    def _own_rows(self, rows: Rows) -> list[tuple[Tensor, Tensor]]:
        """For each task of `rows` that the fit saw: its numbers in `rows`, and in `self.rows`."""
        fitted, asked = (self.rows[: self.fitted_rows] + rows).tasks().split([self.fitted_rows, len(rows)])
        both = asked.unique()[torch.isin(asked.unique(), fitted)].tolist()
        if not both:
            return []
        here, measured = members(asked), members(fitted)
        return [(here[task], measured[task][:MOST_OWN_ROWS]) for task in both]

    def _keep_sign(self, values: Tensor) -> Tensor:
        return torch.where(self.y.min() < 0, values, values.clamp(min=0))


def _solve(factor: Tensor, values: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(factor, values, upper=False)
