"""L-BFGS in a few large operations. torch's own takes a hundred small ones a step, and a dozen waits."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

MEMORY = 10  # steps
MAX_TRIALS = 25  # in a line search
FLAT_ENOUGH = 0.9  # a line search ends where the slope is under this share of the first one


class Evaluation(NamedTuple):
    terms: dict[str, float]  # of the loss, with their "total"
    gradient: Tensor


class _Trial(NamedTuple):
    length: float
    loss: float
    slope: float


class CompactLBFGS(torch.optim.Optimizer):
    """Minimises a strictly convex loss of one parameter.

    The usual two loops over past steps are two small triangular systems (Byrd, Nocedal and Schnabel, 1994).
    The host waits only for the loss and the slope of each trial in the line search.
    """

    def __init__(self, parameter: Tensor) -> None:
        super().__init__([parameter], {})
        self.parameter, self.count = parameter, 0
        # Rings of the last steps and of the changes in the gradient over them, and each step's product with
        # its own change and the later ones.
        self.steps, self.changes = parameter.new_zeros(2, MEMORY, parameter.numel())
        self.products = parameter.new_zeros(MEMORY, MEMORY)
        self.here: Evaluation | None = None

    @torch.no_grad()
    def step(self, closure: Callable[[], Evaluation]) -> Evaluation:  # type: ignore[override]
        """`closure` evaluates the loss at the parameter. If no trial lowers it, the parameter stays."""
        here = self.here or closure()
        origin, gradient = self.parameter.clone(), here.gradient.flatten()
        direction = self._direction(gradient)
        length, self.here = self._line_search(closure, here, origin, direction)
        if length:
            self._remember(length * direction, self.here.gradient.flatten() - gradient)
        else:
            self.parameter.copy_(origin)
            self.count = 0
        return self.here

    def _line_search(
        self, closure: Callable[[], Evaluation], here: Evaluation, origin: Tensor, direction: Tensor
    ) -> tuple[float, Evaluation]:
        """A length that meets the strong Wolfe conditions, or 0. The slope of a convex loss only rises."""
        first = _Trial(0.0, here.terms["total"], float(here.gradient.flatten() @ direction))
        short, long, length = first, None, 1.0  # the nearest trials on each side of the minimum
        for _ in range(MAX_TRIALS):
            if not -first.slope * length > torch.finfo(direction.dtype).eps * abs(first.loss):
                break  # rounding would hide the gain
            torch.add(origin, direction.view_as(origin), alpha=length, out=self.parameter)
            there = closure()
            trial = _Trial(length, there.terms["total"], float(there.gradient.flatten() @ direction))
            if trial.loss < first.loss and abs(trial.slope) <= -FLAT_ENOUGH * first.slope:
                return length, there
            earlier = short
            short, long = (trial, long) if trial.slope < 0 and trial.loss < first.loss else (short, trial)
            if long is None:
                length = _cubic_minimum(earlier, short, 1.01 * length, 10 * length)
            else:
                margin = (long.length - short.length) / 10  # so that the two close in
                least = short.length + margin if short.length else 0  # the first try may be far too long
                length = _cubic_minimum(short, long, least, long.length - margin)
        return 0.0, here

    def _remember(self, step: Tensor, change: Tensor) -> None:
        at = self.count % MEMORY
        self.steps[at], self.changes[at], self.products[at] = step, change, 0
        self.products[:, at] = self.steps @ change
        self.count += 1

    def _direction(self, gradient: Tensor) -> Tensor:
        if self.count == 0:
            return -gradient
        used, latest = slice(self.count), (self.count - 1) % MEMORY
        steps, changes, products = self.steps[used], self.changes[used], self.products[used, used]
        inverse = torch.linalg.inv_ex(products.double()).inverse.to(steps)
        backwards = inverse @ (steps @ gradient)
        scale = products[latest, latest] / (changes[latest] @ changes[latest])
        direction = gradient.addmv(changes.T, backwards, alpha=-1).mul_(-scale)
        forwards = (products.diagonal() * backwards).addmv_(changes, direction) @ inverse
        return direction.addmv_(steps.T, forwards, alpha=-1)


def _cubic_minimum(near: _Trial, far: _Trial, least: float, most: float) -> float:
    """The length, within limits, at which the cubic through two trials is least; with none, the middle."""
    width = far.length - near.length
    bend = near.slope + far.slope - 3 * (far.loss - near.loss) / (width or 1)
    square = bend**2 - near.slope * far.slope
    if square < 0 or near.slope >= far.slope:
        return (least + most) / 2
    share = (far.slope + square**0.5 - bend) / (far.slope - near.slope + 2 * square**0.5)
    return min(max(far.length - share * width, least), most)
