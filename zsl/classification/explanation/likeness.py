"""What a new class resembles, for a model whose score is no sum over training images."""

from collections import Counter
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from zsl.classification.explanation.attribution import (
    Explanation,
    TrainingImage,
    check_request,
    files_of,
    given_positions,
)
from zsl.classification.inputs.held_images import NONE_OF_THESE
from zsl.classification.pipeline import scores_at
from zsl.errors import DataError


@torch.no_grad()
def explain_by_likeness(model: Any, name: Any, features: Any, top: int, folder: Any) -> Explanation:
    """The other classes' labelled images that the class scores highest, or that are most like `features`.

    An image's weight is how far it stands above the others, in standard deviations. A class's share is that
    of its images' squared weights.
    """
    check_request(model, name, top)
    held = model._images
    places = np.flatnonzero([label not in (name, NONE_OF_THESE) for label in held.labels] if held else [])
    if not len(places):
        raise DataError(
            "The model has no labelled images of other classes to explain a class by. Give it some."
        )
    if features is None:
        chosen = model.classifier([name])
        if name in model._text_only() and model._has_fit:
            chosen = chosen.method.selected(chosen.columns)
        scores = scores_at(chosen, held.positions[places])[:, 0].cpu().numpy()
    else:
        mean = normalize(given_positions(model, features)).sum(0)
        scores = (normalize(held.positions[places]) @ normalize(mean, dim=0)).cpu().numpy()
    weights = (scores - scores.mean()) / (scores.std() or 1)
    images = [
        TrainingImage(int(held.rows[places[at]]), held.labels[places[at]], float(weights[at]))
        for at in np.argsort(-weights, kind="stable")
        if weights[at] > 0
    ]
    support: Counter[Any] = Counter()
    for image in images:
        support[image.label] += image.weight**2  # type: ignore[assignment]
    shares = [(label, value / support.total()) for label, value in support.most_common(top)]
    return Explanation(
        name, [], shares, images[:top], files_of(model, images[:top], folder), by_likeness=True
    )
