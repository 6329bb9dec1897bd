"""How examples and descriptions make one logit, so that classes with none, one and many compete fairly."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.class_list import ClassList
from zsl.classification.classifier import Classifier, class_array
from zsl.classification.examples.space import ExampleSpace
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.pipeline import CalibratedClassifier
from zsl.storage import stored

# A twin that resembles its own class is more likely a hard image of the usual look, and would draw in the
# images of look-alikes. It loses this share of their cosine.
SAME_LOOK = 0.6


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

        A seen class's examples that `base` gets right move the class's mean. The others may show another
        plumage, and would be lost in that mean: they stand as a *twin* class, and the better score counts.
        """
        positions, classes = torch.cat(list(held.examples.values())), len(held.names)
        example_rows, twinned = _rows_of_examples(held, base, preparation.features_at(positions))
        twin_rows = classes + torch.arange(len(twinned), device=positions.device)
        base_column = {name: at for at, name in enumerate([] if base is None else base.classes_.tolist())}
        in_base, seen_columns = (
            example_rows.new_tensor([columns.get(name, -1) for name in held.names] + [-1] * len(twinned))
            for columns in (base_column, held.seen)
        )

        seen = seen_columns >= 0
        given = positions.new_zeros(len(seen), positions.shape[1])
        given.index_add_(0, example_rows, self.space(positions))
        trained = torch.zeros_like(given)
        trained[seen] = self.space.seen_sums[seen_columns[seen]]
        examples = example_rows.bincount(minlength=len(seen)).to(given) * ~seen
        weights = (kinds_of(seen, in_base >= 0, examples) @ self.weights).T
        looks = self.space.looks(trained + given, seen_columns)

        offsets = weights[3] * looks.crowding + weights[4]
        likeness = (looks.mean[twin_rows] * looks.mean[twinned]).sum(1).clamp_min(0)
        offsets[twin_rows] -= SAME_LOOK * weights[1, twin_rows] * likeness
        return ExampleClassifier(
            classes_=class_array(held.names),
            preparation=preparation,
            space=self.space,
            directions=weights[1, :, None] * looks.mean + weights[2, :, None] * looks.distinctive,
            offsets=offsets,
            base=base,
            base_columns=in_base.clamp_min(0),
            base_weights=weights[0] * (in_base >= 0),
            base_moves=(weights[1, :, None] * (looks.mean - normalize(trained)))[seen],
            plain=examples == 0,
            twins=torch.arange(classes, device=positions.device).index_put((twinned,), twin_rows),
        )


def _rows_of_examples(
    held: ClassList, base: CalibratedClassifier | None, features: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example's row, which is its class's or its twin's; and the seen classes that have a twin."""
    row_of = {name: at for at, name in enumerate(held.names)}
    rows = np.repeat([row_of[name] for name in held.examples], [len(each) for each in held.examples.values()])
    missed = np.flatnonzero(rows < len(held.seen))
    if base is not None and len(missed):  # the seen classes come first in `base` too
        missed = missed[base.decision_function(features[missed]).argmax(1) != rows[missed]]
    twinned, twins = np.unique(rows[missed], return_inverse=True)
    rows[missed] = len(row_of) + twins
    return torch.from_numpy(rows).to(features.device), torch.from_numpy(twinned).to(features.device)


@stored(
    "example_classifier",
    *("classes_", "preparation", "space", "directions", "offsets"),
    *("base", "base_columns", "base_weights", "base_moves", "plain", "twins"),
)
@dataclass(frozen=True, eq=False, kw_only=True)
class ExampleClassifier(Classifier):
    """An `ExampleRule` worked out for some classes. The seen classes' rows are first, and the twins' last."""

    classes_: np.ndarray
    preparation: Preparation
    space: ExampleSpace
    directions: Tensor
    offsets: Tensor
    base: CalibratedClassifier | None
    base_columns: Tensor
    base_weights: Tensor
    base_moves: Tensor  # (seen classes, d): what examples add to their scores in `base`
    plain: Tensor  # bool
    twins: Tensor  # each class's second row, or its only one

    @property
    def device(self) -> torch.device:
        return self.directions.device

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    def scores(self, x: Tensor) -> Tensor:
        images = self.space(self.preparation.positions(x))
        logits = torch.addmm(self.offsets, images, self.directions.T)
        if self.base is not None:
            base = self.base.scores(x)
            if moved := len(self.base_moves):
                base = torch.cat([base[:, :moved] + images @ self.base_moves.T, base[:, moved:]], 1)
            described, odds = among_plain(base.log_softmax(1)[:, self.base_columns], self.plain)
            logits = logits + described * self.base_weights
            group = (odds.exp() * logits).sum(1, keepdim=True)
            logits = torch.where(self.plain, odds + group, logits)
        return torch.maximum(logits[:, : len(self.twins)], logits[:, self.twins])
