"""How examples and descriptions make one logit, so that classes with none, one and many compete fairly."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zsl.classification.class_list import ClassList
from zsl.classification.classifiers.base import Classifier, class_array
from zsl.classification.classifiers.calibrated import CalibratedClassifier
from zsl.classification.examples.space import ExampleSpace
from zsl.classification.inputs.preparation import Preparation
from zsl.storage import stored


def kinds_of(seen: Tensor, described: Tensor, examples: Tensor) -> Tensor:
    """(classes, 6): each class's shares of the rows of the rule's weights.

    The rows are for a seen class; one with a description alone; with a description and one example, or very
    many; and with one example alone, or very many. A mean of k examples has 1/k of the noise of one.
    """
    one, has = 1 / examples.clamp_min(1), ~seen & (examples > 0)
    both, alone = has & described, has & ~described
    return torch.stack([seen, ~seen & ~has, both * one, both * (1 - one), alone * one, alone * (1 - one)], 1)


def among_plain(log_probabilities: Tensor, plain: Tensor) -> tuple[Tensor, Tensor]:
    """The same, with each plain class's replaced by their group's; and each one's within that group."""
    only_plain = log_probabilities.masked_fill(~plain, -1e9)
    group = only_plain.logsumexp(1, keepdim=True)
    return torch.where(plain, group, log_probabilities), only_plain - group


@stored("example_rule", "space", "weights")
@dataclass(frozen=True, eq=False)
class ExampleRule:
    """A class's logit is a weighted sum of five terms, with weights by its kind.

    The terms are its log-probability without any examples, the image's cosines with its `Looks.mean` and
    `Looks.distinctive`, its `Looks.crowding`, and 1.

    The *plain* classes, seen or without examples, keep their odds among themselves, so that an example of one
    class cannot spoil another two. They compete as a group, with the mean of their logits under those odds.
    """

    space: ExampleSpace
    weights: Tensor  # (6 kinds, 5 terms)

    def classifier(
        self, held: ClassList, base: CalibratedClassifier | None, preparation: Preparation
    ) -> "ExampleClassifier":
        """Of all the classes `held`. `base` knows nothing of examples.

        A seen class's examples stand as a class of their own, and the better of the two scores counts: a few
        images of another plumage would be lost among the many of the usual one.
        """
        like, rows = self.space.centre, [*held.names, *(name for name in held.examples if name in held.seen)]
        last_row = {name: at for at, name in enumerate(rows)}
        sizes = [len(each) for each in held.examples.values()]
        owners = torch.tensor(
            np.repeat([last_row[name] for name in held.examples], sizes), device=like.device
        )
        sums = like.new_zeros(len(rows), len(like))
        sums.index_add_(0, owners, self.space(torch.cat(list(held.examples.values()))))
        sums[: len(held.seen)] = self.space.seen_means[list(held.seen.values())]
        examples = owners.bincount(minlength=len(rows)).to(like)

        base_column = {name: at for at, name in enumerate([] if base is None else base.classes_.tolist())}
        in_base = owners.new_tensor([base_column.get(name, -1) for name in rows])
        seen = torch.arange(len(rows), device=like.device) < len(held.seen)
        weights = (kinds_of(seen, in_base >= 0, examples) @ self.weights).T
        looks = self.space.looks(sums, owners.new_tensor([held.seen.get(name, -1) for name in rows]))
        return ExampleClassifier(
            classes_=class_array(held.names),
            preparation=preparation,
            space=self.space,
            directions=weights[1, :, None] * looks.mean + weights[2, :, None] * looks.distinctive,
            offsets=weights[3] * looks.crowding + weights[4],
            base=base,
            base_columns=in_base.clamp_min(0),
            base_weights=weights[0] * (in_base >= 0),
            plain=examples == 0,
            twins=owners.new_tensor([last_row[name] for name in held.names]),
        )


@stored(
    "example_classifier",
    *("classes_", "preparation", "space", "directions", "offsets"),
    *("base", "base_columns", "base_weights", "plain", "twins"),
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
    plain: Tensor  # bool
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
            described, odds = among_plain(
                self.base.scores(x).log_softmax(1)[:, self.base_columns], self.plain
            )
            logits = logits + described * self.base_weights
            group = (odds.exp() * logits).sum(1, keepdim=True)
            logits = torch.where(self.plain, odds + group, logits)
        return torch.maximum(logits[:, : len(self.twins)], logits[:, self.twins])
