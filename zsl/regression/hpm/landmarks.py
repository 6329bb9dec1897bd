"""Where the sources are sampled, and how to read a shape between those points."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral

import torch
from torch import Tensor
from torch.quasirandom import SobolEngine

from zsl.arrays import require_memory
from zsl.errors import ZslError
from zsl.regression.hpm.heads import GaussianProcess
from zsl.storage import stored

GRID_LANDMARKS = {1: 500, 2: 48**2, 3: 16**3}
SOBOL_LANDMARKS = 2048
# Capping the centres keeps the cost linear in the number of landmarks.
MOST_CENTRES, TUNING_POINTS, TUNING_CURVES = 1024, 512, 32
ROWS_AT_ONCE = 4096


def sobol_points(count: int, inputs: int, seed: int, device: torch.device) -> Tensor:
    return SobolEngine(inputs, scramble=True, seed=seed).draw(count, dtype=torch.float64).to(device)


def place_landmarks(count: int | str, bounds: Tensor, seed: int) -> "Grid | Scatter":
    """About `count` points of the unit cube: a grid for up to three inputs, and Sobol points for more."""
    (tasks, inputs, _), device = bounds.shape, bounds.device
    if isinstance(count, int):
        needed = 8 * count * (20 * tasks + 4096 * (inputs > 3))
        require_memory(needed, device, f"n_landmarks={count}", "use fewer")
    count = GRID_LANDMARKS.get(inputs, SOBOL_LANDMARKS) if count == "auto" else count
    fewest = 2**inputs if inputs in GRID_LANDMARKS else 2 * inputs
    if not isinstance(count, Integral) or count < fewest:
        raise ZslError(f"n_landmarks must be 'auto' or a whole number from {fewest}, not {count!r}.")
    if inputs in GRID_LANDMARKS:
        return Grid(round(int(count) ** (1 / inputs)), inputs, device)
    return Scatter(sobol_points(int(count), inputs, seed, device))


@stored("input_axes", "logged")
class Axes:
    """Between inputs (..., d) as given, and the axes along which the landmarks are even."""

    def __init__(self, log_inputs: Sequence[int], bounds: Tensor) -> None:
        inputs = range(bounds.shape[1])
        if not isinstance(log_inputs, list | tuple) or any(each not in inputs for each in log_inputs):
            raise ZslError(f"log_inputs must list inputs from 0 to {inputs[-1]}, not {log_inputs!r}.")
        self.logged = torch.tensor([each in log_inputs for each in inputs], device=bounds.device)
        if (bounds[:, self.logged] <= 0).any():
            raise ZslError(f"The log_inputs {list(log_inputs)} need bounds above 0.")

    def even(self, inputs: Tensor) -> Tensor:
        return torch.where(self.logged, inputs.log(), inputs)

    def given(self, places: Tensor) -> Tensor:
        return torch.where(self.logged, places.exp(), places)


@stored("grid_landmarks", "side", "points")
class Grid:
    """Even points, read by the cubic through the four nearest on each axis, and by a line beyond the ends."""

    def __init__(self, side: int, inputs: int, device: torch.device) -> None:
        axis = torch.linspace(0, 1, side, dtype=torch.float64, device=device)
        self.side = side
        self.points = torch.cartesian_prod(*[axis] * inputs).reshape(-1, inputs)

    def adapt(self, shapes: Tensor) -> None:
        """A grid has nothing to learn from the sources."""

    def coefficients(self, values: Tensor) -> Tensor:
        return values

    def read(self, coefficients: Tensor, points: Tensor) -> Tensor:
        """(landmarks, k) at (n, inputs) gives (n, k)."""
        found = []
        for rows in points.split(ROWS_AT_ONCE):
            index, weight = self._stencil(rows[:, 0])
            for column in rows.T[1:]:
                nodes, share = self._stencil(column)
                index = (index[:, :, None] * self.side + nodes[:, None]).flatten(1)
                weight = (weight[:, :, None] * share[:, None]).flatten(1)
            found.append((weight[:, None] @ coefficients[index])[:, 0])
        return torch.cat(found)

    def _stencil(self, column: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes along one axis that each value rests on, and their Lagrange weights."""
        size, place = min(self.side, 4), column[:, None] * (self.side - 1)
        inside = place.clamp(0, self.side - 1)
        steps = torch.arange(size, device=column.device)
        nodes = (inside.long() - 1).clamp(0, self.side - size) + steps
        gaps = steps[:, None] - steps
        weights = torch.where(gaps == 0, 1, (inside - nodes)[:, None] / gaps).prod(-1)
        below, above = place.clamp(max=0), (place - inside).clamp(min=0)
        weights[:, :2] += torch.cat([-below, below], 1)
        weights[:, -2:] += torch.cat([-above, above], 1)
        return nodes, weights


@stored("sobol_landmarks", "points", "process", "nugget")
class Scatter:
    """Sobol points, read by a sparse Gaussian process whose length for each input suits the sources."""

    def __init__(self, points: Tensor) -> None:
        self.points = points

    def adapt(self, shapes: Tensor) -> None:
        x, curves = 2 * self.points[:TUNING_POINTS] - 1, shapes[:, :TUNING_POINTS].transpose(0, 1).flatten(1)
        curves = (curves - curves.mean(0)) / curves.std(0).clamp(min=1e-300)
        y = curves[:, torch.linspace(0, curves.shape[1] - 1, TUNING_CURVES, device=x.device).long()]
        half = len(x) // 2
        trials = [GaussianProcess(name).fit(x[:half], y[:half]) for name in ("matern", "gaussian")]
        best = min(trials, key=lambda process: float(process.leave_one_out()[0].square().sum())).fit(x, y)
        self.process = GaussianProcess(best.covariance)
        self.process.lengths_, self.nugget = best.lengths_ / 2, best.nugget_

    def coefficients(self, values: Tensor) -> Tensor:
        """One for each centre, and last the mean."""
        root, features, factor = self._solver
        mean = values.mean(0, keepdim=True)
        whitened = torch.cholesky_solve(features @ (values - mean), factor)
        return torch.cat([torch.linalg.solve_triangular(root.T, whitened, upper=True), mean])

    def read(self, coefficients: Tensor, points: Tensor) -> Tensor:
        parts = [self._to_centres(rows) @ coefficients[:-1] for rows in points.split(ROWS_AT_ONCE)]
        return torch.cat(parts) + coefficients[-1]

    def _to_centres(self, points: Tensor) -> Tensor:
        return self.process.kernel(points, self.points[:MOST_CENTRES])

    @cached_property
    def _solver(self) -> tuple[Tensor, Tensor, Tensor]:
        gram = self._to_centres(self.points)
        eye = torch.eye(gram.shape[1]).to(gram)
        root = torch.linalg.cholesky(gram[: len(eye)] + 1e-10 * eye)
        features = torch.linalg.solve_triangular(root, gram.T, upper=False)
        system = features @ features.T + (self.nugget + 1e-13 * len(gram)) * eye
        return root, features, torch.linalg.cholesky(system)
