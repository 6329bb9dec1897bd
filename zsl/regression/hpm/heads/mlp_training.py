"""Training the MLP head with Lightning."""

from collections.abc import Callable
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from zsl.training import train_quietly


class Networks(LightningModule):
    """Layers that Adam fits to a `loss` of them."""

    def __init__(self, layers: list[Tensor], loss: Callable[..., Tensor], rate: float, steps: int) -> None:
        super().__init__()
        self.layers = nn.ParameterList(layers)
        self.loss, self.learning_rate, self.steps = loss, rate, steps

    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        return self.loss(list(self.layers), *batch)

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam(self.parameters(), self.learning_rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def trained_on(self, x: Tensor, y: Tensor, seen: Tensor) -> list[Tensor]:
        train_quietly(self, ((x, y, seen) for _ in range(self.steps)), x.device)
        return [layer.detach().to(x) for layer in self.layers]
