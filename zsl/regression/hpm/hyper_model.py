"""The hyper-model: from conditions to a shape, through the scales, the shape model and a head."""

from dataclasses import dataclass

import torch
from sklearn.base import clone
from torch import Tensor

from zsl.errors import ZslError
from zsl.regression.hpm.band import Band
from zsl.regression.hpm.heads import GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.heads.base import Head, KernelHead
from zsl.regression.hpm.heads.inverted import Inverted
from zsl.regression.hpm.scales import Scale
from zsl.regression.hpm.selection import Names, relative_error, select
from zsl.regression.hpm.shapes import ShapeModel, sample_landmarks, truncate_held_out
from zsl.storage import stored

# Dropping modes must cut the held-out error by this share, or else change nothing.
TRUNCATION_GAIN = 0.1


@dataclass(frozen=True)
class Search:
    """What may be chosen. A `head` of None is any built-in one."""

    head: Head | None
    n_components: int | float | None
    inverse: bool
    condition_scales: list[list[str]]  # for each condition
    output_scales: list[Names]  # each names a scale for every channel


@stored("hyper_model", "condition_scale", "output_scale", "shape_model", "head", "band", "dropped")
class HyperModel:
    """Learns the shapes (tasks, landmarks, channels) of tasks with conditions (tasks, k)."""

    def fit(self, conditions: Tensor, shapes: Tensor, search: Search) -> Tensor:
        """Returns each task's shape as predicted without it."""
        # Only a forward kernel head leaves tasks out in closed form, so those choose the scales for the rest.
        own = [search.head] if isinstance(search.head, KernelHead) and not search.inverse else None
        choice = select(conditions, shapes, search.condition_scales, search.output_scales, own)
        self.condition_scale = Scale(choice.condition_scales, conditions)
        self.output_scale = Scale(choice.output_scales, shapes)
        x, scaled = self.condition_scale.apply(conditions), self.output_scale.apply(shapes)
        self.shape_model = ShapeModel(scaled)
        y, rank = self.shape_model.parameters(scaled), len(self.shape_model.modes)
        asked = None if search.n_components is None else self.shape_model.count(search.n_components)

        head: Head
        if rank == 0:  # every task has the same shape
            head, count, held_out = Polynomial(0), 0, y
        elif search.inverse:
            head, count, held_out = self._best_inverse(x, y, shapes, search.head, asked)
        else:
            head = search.head or choice.head
            _require_tasks(head, x)
            count, held_out = self._truncate(y, head.held_out(x, y), shapes, asked)
        self.head = clone(head).fit(x, y[:, :count])
        predicted = self.shape_model.shapes(held_out)
        self.band = Band(self.head, x, y, scaled - predicted)
        self.shape_model.keep(count)
        lost = shapes - self.output_scale.undo(self.shape_model.shapes(y[:, :count]))
        self.dropped = lost.square().mean(0).sqrt()
        return self.output_scale.undo(predicted)

    def shapes(self, conditions: Tensor) -> Tensor:
        return self.output_scale.undo(self._scaled_shapes(conditions))

    def limits(self, condition: Tensor, level: float) -> tuple[Tensor, Tensor]:
        """The shapes below and above, between which the share `level` of the truth should lie."""
        middle = self._scaled_shapes(condition[None])[0]
        width = self.band.width(self.condition_scale.apply(condition[None]), level)
        ends = self.output_scale.undo(torch.stack([middle - width, middle + width]))
        return ends.amin(0), ends.amax(0)

    def mode(self, number: int, deviations: float) -> Tensor:
        """The mean shape, moved along one mode by so many of its standard deviations."""
        shares = self.shape_model.shares
        parameters = torch.zeros_like(shares)
        parameters[number] = deviations / 2 * (shares[number] / shares[0]).sqrt()
        return self.output_scale.undo(self.shape_model.shapes(parameters))

    def _scaled_shapes(self, conditions: Tensor) -> Tensor:
        return self.shape_model.shapes(self.head.predict(self.condition_scale.apply(conditions)))

    def _error(self, parameters: Tensor, shapes: Tensor) -> Tensor:
        few = sample_landmarks(shapes)
        return relative_error(self.output_scale.undo(self.shape_model.thinned().shapes(parameters)), few, few)

    def _truncate(self, y: Tensor, held_out: Tensor, shapes: Tensor, asked: int | None) -> tuple[int, Tensor]:
        """How many modes to keep, and the held-out parameters cut to those."""
        rank = y.shape[1]
        usual = sorted({*range(1, min(rank, 16)), *(rank >> half for half in range(3))} - {0})
        counts = [asked] if asked else usual
        cut = truncate_held_out(y, held_out, counts)
        errors = self._error(cut, shapes)
        # Tasks at the edges are missed by far more than a target inside, which needs the small modes.
        harmless = (errors / errors[-1] - 1).abs().flip(0).cummax(0).values.flip(0) < 1e-6
        helps = errors.min() < (1 - TRUNCATION_GAIN) * errors[-1]
        best = int(errors.argmin() if helps else harmless.int().argmax())
        return counts[best], cut[best]

    def _best_inverse(
        self, x: Tensor, y: Tensor, shapes: Tensor, inner: Head | None, asked: int | None
    ) -> tuple[Head, int, Tensor]:
        counts = [asked] if asked else sorted({min(x.shape[1] + more, y.shape[1]) for more in (0, 2, 6)})
        heads = [inner] if inner else [GaussianProcess(), Polynomial(1), Polynomial(2), RadialBasis()]
        _require_tasks(heads[0], y[:, : counts[0]])
        tried = [
            (Inverted(head), count, Inverted(head).held_out(x, y[:, :count]))
            for count in counts
            for head in heads
            if head.tasks_needed(y[:, :count]) <= len(x)
        ]
        return min(tried, key=lambda each: float(self._error(each[2], shapes)))


def _require_tasks(head: Head, x: Tensor) -> None:
    if (needed := head.tasks_needed(x)) > len(x):
        raise ZslError(
            f"Too few tasks: the head ({head}) needs {needed} for {x.shape[1]} variables, and there are "
            f"{len(x)}. Add tasks, or use a simpler head or 'auto'."
        )
