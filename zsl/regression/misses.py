"""How the stack misses a new task: a Gaussian process, learned from the held-out tasks' misses."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from zsl.arrays import as_numpy
from zsl.errors import ZslError
from zsl.regression.covariance import Priors, Settings, length_prior, matern, misfit, most_probable
from zsl.regression.rows import Rows, members, shuffled
from zsl.regression.stack import Estimates, HeldOut
from zsl.storage import stored

MOST_TASKS, MOST_ROWS_A_TASK = 400, 32
QUANTILES = 201
# The band's quantile is a blend of the measured one and Student's, which counts as this many tasks.
PRIOR_TASKS = 10
# A sign below this share of its usual value counts as that much.
LEAST_SIGN = 0.1
# A measurement is trusted no further than these shares of the usual miss, and of the miss expected at it. Or
# a slight surprise where all tasks agree, as at the lowest speeds, would be magnified across the range.
USUAL_DISTRUST, OWN_DISTRUST = 0.3, 0.3
# Between measured values of an input that lie `WIDE` of its axis apart, the curve may bow like a parabola:
# across the whole axis, by a quarter of `BOW` times the output's deviation.
WIDE, BOW = 0.12, 2.5
# A straight line climbs about this many of its deviations across an input's range, and may go on beyond it.
CLIMB = 3
# A new measurement tells of such a bow, or of the curve beyond the range, this far along an input's axis.
UNSEEN_LENGTH = 0.3


@dataclass
class Doubts:
    """Rows, the stack's mean there, and the deviations of its miss."""

    rows: Rows
    mean: Tensor
    sizes: Tensor  # (rows, 3): offset, curve and noise
    unseen: Tensor  # at inputs that no task was measured at

    def __getitem__(self, index: Tensor | slice) -> "Doubts":
        return Doubts(self.rows[index], self.mean[index], self.sizes[index], self.unseen[index])

    @property
    def miss(self) -> Tensor:
        """Of the part that measurements can teach."""
        return self.sizes[:, :2].norm(dim=1).hypot(self.unseen)

    @property
    def noise(self) -> Tensor:
        return self.sizes[:, 2]


@stored(
    "stack_misses",
    *("unit", "spread", "signed", "usual", "settings", "reach", "quantiles", "tasks", "ends", "stretches"),
)
class Misses:
    """miss = an offset + a smooth curve, both the task's own, + noise.

    The size of each differs from row to row. It is a product of powers of three signs of trouble (the
    Gaussian process's doubt, the parts' disagreement and the output itself), and tilts along each input. The
    band is this process's deviation, and an update is its mean given the new rows.
    """

    def fit(self, rows: Rows, y: Tensor, nominal: Tensor, held_out: HeldOut, seed: int) -> "Misses":
        """`nominal` has each row's task, with near-equal ones as one."""
        self.ends, self.stretches = tuple(rows.pooled().aminmax(dim=0)), _wide_stretches(rows.inputs)
        rows, y, nominal = rows[held_out.numbers], y[held_out.numbers], nominal[held_out.numbers]
        estimates = held_out.estimates
        missed, self.spread = y - estimates.mean, y.std(correction=0)
        self.unit = missed.square().mean().sqrt().clamp(min=1e-9 * y.abs().max() + 1e-100)
        self.signed = bool(y.min() < 0 or y.max() == 0)
        self.usual = self._signs(estimates).mean(0).clamp(min=1e-300)
        tasks = members(nominal.unique(return_inverse=True)[1])
        self.tasks, self.reach = (
            len(tasks),
            _spacing(rows.conditions[torch.stack([own[0] for own in tasks])]) / 2,
        )
        chosen = [tasks[at] for at in shuffled(len(tasks), seed, y.device)[:MOST_TASKS].tolist()]
        chosen = [own[shuffled(len(own), seed, y.device)[:MOST_ROWS_A_TASK]] for own in chosen]
        index = pad_sequence(chosen, batch_first=True, padding_value=-1)
        signs, inputs, real = self._signs(estimates)[index], rows.inputs[index], index >= 0

        def loss(settings: Settings) -> Tensor:
            sizes = self._sizes(settings, signs, inputs) * real[..., None]
            noise = torch.where(real, sizes[..., 2].square(), 1).diag_embed()
            covariance = _within_task(settings, inputs, inputs, sizes, sizes) + noise
            return misfit(covariance, missed[index] / self.unit * real)

        constant = y.max() == y.min()  # it was never missed, so any miss is news and not noise
        self.settings, _ = most_probable(
            lambda each: ~constant * loss(each), _priors(rows.inputs.shape[1]), y
        )
        if constant:
            self.settings["sizes"] = y.new_tensor([10, 3, 1])
        scores = as_numpy(missed.abs() / self.doubts(rows, estimates).sizes.norm(dim=1))
        self.quantiles = np.quantile(scores, np.linspace(0, 1, QUANTILES))
        return self

    def doubts(self, rows: Rows, estimates: Estimates) -> Doubts:
        """They grow where no held-out task tells: beyond the output's own range, and between inputs."""
        sizes = self.unit * self._sizes(self.settings, self._signs(estimates), rows.inputs)
        low, high = self.ends
        beyond = (rows.pooled() - rows.pooled().clamp(low, high)) / torch.where(high > low, high - low, 1)
        conditions, inputs = beyond.tensor_split([rows.conditions.shape[1]], dim=1)
        sizes[:, 1] = sizes[:, 1].hypot(self.spread * conditions.norm(dim=1))
        column, start, end = self.stretches.T
        places = rows.inputs[:, column.long()]
        bow = BOW * ((places - start) * (end - places)).clamp(min=0).norm(dim=1)
        level = self._signs(estimates)[:, 2] / self.usual[2] + LEAST_SIGN
        unseen = self.spread * (CLIMB * inputs.norm(dim=1)).hypot(bow.clamp(max=1) * level.sqrt())
        return Doubts(rows, estimates.mean, sizes, unseen)

    def covariance(self, a: Doubts, b: Doubts) -> Tensor:
        """Of the misses, without noise. Tasks much closer than the table's own share most of theirs."""
        alike = (-(torch.cdist(a.rows.conditions, b.rows.conditions) / self.reach).square() / 2).exp()
        inputs = a.rows.inputs, b.rows.inputs
        unseen = a.unseen.outer(b.unseen) * matern(*inputs, self.unit.new_tensor(UNSEEN_LENGTH))
        return alike * (_within_task(self.settings, *inputs, a.sizes, b.sizes) + unseen)

    def distrust(self, measured: Doubts) -> Tensor:
        """The variance that a correction allows for in each measurement."""
        return (
            measured.noise.square() + (USUAL_DISTRUST * self.unit) ** 2 + (OWN_DISTRUST * measured.miss) ** 2
        )

    def deviations_for(self, level: float) -> float:
        """How many deviations to each side hold the share `level` of a new task's measurements."""
        if not 0 < level < 1:
            raise ZslError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
        measured = np.interp(level, np.linspace(0, 1, QUANTILES), self.quantiles)
        student = stats.t.ppf((1 + level) / 2, self.tasks)
        blend = (self.tasks * measured + PRIOR_TASKS * student) / (self.tasks + PRIOR_TASKS)
        return float(blend * (1 + 1.5 / self.tasks) ** 0.5)  # the sizes were fitted to these same few tasks

    def _signs(self, estimates: Estimates) -> Tensor:
        """An output of both signs is no better known for being near 0."""
        level = torch.ones_like(estimates.mean) if self.signed else estimates.mean.abs()
        return torch.stack([estimates.deviation, estimates.disagreement, level], 1)

    def _sizes(self, settings: Settings, signs: Tensor, inputs: Tensor) -> Tensor:
        # The search is over positive settings, so powers and tilts are kept as their exponentials.
        powers, tilts = (settings[name].log().view(-1, 3) for name in ("powers", "tilts"))
        logs = (signs / self.usual + LEAST_SIGN).log() @ powers + (inputs.clamp(0, 1) - 0.5) @ tilts
        return settings["sizes"] * logs.clamp(-12, 12).exp()


def _priors(inputs: int) -> Priors:
    return {
        "sizes": ([-1.0, -0.7, -1.0], 1.5),
        "powers": ([0.1] * 6 + [0.5] * 3, 0.12),  # most processes miss more where the output is larger
        "tilts": ([0.0] * 3 * inputs, 2.5 / inputs**0.5),
        "lengths": length_prior(inputs, 0.4),
    }


def _within_task(settings: Settings, a: Tensor, b: Tensor, sizes_a: Tensor, sizes_b: Tensor) -> Tensor:
    offset = sizes_a[..., :1] * sizes_b[..., :1].mT
    return offset + sizes_a[..., 1:2] * sizes_b[..., 1:2].mT * matern(a, b, settings["lengths"])


def _wide_stretches(inputs: Tensor) -> Tensor:
    """Rows of (column, start, end), between neighbouring measured values."""
    levels = inputs.sort(dim=0).values
    at, column = (levels.diff(dim=0) > WIDE).nonzero().T
    return torch.stack([column.to(levels), levels[at, column], levels[at + 1, column]], 1)


def _spacing(conditions: Tensor) -> Tensor:
    """The usual distance from a task to its nearest."""
    apart = torch.cdist(conditions[:: len(conditions) // 500 + 1], conditions)
    return apart.topk(2, largest=False).values[:, 1].median().clamp(min=1e-6)
