"""How examples and descriptions make one logit, so that classes with none, one and many compete fairly."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zsl.classification.calibrated_classifier import CalibratedClassifier
from zsl.classification.class_list import ClassList
from zsl.classification.classifier import Classifier, class_array
from zsl.classification.examples.space import ExampleSpace
from zsl.classification.preparation import Preparation
from zsl.storage import stored


def kinds_of(seen: Tensor, described: Tensor, examples: Tensor) -> Tensor:
    """(classes, 6): each class's shares of the rows of the rule's weights.

    The rows are for a seen class; one with a description alone; with a description and one example, or very
    many; and with one example alone, or very many. A mean of k examples has 1/k of the noise of one.
    """
    one, has = 1 / examples.clamp_min(1), ~seen & (examples > 0)
    both, alone = has & described, has & ~described
    return torch.stack([seen, ~seen & ~has, both * one, both * (1 - one), alone * one, alone * (1 - one)], 1)


@stored("example_rule", "space", "weights")
@dataclass(frozen=True, eq=False)
class ExampleRule:
    """A class's logit is a weighted sum of five terms, with weights by its kind.

    The terms are its log-probability without any examples, the image's cosines with its `Looks.mean` and
    `Looks.distinctive`, its `Looks.crowding`, and 1.
    """

    space: ExampleSpace
    weights: Tensor  # (6 kinds, 5 terms)

    def classifier(
        self, held: ClassList, base: CalibratedClassifier | None, counts: np.ndarray, preparation: Preparation
    ) -> "ExampleClassifier":
        """Of all the classes `held`. `base` knows nothing of examples. `counts` are the training images.

        A seen class's examples join its mean. They also stand as a class of their own, and the better of the
        two scores counts: a few images of another plumage would be lost among the many of the usual one.
        """
        names, like = held.names, self.space.centre
        again = [name for name in held.examples if name in held.seen]
        place = {name: at for at, name in enumerate(names)}
        sums, examples = (
            like.new_zeros(len(names) + len(again), len(like)),
            like.new_zeros(len(names) + len(again)),
        )
        sizes = [len(rows) for rows in held.examples.values()]
        owners = torch.tensor(np.repeat([place[name] for name in held.examples], sizes), device=like.device)
        sums.index_add_(0, owners, self.space(torch.cat(list(held.examples.values()))))
        examples.index_add_(0, owners, like.new_ones(len(owners)))
        twins = torch.arange(len(names), device=like.device)
        originals = twins[[place[name] for name in again]]
        sums[len(names) :], examples[len(names) :] = sums[originals], examples[originals]
        twins[originals] = torch.arange(len(names), len(sums), device=like.device)
        columns = list(held.seen.values())
        sums[: len(columns)] += self.space.seen_means[columns] * like.new_tensor(counts[columns])[:, None]

        base_column = {name: at for at, name in enumerate([] if base is None else base.classes_.tolist())}
        in_base = twins.new_tensor([base_column.get(name, -1) for name in names] + [-1] * len(again))
        seen_columns = twins.new_tensor([held.seen.get(name, -1) for name in [*names, *again]])
        seen = torch.arange(len(sums), device=like.device) < len(columns)
        weights = (kinds_of(seen, in_base >= 0, examples) @ self.weights).T
        looks = self.space.looks(sums, seen_columns)
        return ExampleClassifier(
            classes_=class_array(names),
            preparation=preparation,
            space=self.space,
            directions=weights[1, :, None] * looks.mean + weights[2, :, None] * looks.distinctive,
            offsets=weights[3] * looks.crowding + weights[4],
            base=base,
            base_columns=in_base.clamp_min(0),
            base_weights=weights[0] * (in_base >= 0),
            twins=twins,
        )


@stored(
    "example_classifier",
    *("classes_", "preparation", "space", "directions", "offsets"),
    *("base", "base_columns", "base_weights", "twins"),
)
@dataclass(frozen=True, eq=False, kw_only=True)
class ExampleClassifier(Classifier):
    """An `ExampleRule` worked out for some classes. After their rows come those of seen classes' examples."""

    classes_: np.ndarray
    preparation: Preparation
    space: ExampleSpace
    directions: Tensor
    offsets: Tensor
    base: CalibratedClassifier | None
    base_columns: Tensor
    base_weights: Tensor
    twins: Tensor  # each class's second row, or its only one

    @property
    def device(self) -> torch.device:
        return self.directions.device

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    def scores(self, x: Tensor) -> Tensor:
        logits = torch.addmm(self.offsets, self.space(self.preparation.positions(x)), self.directions.T)
        if self.base is not None:
            logits = logits + self.base.scores(x).log_softmax(1)[:, self.base_columns] * self.base_weights
        return torch.maximum(logits[:, : len(self.twins)], logits[:, self.twins])
