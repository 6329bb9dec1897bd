"""What text features are, and how a class's several texts become one row."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import normalize

Texts: TypeAlias = tuple[str, ...]  # all that is written about one class


class TextFeatures(Protocol):
    """Descriptions as vectors. A row of zeros says that nothing in the description is known."""

    def fit(self, descriptions: Sequence[Texts], /) -> "TextFeatures":
        """A copy that has learned from the seen classes' descriptions."""

    def transform(self, descriptions: Sequence[Texts], /) -> Tensor:
        """(n, d)."""


def mean_direction(descriptions: Sequence[Texts], embed: Callable[[list[str]], Tensor]) -> Tensor:
    """Each text counts alike, however long it is."""
    vectors = normalize(embed([text for texts in descriptions for text in texts]))
    owners = torch.repeat_interleave(torch.tensor([len(texts) for texts in descriptions])).to(vectors.device)
    return normalize(vectors.new_zeros(len(descriptions), vectors.shape[1]).index_add_(0, owners, vectors))
