"""The regressor's covariance: a surface that all tasks share, and a curve of each task's own."""

from math import log

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from zsl.priors import fit_map
from zsl.regression.columns import Layout
from zsl.regression.folds import distinct
from zsl.regression.gaussian_process import JITTER, KernelRegression, matern, restricted_precision
from zsl.storage import stored

MOST_STEPS = 30
# A number's own effect is a sum of this many smooth bumps across its range.
BUMPS = 5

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
        sides, eye = self._sides(x, x), torch.eye(len(y)).to(y)

        def unpacked(logs: Tensor) -> Hyperparameters:
            values = dict(
                zip(priors, logs.exp().split([len(own) for own, _ in priors.values()]), strict=True)
            )
            bend = values["knee"]
            return values | {"knee": knee * bend if knee else least_knee + usual_knee * bend}

        def negative_log_likelihood(logs: Tensor) -> Tensor:
            values = unpacked(logs)
            gram, bent = self._covariance(values, *sides), (y / values["knee"]).asinh()
            gram = gram + (values["noise"] + JITTER * len(y) * gram.detach().max()) * eye
            z = (bent - bent.mean()) / bent.std()
            with (
                torch.no_grad()
            ):  # the gradient is written out, as autograd through a Cholesky factor is slow
                precision, log_determinant = restricted_precision(gram)
                weights = precision @ z
            slope = ((precision - weights.outer(weights)) * gram).sum()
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

    def trend_degree(self) -> int:
        return 0

    def tune(self, x: Tensor, y: Tensor) -> Tensor:
        return self.hyperparameters["noise"][0]

    def familiarity(self, x: Tensor) -> Tensor:
        """1 for a run of a measured task, falling to 0 for one of a new task."""
        conditions = _Pairs(x, self.centres_, self.layout, slice(self.layout.conditions))
        return conditions.same_task(self.hyperparameters["reach"]).amax(1)[conditions.rows]

    def _sides(self, a: Tensor, b: Tensor) -> tuple["_Pairs", "_Pairs"]:
        at = self.layout.conditions
        return _Pairs(a, b, self.layout, slice(at)), _Pairs(a, b, self.layout, slice(at, None))

    def _covariance(self, values: Hyperparameters, conditions: "_Pairs", inputs: "_Pairs") -> Tensor:
        shared, shape, tilt, curve, offset, level, mean_curve = values["sizes"]
        apart = conditions.squares(values["condition_lengths"]), inputs.squares(values["input_lengths"])
        same_task = conditions.same_task(values["reach"])
        by_task = conditions.effects(values["condition_slopes"], values["condition_bumps"])
        by_input = inputs.effects(values["input_slopes"])
        if self.separable:
            alike = _matern(apart[0])
            surface = inputs.spread(_matern(apart[1])) * conditions.spread(
                shared + shape * alike + tilt * by_task
            )
            by_task = by_task + level * alike
        else:
            surface = shared * _matern(conditions.spread(apart[0]) + inputs.spread(apart[1]))
            by_input = by_input + mean_curve * _matern(inputs.squares(values["mean_curve_lengths"]))
        own = inputs.spread(curve * _matern(inputs.squares(values["curve_lengths"])) + offset)
        return (
            surface.addcmul(own, conditions.spread(same_task))
            + conditions.spread(by_task)
            + inputs.spread(by_input)
        )


class _Pairs:
    """The conditions or the inputs of two sets of runs. Only the distinct ones are compared."""

    def __init__(self, a: Tensor, b: Tensor, layout: Layout, columns: slice) -> None:
        (a, self.rows), (b, self.columns) = distinct(a[:, columns]), distinct(b[:, columns])
        both, is_category, factors = torch.cat([a, b]), layout.is_category[columns], layout.factors[columns]
        blocks = [
            one_hot(column.unique(return_inverse=True)[1]).to(a) / 2**0.5 if named else column[:, None] - 0.5
            for column, named in zip(both.T, is_category, strict=True)
        ]
        self.a, self.b = torch.cat([both[:, :0], *blocks], 1).split([len(a), len(b)])
        widths = torch.tensor([block.shape[1] for block in blocks], dtype=torch.long)
        self.factors = (
            (torch.tensor(factors).long() - min(factors, default=0)).repeat_interleave(widths).to(a.device)
        )
        self.numbers = ~torch.tensor(is_category).bool().repeat_interleave(widths).to(a.device)

    def spread(self, values: Tensor) -> Tensor:
        """From pairs of distinct settings to pairs of runs."""
        return values.index_select(1, self.columns).index_select(0, self.rows)

    def squares(self, lengths: Tensor) -> Tensor:
        """The squared distances. Below a hundredth of the range, a length would only magnify rounding."""
        a, b = (each / (lengths[self.factors] + 0.01) for each in (self.a, self.b))
        return torch.addmm(a.square().sum(1, keepdim=True) + b.square().sum(1), a, b.T, alpha=-2)

    def same_task(self, reach: Tensor) -> Tensor:
        """Conditions much closer than `reach`, such as two gaugings of one sheet, are one task."""
        # Subnormal numbers, which far tasks would give, are very slow to multiply.
        return (-self.squares(reach.expand(len(self.factors))).clamp(max=100)).exp()

    def effects(self, slopes: Tensor, bumps: Tensor | None = None) -> Tensor:
        """The covariance of effects that add up: a line or a level a name, and a smooth curve a number."""
        covariance = (self.a * slopes[self.factors]) @ self.b.T
        if bumps is None:
            return covariance
        centres = torch.linspace(-0.5, 0.5, BUMPS).to(self.a)
        a, b = (
            (-((each[:, self.numbers, None] - centres) * (BUMPS - 1)).square() / 2).exp()
            for each in (self.a, self.b)
        )
        return covariance + (a * bumps[self.factors[self.numbers], None]).flatten(1) @ b.flatten(1).T


def _matern(squares: Tensor) -> Tensor:
    """Of squared distances, with its gradient written out, which is quicker and is finite at 0."""
    value, slope = matern(squares.detach().clamp(0, 2000).sqrt())
    return value.addcmul(slope, squares - squares.detach(), value=-0.5) if squares.requires_grad else value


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
        "reach": ([log(0.03)], 0.7),
        "noise": ([-4.0], 3.0),
    }
