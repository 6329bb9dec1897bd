"""An extractor in the form that export needs: how it scales an image, and plain torch from there on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from zsl.errors import UnsupportedError


class View(NamedTuple):
    """Scale the shorter side to `resize` and keep the central `crop` pixels. With no crop, scale both."""

    resize: int
    crop: int | None = None
    filter: str = "cubic"  # or "linear"
    round_down: bool = False  # the crop's margin, which is otherwise rounded to the nearest even number

    @property
    def side(self) -> int:
        return self.crop or self.resize


class Traceable(NamedTuple):
    """`features` takes one (n, side, side, 3) tensor from 0 to 255 for each of `views`, and gives (n, d)."""

    views: Sequence[View]
    features: Callable[[Sequence[Tensor]], Tensor]


def traceable_of(extractor: object) -> Traceable:
    if not hasattr(extractor, "traceable"):
        raise UnsupportedError(
            f"The image features {type(extractor).__name__} cannot be exported. "
            "Add --from-features for a graph that starts after them."
        )
    return extractor.traceable()


def side_by_side(extractors: Sequence[object], each: Callable[[Tensor], Tensor]) -> Traceable:
    """The features of several extractors in one row, each block after `each`."""
    parts = [traceable_of(extractor) for extractor in extractors]

    def features(views: Sequence[Tensor]) -> Tensor:
        remaining = iter(views)
        return torch.cat([each(part.features([next(remaining) for _ in part.views])) for part in parts], 1)

    return Traceable([view for part in parts for view in part.views], features)
