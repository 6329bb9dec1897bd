"""CoOp: the words before a class's name are vectors, learned through the frozen text tower."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from zsl.arrays import resolve_device
from zsl.classification.methods.few_shot.base import ScoreClassifier, one_hot, readable_name, unit_embeddings
from zsl.features.text.tower import TextTower
from zsl.training import train_quietly

WARM_UP_RATE = 1e-5  # of the first epoch


@dataclass(kw_only=True)
class CoOp:
    """Learns one context for all classes, with the name at its end, by SGD on the cross-entropy.

    Every step runs the text tower forwards and backwards on every class, so it wants a GPU.

    Args:
        context: the number of learned vectors.
        epochs: by default the paper's: 50 for one image a class, 100 for up to four, and 200 for more.
        learning_rate: it falls along a cosine, after one epoch of warming up.

    References:
        Zhou et al., Learning to Prompt for Vision-Language Models, https://arxiv.org/abs/2109.01134
    """

    context: int = 16
    epochs: int | None = None
    learning_rate: float = 0.002
    batch_size: int = 32
    device: str = "auto"
    random_state: int = 0

    def fit(
        self, features: Any, labels: Any, descriptions: Mapping[str, Any], *, text_tower: TextTower
    ) -> "CoOp":
        device, checkpoint = resolve_device(self.device), text_tower.checkpoint()
        self.embed_ = lambda rows: unit_embeddings(rows, checkpoint.width, device)
        x, names = self.embed_(features), list(descriptions)
        targets = one_hot(np.asarray(labels), names, x).argmax(1)
        shots = len(x) / len(names)
        epochs = self.epochs or (50 if shots <= 1 else 100 if shots <= 4 else 200)
        random = torch.Generator().manual_seed(self.random_state)
        self.module_ = PromptLearner(
            text_tower.network(str(device)), names, self.context, checkpoint.scale, random
        )
        if len(x):
            orders = [torch.randperm(len(x), generator=random).split(self.batch_size) for _ in range(epochs)]
            rates = [
                self.learning_rate * (1 + math.cos(math.pi * epoch / epochs)) / 2
                for epoch in range(epochs - 1)
            ]
            self.module_.rates = [rate for rate in (WARM_UP_RATE, *rates) for _ in orders[0]]
            train_quietly(
                self.module_, ((x[rows], targets[rows]) for order in orders for rows in order), device
            )
        self.module_.to(device)  # Lightning leaves a module on the CPU
        return self

    @torch.no_grad()
    def predict_classifiers(self, descriptions: Mapping[str, Any]) -> ScoreClassifier:
        names = list(descriptions)
        texts = self.module_.scale * self.module_(self.module_.tokens_of(names))
        return ScoreClassifier(np.array(names), self.embed_, lambda x: x @ texts.T)


class PromptLearner(LightningModule):
    """The context vectors, and the text embeddings that they give. `rates` has a learning rate a step."""

    tokens: Tensor

    def __init__(
        self, tower: Any, names: Sequence[str], length: int, scale: float, random: torch.Generator
    ) -> None:
        super().__init__()
        self.tower, self.length, self.scale = tower, length, scale
        self.rates: list[float] = []
        self.register_buffer("tokens", self.tokens_of(names))
        vectors = tower.token_embedding(self.tokens[:1])
        self.context = nn.Parameter(
            0.02 * torch.randn(length, vectors.shape[2], generator=random).to(vectors)
        )

    def tokens_of(self, names: Sequence[str]) -> Tensor:
        """Each "the" holds the place of a context vector. A single letter can be two tokens."""
        return self.tower.tokenize(["the " * self.length + f"{readable_name(name)}." for name in names])

    def forward(self, tokens: Tensor) -> Tensor:
        vectors, first = self.tower.token_embedding(tokens), self.tower.first_word
        context = self.context.expand(len(tokens), -1, -1)
        return self.tower(
            tokens, torch.cat([vectors[:, :first], context, vectors[:, first + self.length :]], 1)
        )

    def training_step(self, batch: tuple[Tensor, Tensor], step: int) -> Tensor:
        self.trainer.optimizers[0].param_groups[0]["lr"] = self.rates[step]
        x, targets = batch
        return cross_entropy(self.scale * x @ self(self.tokens).T, targets)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([self.context], lr=self.rates[0], momentum=0.9, weight_decay=5e-4)
