"""The regressor's covariance: a surface that all tasks share, and a curve of each task's own."""

from math import log

import torch
from torch import Tensor

from zsl.priors import fit_map
from zsl.regression.columns import Layout
from zsl.regression.gaussian_process import JITTER, KernelRegression, restricted_precision
from zsl.regression.pairs import Diagonal, Pairs, smooth
from zsl.storage import stored

MOST_STEPS = 25

Hyperparameters = dict[str, Tensor]


@stored("task_process", "layout", "separable", "hyperparameters")
class TaskProcess(KernelRegression):
    """z = a shared surface + each factor's own effect + a curve and an offset for each task + noise.

    The shared surface is one Matérn 5/2 over all columns. If `separable`, it is a curve in the inputs whose
    shape and level change with the conditions. Any two names of a column are equally far apart, so a name
    that was never measured gets the shared surface, and the variance between tasks.
    """

    def __init__(self, layout: Layout, separable: bool) -> None:
        self.layout, self.separable = layout, separable
        self.hyperparameters: Hyperparameters = {}

    def fit_hyperparameters(self, x: Tensor, y: Tensor, knee: float | None = None) -> float:
        """Maximise their posterior. Returns the knee of the output's transform, found too unless given."""
        largest = float(y.abs().max()) or 1.0
        # Many exact zeros would earn an unbounded likelihood from a knee at 0.
        least_knee = largest * float((y == 0).double().mean())
        usual_knee = float(y.abs().median()) or largest
        priors = _priors(self.layout) | {"knee": ([0.0], 2.5 * (knee is None))}
        mean = y.new_tensor([each for means, _ in priors.values() for each in means])
        deviation = y.new_tensor([spread for means, spread in priors.values() for _ in means])
        sides = self._sides(x, x)

        def unpacked(logs: Tensor) -> Hyperparameters:
            values = dict(
                zip(priors, logs.exp().split([len(own) for own, _ in priors.values()]), strict=True)
            )
            bend = values["knee"]
            return values | {"knee": knee * bend if knee else least_knee + usual_knee * bend}

        def negative_log_likelihood(logs: Tensor) -> Tensor:
            values = unpacked(logs)
            gram, bent = self._covariance(values, *sides), (y / values["knee"]).asinh()
            z = (bent - bent.mean()) / bent.std()
            # The gradient by the covariance is written out, as autograd through a Cholesky factor is slow.
            with torch.no_grad():
                noisy = gram.clone()
                noisy.diagonal().add_(values["noise"] + JITTER * len(y) * gram.diagonal().max())
                precision, log_determinant = restricted_precision(noisy)
                weights = precision @ z
                gradient = precision.addr(weights, weights, alpha=-1)
            slope = gradient.T.flatten() @ gram.flatten() + gradient.trace() * values["noise"][0]
            stretch = (bent.std() * y.hypot(values["knee"]) / y.std()).log().sum()
            return (log_determinant + z @ precision @ z + slope - slope.detach()) / 2 + stretch

        logs = mean
        if y.max() > y.min():
            logs = fit_map(
                negative_log_likelihood,
                mean,
                deviation,
                lowest=-25.0,
                highest=8.0,
                max_iter=MOST_STEPS,
                tolerance=3e-4,
            )
        self.hyperparameters = unpacked(logs)
        return float(self.hyperparameters.pop("knee"))

    def kernel(self, x: Tensor, y: Tensor) -> Tensor:
        return self._covariance(self.hyperparameters, *self._sides(x, y))

    def diagonal(self, x: Tensor) -> Tensor:
        return self._covariance(self.hyperparameters, *self._sides(x, x[:0], Diagonal))

    def trend_degree(self) -> int:
        return 0

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        return self.hyperparameters["noise"][0]

    def familiarity(self, x: Tensor) -> Tensor:
        """1 for a run of a measured task, falling to 0 for one of a new task."""
        conditions = Pairs(x, self.centres_, self.layout, slice(self.layout.conditions))
        return conditions.same_task(self.hyperparameters["reach"]).amax(1)[conditions.rows]

    def _sides(self, a: Tensor, b: Tensor, kind: type[Pairs] = Pairs) -> tuple[Pairs, Pairs]:
        at = self.layout.conditions
        return kind(a, b, self.layout, slice(at)), kind(a, b, self.layout, slice(at, None))

    def _covariance(self, values: Hyperparameters, conditions: Pairs, inputs: Pairs) -> Tensor:
        shared, shape, tilt, curve, offset, level, mean_curve = values["sizes"]
        apart = conditions.squares(values["condition_lengths"]), inputs.squares(values["input_lengths"])
        same_task = conditions.same_task(values["reach"])
        by_task = conditions.effects(values["condition_slopes"], values["condition_bumps"])
        by_input = inputs.effects(values["input_slopes"])
        if self.separable:
            alike = smooth(apart[0])
            gram = inputs.spread(smooth(apart[1])) * conditions.spread(
                shared + shape * alike + tilt * by_task
            )
            by_task = by_task + level * alike
        else:
            gram = shared * smooth(conditions.spread(apart[0]).add_(inputs.spread(apart[1])))
            by_input = by_input + mean_curve * smooth(inputs.squares(values["mean_curve_lengths"]))
        own = inputs.spread(curve * smooth(inputs.squares(values["curve_lengths"])) + offset)
        gram.addcmul_(own, conditions.spread(same_task))
        return gram.add_(conditions.spread(by_task)).add_(inputs.spread(by_input))


def _priors(layout: Layout) -> dict[str, tuple[list[float], float]]:
    """The means and the deviation of each group's logarithms. The more factors, the less each matters."""
    conditions = len(set(layout.factors[: layout.conditions]))
    inputs = len(set(layout.factors)) - conditions
    input_lengths = [log(0.6 * inputs**0.5) for _ in range(inputs)], 1.0
    return {
        "condition_lengths": ([log(0.8 * conditions**0.5) for _ in range(conditions)], 1.0),
        "input_lengths": input_lengths,
        "curve_lengths": input_lengths,
        "mean_curve_lengths": input_lengths,
        "condition_slopes": ([log(0.3 / conditions) for _ in range(conditions)], 1.5),
        "condition_bumps": ([log(0.05 / conditions) for _ in range(conditions)], 1.5),
        "input_slopes": ([log(0.5 / inputs) for _ in range(inputs)], 1.5),
        "sizes": ([-0.5, -2, -1.5, -3, -3, -2.5, -1], 1.0),
        "reach": ([log(0.005)], 1.5),
        "noise": ([-4.0], 3.0),
    }
