"""The statistical shape model: a shape is the mean shape plus a few modes."""

from copy import copy

import torch
from torch import Tensor

from zsl.storage import stored

# Searches and quantiles see this many of a shape's values, which bounds their cost.
MOST_VALUES = 256
MOST_TASKS_FOR_OWN_MODES = 60


def sample(count: int, most: int, device: torch.device) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))[:most].sort().values.to(device)


def sample_landmarks(shapes: Tensor) -> Tensor:
    return shapes[:, sample(shapes.shape[1], max(MOST_VALUES // shapes.shape[2], 16), shapes.device)]


@stored("shape_model", "mean", "spread", "modes", "shares", "unit")
class ShapeModel:
    """PCA of shapes (tasks, landmarks, channels): shape = mean + Σ bₖ · modeₖ.

    Each channel is first divided by its spread between tasks, so that none outweighs the others. All the
    parameters b share one unit, in which the first has a standard deviation of 1/2.
    """

    def __init__(self, shapes: Tensor) -> None:
        self.mean = shapes.mean(0)
        spread = (shapes - self.mean).square().mean((0, 1)).sqrt()
        varies = spread > 1e-13 * shapes.abs().amax((0, 1))
        self.spread = torch.where(varies, spread, 1)
        # LAPACK is several times faster on the tall matrix than on the wide one.
        modes, singular, _ = torch.linalg.svd(
            ((shapes - self.mean) * varies / self.spread).flatten(1).T, full_matrices=False
        )
        rank = min(int((singular > 1e-10 * singular[0]).sum()), len(shapes) - 1)
        self.modes = modes.T[:rank].contiguous()
        self.shares = singular[:rank].square() / singular.square().sum()
        self.unit = 2 * singular[0] / len(shapes) ** 0.5

    def count(self, n_components: int | float) -> int:
        """How many modes a number of them, or a share of the variance, asks for."""
        if isinstance(n_components, float):
            n_components = int((self.shares.cumsum(0) < n_components).sum()) + 1
        return min(n_components, len(self.modes))

    def keep(self, count: int) -> None:
        self.modes, self.shares = self.modes[:count].clone(), self.shares[:count].clone()

    def thinned(self) -> "ShapeModel":
        """The same model, giving its shapes at the `sample_landmarks` only."""
        thin = copy(self)
        thin.mean = sample_landmarks(self.mean[None])[0]
        thin.modes = sample_landmarks(self.modes.unflatten(1, self.mean.shape)).flatten(1)
        return thin

    def parameters(self, shapes: Tensor) -> Tensor:
        return ((shapes - self.mean) / self.spread).flatten(-2) @ self.modes.T / self.unit

    def shapes(self, parameters: Tensor) -> Tensor:
        """From the leading parameters, or all of them."""
        change = self.unit * parameters @ self.modes[: parameters.shape[-1]]
        return self.mean + change.unflatten(-1, self.mean.shape) * self.spread


def truncate_held_out(parameters: Tensor, held_out: Tensor, counts: list[int]) -> Tensor:
    """Cut each task's held-out prediction to so many modes of the *other* tasks: (counts, tasks, parameters).

    The modes of a few tasks lean towards the one left out, and would flatter every truncation.
    """
    tasks, width = parameters.shape
    kept = torch.arange(width, device=parameters.device) < parameters.new_tensor(counts)[:, None]
    if tasks > MOST_TASKS_FOR_OWN_MODES:
        return held_out * kept[:, None]
    others_mean = -parameters / (tasks - 1)
    own = parameters[:, :, None] * parameters[:, None, :] * tasks / (tasks - 1)
    modes = torch.linalg.eigh(parameters.T @ parameters - own).eigenvectors.flip(-1)
    along = (held_out - others_mean)[:, None] @ modes
    return ((along * kept) @ modes.mT + others_mean[:, None]).transpose(0, 1)
