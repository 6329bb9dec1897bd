"""The experts whose weighted sum is a class's logit, and the classifier that holds that sum."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, pad

from zsl.classification.classifier import Classifier
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.methods.vision_language.image_space import ImageSpace, unit_blocks
from zsl.classification.methods.vision_language.prompts import VIEWS
from zsl.errors import DataError
from zsl.storage import stored

TEXT_EXPERTS = (*VIEWS, "strange_name")
BLOCKS = "embedding", "other"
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
        return logits + self.space.directions(self.space(images)) @ self.directions.T


def require_embedding(width: int, embedding: int) -> None:
    if width < embedding:
        raise DataError(
            f"The features have {width} columns, and must start with the {embedding} of the vision-language "
            "model's embedding. Take them with the model's `extract`."
        )


@dataclass(frozen=True, eq=False)
class Experts:
    """What each expert says of some classes.

    The first four are the tower's logits for the class's `VIEWS`. The fifth makes up for a name that the
    tower hardly knows, which scores low even on its own images. An unfamiliar name's embedding varies with
    the prompt. Each block of features adds two more: the cosine to the class's mean, measured or
    predicted, and minus that mean's length, as a long one wins too often.
    """

    space: ImageSpace
    views: Tensor  # (m, views, e), times the tower's scale
    directions: Tensor  # (m, d)
    constants: Tensor  # (m, experts): the part that is the same for every image

    @staticmethod
    def of(space: ImageSpace, views: Tensor, means: Tensor, units: Tensor) -> "Experts":
        """`means` are in the image space, where the seen classes' blocks have the mean lengths `units`."""
        on_mean_image = views @ space.centre[: views.shape[2]] * views.new_tensor(CENTRING)
        lengths = space.lengths(means) / units
        strangeness = 1 - cosine_similarity(views[:, :1], views[:, 1:2], dim=2)
        constants = torch.cat([-on_mean_image, strangeness, torch.zeros_like(lengths), -lengths], 1)
        return Experts(space, views, space.directions(means), constants)

    def __call__(self, images: Tensor) -> Tensor:
        """(n, d) `unit_blocks` -> (n, m, experts)."""
        space = self.space
        texts = torch.einsum("ne,mve->nmv", images[:, : self.views.shape[2]], self.views)
        blocks = zip(
            space.blocks(space.directions(space(images))), space.blocks(self.directions), strict=True
        )
        cosines = torch.stack([own @ means.T for own, means in blocks], 2)
        return torch.cat([pad(texts, (0, 1)), cosines, torch.zeros_like(cosines)], 2) + self.constants

    def classifier(
        self, classes: np.ndarray, weights: Tensor, preparation: Preparation
    ) -> VisionLanguageScores:
        """`weights` has one for each expert, and then an offset."""
        texts = torch.einsum("mve,v->me", self.views, weights[: len(VIEWS)])
        biases = self.constants @ weights[:-1] + weights[-1]
        blocks = enumerate(self.space.blocks(self.directions), start=len(TEXT_EXPERTS))
        directions = torch.cat([weights[at] * block for at, block in blocks], 1)
        return VisionLanguageScores(classes, texts, biases, self.space, directions, preparation)


def expert_names(blocks: int) -> list[str]:
    return [*TEXT_EXPERTS, *(f"{block}_{kind}" for kind in ("mean", "length") for block in BLOCKS[:blocks])]
