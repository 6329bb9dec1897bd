"""The six experts whose weighted sum is a class's logit, and the classifier that holds that sum."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.classifier import Classifier
from zsl.classification.preparation import Preparation
from zsl.classification.vision_language.image_space import ImageSpace, unit_blocks
from zsl.classification.vision_language.prompts import VIEWS
from zsl.errors import ZslError
from zsl.storage import stored

EXPERTS = (*VIEWS, "mean", "shortness")
# A sentence may suit every image of the domain. This share of its score on the mean image is taken off.
CENTRING = 0.0, 0.0, 0.75, 0.75


@stored("vision_language_scores", "classes_", "texts", "biases", "space", "directions", "preparation")
@dataclass(frozen=True, eq=False, repr=False)
class VisionLanguageScores(Classifier):
    """Logits: the embedding times `texts`, plus the whitened image times `directions`, plus `biases`."""

    classes_: np.ndarray
    texts: Tensor  # (m, e)
    biases: Tensor  # (m,)
    space: ImageSpace | None = None  # without a fit there is none, and only the embedding is read
    directions: Tensor | None = None  # (m, d)
    preparation: Preparation = Classifier.preparation  # only its columns are used

    @property
    def device(self) -> torch.device:
        return self.texts.device

    @property
    def width(self) -> int | None:
        return None if self.space is None else len(self.space.centre)

    def scores(self, x: Tensor) -> Tensor:
        embedding = self.texts.shape[1]
        require_embedding(x.shape[1], embedding)
        images = unit_blocks(x, embedding)
        logits = images[:, :embedding] @ self.texts.T + self.biases
        if self.space is None or self.directions is None:
            return logits
        return logits + normalize(self.space(images)) @ self.directions.T


def require_embedding(width: int, embedding: int) -> None:
    if width < embedding:
        raise ZslError(
            f"The features have {width} columns, and must start with the {embedding} of the vision-language "
            "model's embedding. Take them with the model's `extract`."
        )


@dataclass(frozen=True, eq=False)
class Experts:
    """What each of `EXPERTS` says of some classes.

    The first four are the tower's logits for the class's `VIEWS`. "mean" is the cosine to the class's mean,
    measured or predicted. "shortness" is minus that mean's length: a long one wins too many cosines.
    """

    space: ImageSpace
    views: Tensor  # (m, views, e), times the tower's scale
    directions: Tensor  # (m, d)
    constants: Tensor  # (m, experts): the part that is the same for every image

    @staticmethod
    def of(space: ImageSpace, views: Tensor, means: Tensor, unit: Tensor) -> "Experts":
        """`means` are in the image space, where those of the seen classes have a mean length of `unit`."""
        on_mean_image = views @ space.centre[: views.shape[2]] * views.new_tensor(CENTRING)
        lengths = means.norm(dim=1, keepdim=True) / unit
        constants = -torch.cat([on_mean_image, torch.zeros_like(lengths), lengths], 1)
        return Experts(space, views, normalize(means / unit, eps=1e-3), constants)

    def __call__(self, images: Tensor) -> Tensor:
        """(n, d) `unit_blocks` -> (n, m, experts)."""
        texts = torch.einsum("ne,mve->nmv", images[:, : self.views.shape[2]], self.views)
        cosines = (normalize(self.space(images)) @ self.directions.T)[..., None]
        return torch.cat([texts, cosines, torch.zeros_like(cosines)], 2) + self.constants

    def classifier(
        self, classes: np.ndarray, weights: Tensor, preparation: Preparation
    ) -> VisionLanguageScores:
        """`weights` has one for each expert, and then an offset."""
        texts = torch.einsum("mve,v->me", self.views, weights[: len(VIEWS)])
        biases = self.constants @ weights[:-1] + weights[-1]
        directions = weights[len(VIEWS)] * self.directions
        return VisionLanguageScores(classes, texts, biases, self.space, directions, preparation)
