"""The one way from features to scores: method, calibration, evidence, out-of-distribution test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.classification import evidence
from zsl.classification.classifier import Classifier, WeightedColumns, class_array
from zsl.classification.inputs.feature_rows import BLOCK, FeatureRows, as_features
from zsl.classification.inputs.held_images import NONE_OF_THESE, HeldImages
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.text_only import TextOnlyOdds
from zsl.classification.unknown import OutOfDistributionTest
from zsl.errors import DataError, SettingError, UnsupportedError, check_number
from zsl.storage import stored


@stored("learned", "posterior", "decides", "test", "text_only")
@dataclass(frozen=True, eq=False)
class Learned:
    """What a model has worked out from its images. It is kept until the next edit."""

    posterior: evidence.Posterior | None = None
    decides: bool = False  # False where the method was fitted on all the evidence, and its scores stand
    test: OutOfDistributionTest = field(default_factory=OutOfDistributionTest)
    text_only: TextOnlyOdds | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CalibratedClassifier(Classifier):
    """A classifier of some of a model's classes, with probabilities. Later edits leave it as it is.

    Its scores are log-probabilities, up to a constant for each image. It takes features or, where the model
    has an extractor, paths and PIL images.

    Attributes:
        classes_: the names, in the order of the columns.
    """

    names: list[Any]  # of all the model's classes, which are the columns of `method` and `prior`
    columns: Tensor  # those that it chooses among
    method: WeightedColumns  # the method's calibrated scores
    prior: WeightedColumns  # what the names and descriptions alone say
    images: HeldImages | None = None
    learned: Learned = Learned()
    extract: Callable[[Any], np.ndarray] | None = None
    pile_prior: WeightedColumns | None = None  # takes the place of `prior` in `adapted_to`

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return class_array([self.names[at] for at in self.columns.tolist()])

    @property
    def preparation(self) -> Preparation:  # type: ignore[override]
        return self.prior.preparation

    @property
    def device(self) -> torch.device:
        return self.columns.device

    @property
    def width(self) -> int | None:
        return self.method.width if self.images is None else self.images.width

    @property
    def can_tell_unknown(self) -> bool:
        """Whether the model has images enough for `is_known`."""
        posterior = self.learned.posterior
        return self.learned.test.distances is not None or bool(posterior and posterior.can_tell_unknown)

    def scores(self, x: Tensor) -> Tensor:
        posterior = self.learned.posterior
        if posterior is None or not self.learned.decides:
            return self.method.scores(x)[:, self.columns]
        positions = self.preparation.positions(x)
        logits = posterior.logits(positions, self.prior.scores(x))
        if self.learned.text_only is not None and posterior.scorer is not None:
            logits = self.learned.text_only(posterior.scorer, positions, logits, self.method.scores(x))
        return logits[:, self.columns]

    def known(self, x: Tensor, keep: float) -> Tensor:
        """`is_known` on a tensor."""
        check_number("keep", keep, above=0)
        if keep > 1:
            raise SettingError(f"keep is a share of the images, up to 1, not {keep!r}.")
        if not self.can_tell_unknown:
            raise UnsupportedError(
                "This model has too few images to tell an unknown one. Give it labelled or unlabelled "
                "images. It still predicts."
            )
        positions, posterior = self.preparation.positions(x), self.learned.posterior
        if posterior is not None and posterior.can_tell_unknown:
            typical = posterior.known(positions, self.prior.scores(x), keep)
        else:
            typical = torch.zeros_like(positions[:, 0], dtype=torch.bool)
        return self.learned.test.known(positions, typical, keep)

    def answer(self, x: Tensor, keep: float) -> tuple[Tensor, Tensor]:
        """The probabilities and `known`, which is all True if the model cannot tell. It can be traced."""
        probabilities = self.scores(x).float().softmax(1)
        if self.can_tell_unknown:
            return probabilities, self.known(x, keep)
        return probabilities, torch.ones_like(probabilities[:, 0], dtype=torch.bool)

    def predict_proba(self, features: Any) -> np.ndarray:
        """(n, classes), in the order of `classes_`. Each row sums to 1."""
        return torch.from_numpy(self.decision_function(features)).double().softmax(1).numpy()

    @torch.no_grad()
    def is_known(self, features: Any, keep: float = 0.95) -> np.ndarray:
        """(n,) bool. False is "none of these": the image is of none of the model's classes.

        The limit keeps about the share `keep` of those classes' images, whichever of them are chosen.
        """
        images = self.rows_of(features)
        blocks = list(images.blocks()) or [slice(0, 0)]
        return torch.cat([self.known(images.as_given(rows), keep) for rows in blocks]).cpu().numpy()

    @torch.no_grad()
    def adapted_to(self, features: Any) -> "CalibratedClassifier":
        """A classifier that has also learned from these unlabelled images, taken to be of its classes.

        The model stays as it is. Its `add_unlabelled` does the same for good.
        """
        rows = self.rows_of(features)
        if not len(rows):
            raise DataError("There are no images to adapt to. Give one or more.")
        given, names = rows.all_positions(), self.classes_.tolist()
        images = self.images or HeldImages.empty(self.preparation, given)
        if len(names) < len(self.names):  # the model's other images may be of other classes
            others = np.flatnonzero([label not in {*names, NONE_OF_THESE} for label in images.labels])
            images = replace(images.without_labels(others), unlabelled=given[:0])
        images = images.with_unlabelled(given)
        source = (
            self.method if self.learned.text_only and not images.counts else self.pile_prior or self.prior
        )
        prior = source.selected(self.columns)
        learned = replace(self.learned, posterior=learn(names, prior, images), decides=True, text_only=None)
        columns = torch.arange(len(names), device=self.device)
        return CalibratedClassifier(names, columns, prior, prior, images, learned, self.extract)

    def rows_of(self, features: Any) -> FeatureRows:
        return super().rows_of(as_features(features, self.extract)[0])

    def __repr__(self) -> str:
        return f"CalibratedClassifier({len(self.columns)} classes)"

    @staticmethod
    def of(scores: WeightedColumns) -> "CalibratedClassifier":
        """A classifier of calibrated scores, with no images."""
        names = scores.classes_.tolist()
        return CalibratedClassifier(names, torch.arange(len(names), device=scores.device), scores, scores)


@torch.no_grad()
def learn(
    names: Sequence[Any],
    prior: WeightedColumns,
    images: HeldImages,
    previous: evidence.Posterior | None = None,
) -> evidence.Posterior:
    """The posterior over the classes `names`, given the images and the prior's scores of them."""
    column = {name: at for at, name in enumerate(names)} | {NONE_OF_THESE: evidence.NONE_OF_THESE}
    labels = torch.tensor([column[label] for label in images.labels], dtype=torch.long, device=prior.device)
    given = evidence.Evidence(
        images.positions,
        labels,
        scores_at(prior, images.positions),
        images.unlabelled,
        scores_at(prior, images.unlabelled),
        prior.scored,
        images.preparation.split,
    )
    return evidence.learn(given, previous)


def scores_at(scorer: Classifier, positions: Tensor) -> Tensor:
    """The scores of images that are given by their positions."""
    if not len(positions):
        return positions.new_zeros(0, len(scorer.classes_))
    features_at = scorer.preparation.features_at
    return torch.cat([scorer.scores(features_at(block)) for block in positions.split(BLOCK)])
