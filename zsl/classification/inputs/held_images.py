"""The labelled and unlabelled images that a model holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zsl.classification.inputs.copies import find_copies, first_and_last, sketch
from zsl.classification.inputs.image_files import hidden
from zsl.classification.inputs.preparation import Preparation
from zsl.data.names import NONE_OF_THESE
from zsl.storage import stored


@stored("held_images", "preparation", "positions", "labels", "files", "rows", "is_example", "unlabelled")
@dataclass(frozen=True, eq=False)
class HeldImages:
    """Each image once, as `preparation.positions` gives it. An edit returns another set."""

    preparation: Preparation
    positions: Tensor  # (n, d): the labelled images, in the order in which they first came
    labels: list[Any]
    files: list[str | None]
    rows: np.ndarray  # among the features given to `fit`; examples count on from there
    is_example: np.ndarray  # whether the label came from `add_examples`
    unlabelled: Tensor  # (m, d). An image stays here while it also has a label.

    @staticmethod
    def empty(preparation: Preparation, like: Tensor) -> "HeldImages":
        none = like.new_zeros(0, like.shape[1])
        return HeldImages(preparation, none, [], [], np.zeros(0, np.int64), np.zeros(0, bool), none)

    @property
    def width(self) -> int:
        return self.positions.shape[1]

    @cached_property
    def counts(self) -> dict[Any, int]:
        """Of each class that has a labelled image."""
        return {name: count for name, count in Counter(self.labels).items() if name != NONE_OF_THESE}

    def find(self, positions: Tensor) -> np.ndarray:
        """Each image's place among the labelled ones, or −1."""
        return find_copies(sketch(positions), sketch(self.positions), self.width)

    def features(self, places: np.ndarray) -> Any:
        """Some of the labelled images, as features that `fit` takes."""
        return named_columns(self.preparation.features_at(self.positions[places]), self.preparation)

    def with_labels(
        self, positions: Tensor, labels: Sequence[Any], files: Sequence[str | None]
    ) -> "HeldImages":
        """An image that is here already keeps its place, and gets the newest label."""
        first, last = first_and_last(sketch(positions), self.width)
        places = self.find(positions[first])
        fresh = first[places < 0]
        places[places < 0] = len(self.labels) + np.arange(len(fresh))
        all_labels, all_files = self.labels + [None] * len(fresh), self.files + [None] * len(fresh)
        is_example = np.append(self.is_example, np.ones(len(fresh), bool))
        for place, row in zip(places.tolist(), last.tolist(), strict=True):
            is_example[place] |= all_labels[place] != labels[row]
            all_labels[place], all_files[place] = labels[row], files[row] or all_files[place]
        return replace(
            self,
            positions=torch.cat([self.positions, positions[fresh]]) if len(fresh) else self.positions,
            labels=all_labels,
            files=all_files,
            rows=np.append(self.rows, self.rows.max(initial=-1) + 1 + np.arange(len(fresh))),
            is_example=is_example,
        )

    def without_labels(self, places: np.ndarray) -> "HeldImages":
        kept = np.setdiff1d(np.arange(len(self.labels)), places)
        if len(kept) == len(self.labels):
            return self
        return replace(
            self,
            positions=self.positions[kept],
            labels=[self.labels[at] for at in kept],
            files=[self.files[at] for at in kept],
            rows=self.rows[kept],
            is_example=self.is_example[kept],
        )

    def with_unlabelled(self, positions: Tensor) -> "HeldImages":
        sketches = sketch(positions)
        first = first_and_last(sketches, self.width)[0]
        fresh = first[find_copies(sketches[first], sketch(self.unlabelled), self.width) < 0]
        if not len(fresh):
            return self
        more = positions if len(fresh) == len(positions) else positions[fresh]
        return replace(self, unlabelled=torch.cat([self.unlabelled, more]) if len(self.unlabelled) else more)

    def without_unlabelled(self, positions: Tensor) -> "HeldImages":
        gone = find_copies(sketch(positions), sketch(self.unlabelled), self.width)
        return replace(self, unlabelled=self.unlabelled[np.setdiff1d(np.arange(len(self.unlabelled)), gone)])

    def prepared_by(self, other: Preparation) -> "HeldImages":
        """The same images about another origin."""
        if self.preparation.origin is None:
            return self
        positions, unlabelled = (
            other.positions(self.preparation.features_at(each)) for each in (self.positions, self.unlabelled)
        )
        return replace(self, preparation=other, positions=positions, unlabelled=unlabelled)

    def for_saving(self) -> "HeldImages":
        return replace(self, files=list(map(hidden, self.files)))


def named_columns(features: Any, preparation: Preparation) -> Any:
    """The features as a data frame, where the model matches columns by name."""
    if preparation.columns is None:
        return features
    values = features.cpu().numpy() if isinstance(features, Tensor) else features
    return pd.DataFrame(values, columns=preparation.columns)
