"""A small neural network as a head."""

from collections.abc import Sequence
from numbers import Integral

import torch
from torch import Tensor

from zsl.errors import ZslError, check_number
from zsl.regression.hpm.heads.base import Head, fold_of_each
from zsl.storage import stored


def forward(layers: Sequence[Tensor], x: Tensor) -> Tensor:
    """Several tanh networks at once: a layer is (networks, inputs + 1, outputs), its bias last."""
    for depth, layer in enumerate(layers):
        x = (x.tanh() if depth else x) @ layer[:, :-1] + layer[:, -1:]
    return x


def _loss(layers: Sequence[Tensor], x: Tensor, y: Tensor, seen: Tensor) -> Tensor:
    """Each network learns from the tasks that its row of `seen` marks."""
    return (((forward(layers, x) - y).square().sum(-1) * seen).sum(1) / seen.sum(1)).sum()


@stored("mlp_head", "hidden", "steps", "learning_rate", "random_state", "layers_")
class MLP(Head):
    """A tanh network with these `hidden` widths, trained by Lightning on all tasks at once, with Adam."""

    def __init__(
        self,
        hidden: Sequence[int] = (32, 32),
        steps: int = 1000,
        learning_rate: float = 0.02,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.random_state = random_state

    def __str__(self) -> str:
        return f"MLP ({' × '.join(map(str, self.hidden))})"

    def fit(self, x: Tensor, y: Tensor) -> "MLP":
        self.layers_ = self._train(x, y, x.new_ones(1, len(x)))
        return self

    def predict(self, x: Tensor) -> Tensor:
        return forward(self.layers_, x)[0]

    def held_out(self, x: Tensor, y: Tensor) -> Tensor:
        """Every fold's network trains in the same run."""
        folds = fold_of_each(len(x), x.device)
        layers = self._train(x, y, (folds != folds.unique()[:, None]).to(x))
        return forward(layers, x)[folds, torch.arange(len(x), device=x.device)]

    def _train(self, x: Tensor, y: Tensor, seen: Tensor) -> list[Tensor]:
        from zsl.regression.hpm.heads.mlp_training import Networks  # Lightning is slow to import

        check_number("The MLP's learning_rate", self.learning_rate, above=0)
        if not all(isinstance(size, Integral) and size > 0 for size in (self.steps, *self.hidden)):
            raise ZslError("The MLP's steps and hidden widths must be whole numbers above 0.")
        generator = torch.Generator().manual_seed(self.random_state)
        layers = [
            (torch.randn(inputs + 1, outputs, generator=generator) / (inputs + 1) ** 0.5).to(x)
            for inputs, outputs in zip([x.shape[1], *self.hidden], [*self.hidden, y.shape[1]], strict=True)
        ]
        layers[-1].zero_()
        copies = [layer.repeat(len(seen), 1, 1) for layer in layers]
        return Networks(copies, _loss, self.learning_rate, self.steps).trained_on(x, y, seen)
